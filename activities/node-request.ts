import { isLeaving } from '../model/aws';
import type { VoluntaryCause } from '../model/causes';
import { describeFreeze } from '../model/freeze';
import { toNodeRequest } from '../model/input';
import { DEFAULT_DRAIN, DEFAULT_TIMEOUTS } from '../model/request';
import { joinRetirement } from './coordination';
import { enlistRetirement, readFreeze } from './fleet/freeze';
import { mayTouch } from './instance';
import { Refusal } from './refusal';
import type { Task } from './task';

/** Finds the node that a person means, and joins its retirement. */
export async function requestRetirement(task: Task, input: unknown): Promise<{ id: string; node: string }> {
  const { node: name, action, shrink, timeoutMs, terminationGracePeriodMs, acceptEtcdRisk } = toNodeRequest(input);
  const { cluster } = task.settings;
  const node = (await task.cluster.listNodes()).find((each) => each.name === name || each.instanceId === name);
  const instanceId = node ? node.instanceId : /^i-[0-9a-f]{8,17}$/.exec(name)?.[0];
  if (node && !instanceId) throw new Refusal(`${name} is not an EC2 instance: its Node has no AWS provider id.`);
  if (!instanceId || (!node && action === 'drain')) {
    throw new Refusal(
      `Cluster ${cluster} has no node ${name}. Take the name from kubectl get nodes, or give an instance id.`,
    );
  }
  if (!(await mayTouch(task, instanceId, node))) {
    throw new Refusal(`${name} is not in a group that the workers of cluster ${cluster} manage.`);
  }

  const member = await task.fleet.member(instanceId);
  if (shrink && member && !isLeaving(member)) {
    const { desired, min } = await task.fleet.group(member.group);
    if (desired <= min)
      throw new Refusal(`${member.group} is at its minimum of ${min}. Lower that first, or do not shrink.`);
  }
  const cause: VoluntaryCause = {
    kind: action,
    id: action,
    drain: DEFAULT_DRAIN,
    checks: [],
    shrink,
    terminationGracePeriodMs,
    acceptEtcdRisk,
    timeoutMs: timeoutMs ?? DEFAULT_TIMEOUTS.nodeMs,
  };
  const freeze = await readFreeze(task);
  // An earlier attempt may have joined already, and what has joined must be enlisted: the freeze then holds it.
  if (freeze && task.attempt === 1) throw new Refusal(`${describeFreeze(freeze)}. Run noderoll unfreeze first.`);
  const id = await joinRetirement(task, { instanceId, nodeName: node?.name, group: member?.group }, cause);
  await enlistRetirement(task, id);
  return { id, node: node?.name ?? instanceId };
}
