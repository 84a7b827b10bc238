import type { Registration } from '../model/aws';
import { MINUTE } from '../model/duration';
import { deregistering } from '../model/marks';
import { some } from '../model/text';
import type { Found } from './aws/balancers';
import type { Task } from './task';
import { inParallel, sleep, unlessAborted, untilNextTick } from './time';

/** How old a reading of a target group may be, at most. */
const FRESH_MS = MINUTE;
/** Retirements that reach their deregistration within this time of each other share its call. */
const GATHER_MS = 400;

/**
 * The instance's places in load balancers, less those that Auto Scaling has to be left to manage. What was read after
 * `leavingSince` is good enough, so instances that began to leave together share one scan however late each asks.
 */
export async function findTargets(task: Task, instanceId: string, leavingSince: number): Promise<Found[]> {
  const { fleet, balancers, settings } = task;
  const findVpc = async () => (await fleet.machine(instanceId))?.vpcId;
  const notBefore = Math.max(leavingSince, Date.now() - FRESH_MS);
  const search = { instanceId, findVpc, notBefore, types: settings.deregisterTargetTypes };
  const found = await unlessAborted(balancers.find(search), task.signal);
  const member = found.length > 0 ? await fleet.member(instanceId) : undefined;
  const group = member && (await fleet.findOutline(member.group));
  // Such a group would take a deregistered instance for a sick one, and replace it undrained.
  if (!group?.usesBalancerHealth) return found;
  return found.filter(({ place }) =>
    place.type === 'target-group'
      ? !group.targetGroups.includes(place.arn)
      : !group.classicBalancers.includes(place.name),
  );
}

/**
 * Deregisters the instance and waits until its connections have drained. If it `mayStay`, the places are recorded on its
 * Node first. One that AWS is taking must not wait for the cluster.
 */
export async function deregisterTargets(
  task: Task,
  instanceId: string,
  found: Found[],
  mayStay: boolean,
): Promise<void> {
  const { balancers, settings } = task;
  let serving = found.filter(({ draining }) => !draining).map(({ place }) => place);
  let awaited = found.map(({ place }) => place);
  const node = mayStay ? await task.cluster.nodeOf({ instanceId }) : undefined;
  if (node) await task.cluster.editNode(node, (current) => deregistering(current, serving), task.signal);
  let deregisteredAt = 0;
  while (awaited.length > 0) {
    // A controller that has not seen the exclusion label yet may register the instance again.
    if (serving.length > 0 && Date.now() > deregisteredAt + settings.settleMs) {
      await sleep(untilNextTick(Math.min(GATHER_MS, settings.pollIntervalMs)), task.signal);
      await inParallel(serving, 20, (place) => balancers.deregister(instanceId, place));
      deregisteredAt = Date.now();
    } else {
      await task.nextPoll();
    }
    const states = await Promise.all(awaited.map((place) => balancers.stateOf(instanceId, place)));
    serving = awaited.filter((_, at) => states[at] === 'serving');
    awaited = awaited.filter((_, at) => states[at] !== 'drained');
    const waitingFor = [`connections to drain from ${some(awaited.map(titleOf))}`];
    if (awaited.length > 0) task.report({ step: 'Deregistering', waitingFor, blocked: false });
  }
}

export async function registerTargets(task: Task, instanceId: string, places: Registration[]): Promise<void> {
  await inParallel(places, 20, (place) => task.balancers.register(instanceId, place));
}

function titleOf(place: Registration): string {
  if (place.type === 'classic-elb') return `load balancer ${place.name}`;
  return `target group ${place.arn.split('/')[1] ?? place.arn}:${place.port ?? ''}`;
}
