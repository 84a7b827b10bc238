import { gaugesOf } from '../../../worker/metrics/gauges';

test('a gauge that could not be read has no sample, rather than 0', async () => {
  const samples = async (snapshot) => (await gaugesOf(snapshot, true, 0).metrics()).match(/^\w.*/gm);
  expect(await samples({})).toEqual(['noderoll_worker_ready 1', 'noderoll_temporal_up 0']);
  expect(await samples({ work: [] })).toContain('lifecycle_manager_terminating_instances_count 0');
});

test.each([
  ['Drained', 'DrainingPods'],
  ['Restoring', 'Pending'],
])("Cyclops' gauge counts a node that is %s as %s, like its CycleNodeStatus", async (phase, shown) => {
  const work = [{ kind: 'node', status: { kind: 'node', phase, causes: ['cycle/shop/roll'], nodes: [] } }];
  expect(await gaugesOf({ work }, true, 0).metrics()).toContain(
    `cyclops_cycle_node_status_by_phase{phase="${shown}"} 1`,
  );
});
