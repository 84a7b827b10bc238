import { isLeaving } from '../../model/clients/aws';
import type { VoluntaryCause } from '../../model/retirement/causes';
import { describeFreeze } from '../../model/coordinator/freeze';
import { toNodeRequest } from '../../model/input';
import { ambiguityOf, nodeFinder } from '../../model/runtime/names';
import { DEFAULT_DRAIN } from '../../model/cycle/request';
import { textOf } from '../../model/status/interventions';
import { joinRetirement } from '../coordinator/requests';
import { enlistRetirement, readFreeze } from '../coordinator/freeze';
import { findLocalData } from '../../model/plan/local-volumes';
import { readBoundVolumes } from '../plan/reads';
import { mayTouch } from './instance';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { gateOptionsOf } from '../../model/gates/options';

/** Joins the retirement of the node that a person means. */
export async function requestRetirement(
  task: Task,
  input: unknown,
  who?: unknown,
): Promise<{ id: string; node: string }> {
  const { cause, instance, localData } = await readNodeRequest(task, input);
  const blocker = localData.find(({ severity }) => severity === 'blocker');
  const freeze = await readFreeze(task);
  // An earlier attempt may have joined already, and what has joined must be enlisted: the freeze then holds it.
  if (freeze && task.attempt === 1) throw new Refusal(`${describeFreeze(freeze)}. Run noderoll unfreeze first.`);
  if (blocker) throw new Refusal(`${blocker.message}.`);
  const id = await joinRetirement(task, instance, { ...cause, by: textOf(who, 'by'), reason: textOf(who, 'reason') });
  await enlistRetirement(task, id);
  return { id, node: instance.nodeName ?? instance.instanceId };
}

/** Checks a request, and finds its node. It changes nothing. */
export async function readNodeRequest(task: Task, input: unknown) {
  const request = toNodeRequest(input);
  const { node: name, action, shrink, timeoutMs, terminationGracePeriodMs, acceptDataLoss, podSurge } = request;
  const { cluster } = task.settings;
  const nodes = await task.cluster.listNodes();
  const matches = nodeFinder(nodes)(name);
  const ambiguity = ambiguityOf(name, matches);
  if (ambiguity) throw new Refusal(ambiguity);
  const [node] = matches;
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
  // After an earlier attempt has joined, it may be leaving by our own doing.
  if (shrink && member && isLeaving(member) && task.attempt === 1) {
    throw new Refusal(`${name} is leaving ${member.group} already, so it is too late to shrink the group with it.`);
  }
  if (shrink && member && !isLeaving(member)) {
    const { desired, min } = await task.fleet.group(member.group, task);
    if (desired <= min)
      throw new Refusal(`${member.group} is at its minimum of ${min}. Lower that first, or do not shrink.`);
  }
  const cause: VoluntaryCause = {
    kind: action,
    id: action,
    drain: { ...DEFAULT_DRAIN, ...(acceptDataLoss && { acceptDataLoss }), ...(podSurge !== undefined && { podSurge }) },
    checks: [],
    shrink,
    terminationGracePeriodMs,
    ...gateOptionsOf(request),
    timeoutMs: timeoutMs ?? task.settings.defaultCyclingTimeoutMs,
    timeoutGiven: timeoutMs !== undefined,
  };
  const volumes = node ? await readBoundVolumes(task, [node]) : [];
  const doomed = node && action === 'retire' ? [node] : [];
  const localData = findLocalData(doomed, volumes, acceptDataLoss ? 'accept' : 'refuse').findings;
  const instance = { instanceId, nodeName: node?.name, group: member?.group };
  return { action, cause, instance, node, nodes, volumes, localData };
}
