import type { Sandbox } from '../sandbox';
import { isMutating, titleOf } from './calls';

const GROUP = 'foreign';

/**
 * Another cluster's group, whose hook and spot notices come to our queue. Returns a check that throws if a worker has
 * touched it.
 */
export async function addForeignGroup(sandbox: Sandbox): Promise<() => void> {
  const { aws, env } = sandbox;
  const tags = { 'kubernetes.io/cluster/another': 'owned' };
  await sandbox.addGroup({ name: GROUP, nodes: 2, zones: ['us-east-1a'], ours: false, tags });
  await sandbox.addHook(GROUP, { queueUrl: env.NODEROLL_QUEUE_URL, heartbeatSeconds: 3600 });
  const [leaving = '', warned = ''] = aws.group(GROUP).instances.map(({ id }) => id);
  await sandbox.scaleIn(leaving);
  aws.spotInterruption(warned, { queue: env.NODEROLL_QUEUE_URL });

  return () => {
    const names = new RegExp([GROUP, leaving, warned].join('|'));
    const touch = aws.calls.find((call) => isMutating(call) && names.test(JSON.stringify(call.params)));
    if (touch) throw new Error(`A worker called ${titleOf(touch)} on a group that is not ours`);
  };
}
