import { type Found, titleOf } from '../../model/balancers/balancer';
import { placesJustLeft, placesToLeave, pollsToSkip, unlistedIn } from '../../model/balancers/leaving';
import type { Group, Registration } from '../../model/clients/aws';
import { DETACHED_TAG } from '../../model/cycle/ownership';
import { isSchedulable } from '../../model/cycle/placement';
import { deregistering } from '../../model/retirement/marks';
import { MINUTE } from '../../model/runtime/duration';
import { waiting } from '../../model/status/progress';
import { isoTime } from '../../model/status/status';
import type { Task } from '../runtime/task';
import { inParallel, sleep, unlessAborted, untilNextTick } from '../runtime/time';
import { readPortFacts } from './port-facts';

/** How old a reading of a target group may be, at most. */
const FRESH_MS = MINUTE;
/** Retirements that reach their deregistration within this time of each other share its call. */
const GATHER_MS = 400;

/**
 * The instance's places in load balancers. What was read after `leavingSince` is good enough, so instances that began
 * to leave together share one scan however late each asks. With `lagIsOver`, it has waited for them once already.
 */
export async function findTargets(
  task: Task,
  instanceId: string,
  leavingSince: number,
  lagIsOver = false,
): Promise<Found[]> {
  const { fleet, balancers, settings } = task;
  const findVpc = async () => (await fleet.machine(instanceId))?.vpcId;
  const notBefore = Math.max(leavingSince, Date.now() - FRESH_MS);
  const search = { instanceIds: [instanceId], findVpc, notBefore, types: settings.deregisterTargetTypes };
  const readings = await unlessAborted(balancers.scan(search), task.signal);
  const isListed = readings.some(({ targets }) => targets.some((target) => target.instanceId === instanceId));
  const mayLag = !lagIsOver && settings.nlbLagMs > 0 && unlistedIn(readings, instanceId).length > 0;
  if (!isListed && !mayLag) return [];

  const group = await groupOf(task, instanceId);
  // An instance that AWS is taking has to leave its load balancers even while the cluster does not answer.
  const patience = AbortSignal.timeout(settings.settleMs);
  const ports = await unlessAborted(readPortFacts(task, [instanceId], notBefore), patience).catch(() => undefined);
  const facts = { services: [], pods: [], ...ports, group };
  const listed = placesToLeave(readings, instanceId, facts);
  if (!mayLag) return listed;
  const groupBeganAt = group?.targetGroups[0] ? await deregistrationByGroup(task, group, instanceId) : undefined;
  // Without `ports` the cluster has not answered, and must not be waited for again.
  const nodes = ports ? (await task.cluster.nodes.view()).all() : [];
  const inService = nodes.filter(isSchedulable).flatMap((node) => node.instanceId ?? []);
  const unlisted = placesJustLeft(readings, instanceId, { ...facts, groupBeganAt, inService });
  return [
    ...listed,
    ...unlisted.filter(({ deregisteredAt = Infinity }) => Date.now() < deregisteredAt + settings.nlbLagMs),
  ];
}

async function groupOf({ fleet }: Task, instanceId: string): Promise<Group | undefined> {
  const name = (await fleet.member(instanceId))?.group ?? (await fleet.machine(instanceId))?.tags[DETACHED_TAG];
  return name === undefined ? undefined : fleet.findGroup(name);
}

/** A group deregisters an instance as the first step of whatever activity takes it out of service. */
async function deregistrationByGroup({ fleet }: Task, { name }: Group, instanceId: string) {
  const latest = (await fleet.activities(name)).find(({ description }) => description.includes(instanceId));
  return latest && /^(Terminating|Detaching|Replacing)/.test(latest.description) ? latest.startedAt : undefined;
}

/**
 * Deregisters the instance, and waits until its connections have drained and no new ones come. If it `mayStay`, the
 * places are recorded on its Node first. One that AWS is taking must not wait for the cluster.
 */
export async function deregisterTargets(
  task: Task,
  instanceId: string,
  found: Found[],
  mayStay: boolean,
): Promise<void> {
  const ours = found.filter(({ draining }) => !draining).map(({ place }) => place);
  const node = mayStay ? await task.cluster.nodeOf({ instanceId }) : undefined;
  if (node) await task.cluster.editNode(node, (current) => deregistering(current, ours), task.signal);
  const deregisteredAt = await drainConnections(task, instanceId, found);

  const lagging = found.filter(({ lags }) => lags);
  const starts = lagging.map((each) => deregisteredAt.get(each.place) ?? each.deregisteredAt ?? task.scheduledAt);
  const until = Math.max(...starts) + task.settings.nlbLagMs;
  if (Date.now() >= until) return;
  const balancers = lagging.map(({ place }) => titleOf(place));
  task.report({ step: 'Deregistering', ...waiting({ kind: 'nlb-lag', balancers, until: isoTime(until) }) });
  await sleep(until - Date.now(), task.signal);
}

/** Returns when it last deregistered the instance from each place. */
async function drainConnections(task: Task, instanceId: string, found: Found[]): Promise<Map<Registration, number>> {
  const { balancers } = task;
  const { settleMs, pollIntervalMs } = task.settings;
  const deregisteredAt = new Map<Registration, number>();
  const since = Date.now();
  let serving = found.filter(({ draining }) => !draining).map(({ place }) => place);
  let awaited = found.map(({ place }) => place);
  const endOf = async (place: Registration) => {
    const at = deregisteredAt.get(place);
    const delayMs = at === undefined ? undefined : await balancers.delayOf(place);
    return at === undefined || delayMs === undefined ? undefined : at + delayMs;
  };
  // All have to drain, so only the one that ends last decides how soon it is worth reading again.
  const untilNextRead = async () => {
    const ends = (await Promise.all(awaited.map(endOf))).filter((end) => end !== undefined);
    const now = Date.now();
    const endsAt = ends.length === awaited.length || ends.some((end) => end > now) ? Math.max(...ends) : undefined;
    const tick = untilNextTick(pollIntervalMs * pollsToSkip({ now, since, endsAt, pollIntervalMs }));
    return endsAt !== undefined && endsAt > now ? Math.min(tick, endsAt - now) : tick;
  };

  while (awaited.length > 0) {
    // A controller that has not seen the exclusion label yet may register the instance again.
    const due = serving.filter((place) => Date.now() > (deregisteredAt.get(place) ?? 0) + settleMs);
    if (due.length > 0) {
      await sleep(untilNextTick(Math.min(GATHER_MS, pollIntervalMs)), task.signal);
      await inParallel(due, 20, (place) => balancers.deregister(instanceId, place));
      for (const place of due) deregisteredAt.set(place, Date.now());
    } else {
      await sleep(serving.length > 0 ? untilNextTick(pollIntervalMs) : await untilNextRead(), task.signal);
    }
    const states = await Promise.all(awaited.map((place) => balancers.stateOf(instanceId, place)));
    serving = awaited.filter((_, at) => states[at] === 'serving');
    awaited = awaited.filter((_, at) => states[at] !== 'drained');
    const progress = waiting({ kind: 'load-balancers', balancers: awaited.map(titleOf) });
    if (awaited.length > 0) task.report({ step: 'Deregistering', ...progress });
  }
  return deregisteredAt;
}

export async function registerTargets(task: Task, instanceId: string, places: Registration[]): Promise<void> {
  await inParallel(places, 20, (place) => task.balancers.register(instanceId, place));
}
