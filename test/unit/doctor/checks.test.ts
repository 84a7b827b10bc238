import { checkHooks } from '../../../model/doctor/checks';
import { clusterMatchOf } from '../../../model/doctor/cluster-match';

test.each([
  ['one instance is a Node', { 'kubernetes.io/cluster/prod': '' }, 'InService', ['i-1'], 'matched'],
  ['the Nodes are other instances', { 'kubernetes.io/cluster/prod': '' }, 'InService', ['i-2'], 'mismatched'],
  ['there is no Node', { 'eks:cluster-name': 'prod' }, 'InService', [], 'mismatched'],
  ['a launch hook holds the first instance', { KubernetesCluster: 'prod' }, 'Pending:Wait', [], 'nothing-to-compare'],
  ["the group is another cluster's", { 'kubernetes.io/cluster/test': '' }, 'InService', [], 'nothing-to-compare'],
])('a kubeconfig and an account, when %s', (_, tags, state, joined, is) => {
  const groups = [{ name: 'web', tags, members: [{ instanceId: 'i-1', group: 'web', state }] }];
  const nodes = joined.map((instanceId) => ({ instanceId }));
  expect(clusterMatchOf(groups, nodes, { cluster: 'prod', groups: [] })).toMatchObject({ is });
});

test("doctor warns of a group that is another tool's, and of a hook that a restart would lose", () => {
  const hook = (name, heartbeatMs) => ({ name, heartbeatMs, transition: 'terminate' });
  expect(checkHooks('web', [], [hook('nth', 300_000)])).toMatchObject([
    { result: 'warning', mend: 'Run noderoll enroll web, or serve nth by adding it to --hook-names' },
  ]);
  expect(checkHooks('web', [hook('ours', 30_000)], [])).toMatchObject([{ message: expect.stringContaining('30s') }]);
});
