import { Scope } from '../../../worker/intake/scope';

const informer = (ids, isAway = false) => ({
  size: ids.length,
  at: (id) => ids.filter((each) => each === id),
  async view() {
    if (isAway) throw new Error('Kubernetes cannot be reached');
    return this;
  },
});
const [withOurNode, withoutIt, away] = [informer(['i-1']), informer(['i-2']), informer(['i-2'], true)];
const another = { 'eks:cluster-name': 'test' };

test.each([
  ['our group, with the cluster away', { 'kubernetes.io/cluster/prod': 'owned' }, 'named', away, 'ours'],
  ['an untagged group, with the cluster away', {}, 'named', away, 'unknown'],
  ["another cluster's group, with ours away", another, 'named', away, 'foreign'],
  ['such a group that held our Node before the outage', another, 'named', informer(['i-1'], true), 'unknown'],
  ['such a group, if our cluster has never answered', another, 'named', informer([], true), 'unknown'],
  ['an untagged group that holds our Node', {}, 'named', withOurNode, 'ours'],
  ['an untagged group that does not', {}, 'named', withoutIt, 'foreign'],
  ['a group that our Node is not in', {}, 'elsewhere', withOurNode, 'foreign'],
])('a hook of %s', async (_, tags, memberOf, nodes, ownership) => {
  const fleet = { findOutline: async (name) => ({ name, tags }), member: async () => ({ group: memberOf }) };
  const clients = { fleet, cluster: { nodes }, settings: { cluster: 'prod', groups: [] } };
  const scope = new Scope({ clients, config: { queueUrl: [], queueName: [] } });
  expect(await scope.ownershipOf('i-1', 'named')).toBe(ownership);
});
