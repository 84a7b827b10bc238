import { Scope } from '../../worker/intake/scope';

const away = () => Promise.reject(new Error('Kubernetes cannot be reached'));
const withOurNode = async () => ({ at: () => [{ name: 'ours' }] });
const withoutIt = async () => ({ at: () => [] });

test.each([
  ['our group, with the cluster away', { 'kubernetes.io/cluster/prod': 'owned' }, 'named', away, 'ours'],
  ['an untagged group, with the cluster away', {}, 'named', away, 'unknown'],
  ["another cluster's group, with ours away", { 'eks:cluster-name': 'test' }, 'named', away, 'foreign'],
  ['an untagged group that holds our Node', {}, 'named', withOurNode, 'ours'],
  ['an untagged group that does not', {}, 'named', withoutIt, 'foreign'],
  ['a group that our Node is not in', {}, 'elsewhere', withOurNode, 'foreign'],
])('a hook of %s', async (_, tags, memberOf, view, whose) => {
  const fleet = { findOutline: async (name) => ({ name, tags }), member: async () => ({ group: memberOf }) };
  const world = { fleet, cluster: { nodes: { view } }, settings: { cluster: 'prod', groups: [] } };
  const scope = new Scope({ world, config: { queueUrl: [], queueName: [] } });
  expect(await scope.whose('i-1', 'named')).toBe(whose);
});
