import type { Sandbox } from '../sandbox';

const STEP = 500;

/** Adds the group `workers`. It grows in steps, because thousands of kubelets that register at once overrun the API server. */
export async function addLargeGroup(sandbox: Sandbox, nodes: number, zones?: string[]): Promise<void> {
  const usable = () => sandbox.cluster.nodes.all().filter(({ spec }) => !spec.taints?.length).length;
  const others = usable();
  await sandbox.addGroup({ name: 'workers', nodes: 0, max: nodes, zones });
  for (let size = 0; size < nodes;) {
    size = Math.min(size + STEP, nodes);
    await sandbox.aws.call('autoscaling', 'SetDesiredCapacity', {
      AutoScalingGroupName: 'workers',
      DesiredCapacity: size,
    });
    await sandbox.until(`${size} nodes have joined`, () => usable() >= others + size, {
      timeoutMs: 3_600_000,
      intervalMs: 500,
    });
  }
}
