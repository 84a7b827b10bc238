import { findSoaking } from '../../../activities/rollout/watch';

const [FROM, TO] = [10_000, 20_000];
const source = (version) => ({ kind: 'template', id: 'lt-1', name: 'workers', version });

function soakingAmong(nodes) {
  const members = Object.entries(nodes).map(([instanceId, { version = '2' }]) => ({
    ...{ instanceId, state: 'InService' },
    source: source(version),
  }));
  const view = async () => ({ at: (id) => [{ ready: true, ...nodes[id] }] });
  const task = { cluster: { nodes: { view } }, fleet: { machine: async () => undefined } };
  return findSoaking(task, [{ group: { members }, launches: [source('2')] }], FROM, TO);
}

const others = {
  stale: { createdAt: 0, version: '1' },
  earlier: { createdAt: 0, ready: false },
  later: { createdAt: 30_000 },
  joining: { createdAt: 30_000, ready: false },
};

test('a soak judges the nodes that joined during its cycle', async () => {
  expect(await soakingAmong({ ...others, replacement: { createdAt: 15_000 } })).toEqual(['replacement']);
});

test('after a cycle that replaced nothing, it judges those that run the fixed version', async () => {
  expect(await soakingAmong(others)).toEqual(['earlier', 'later']);
});
