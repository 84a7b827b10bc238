import type { Group, GroupOutline } from '../clients/aws';
import { DEFAULT_DRAIN } from '../cycle/request';
import { isMovable } from '../retirement/pods';
import { localBackendsOf, type PortFacts } from './backends';
import { type BalancerReading, type Found, isAttached, placeOf, type Target } from './balancer';

/** While a deregistration's end is known and far off, its target is read at every this many polls. */
const FAR_POLLS = 15;
/** The same where the end is not known, once this many polls have shown that it is not near. */
const UNKNOWN_POLLS = 5;

/** The places where the instance is listed, less those that Auto Scaling has to be left to manage. */
export function placesToLeave(
  readings: BalancerReading[],
  instanceId: string,
  facts: PortFacts & { group?: GroupOutline },
): Found[] {
  const { group } = facts;
  // Such a group would take a deregistered instance for a sick one, and replace it undrained.
  const isTheGroups = ({ place, draining }: Found) =>
    !draining && group?.usesBalancerHealth && isAttached(place, group);
  return readings
    .flatMap((reading) =>
      reading.targets.filter((each) => each.instanceId === instanceId).map((each) => toFound(reading, each, facts)),
    )
    .filter((found) => !isTheGroups(found));
}

/**
 * The network load balancers that may still be sending to an instance that they no longer list. With a short delay,
 * Auto Scaling or a controller can have removed it before anybody looked, so those of the rest of its group count.
 * When none of the rest is in service, as at the end of a migration, those of the cluster's other nodes count too.
 * `inService` are the instances whose Nodes are Ready and not cordoned.
 */
export function placesJustLeft(
  readings: BalancerReading[],
  instanceId: string,
  facts: PortFacts & { group?: Group; groupBeganAt?: number; inService?: string[] },
): Found[] {
  const members = new Set(facts.group?.members.map((member) => member.instanceId));
  const { inService = [] } = facts;
  const isLast = !inService.some((id) => id !== instanceId && members.has(id));
  const peers = isLast ? new Set([...members, ...inService]) : members;
  return unlistedIn(readings, instanceId).flatMap((reading) => {
    const attached = isAttached(reading.place, facts.group);
    const peer = reading.targets.find((each) => peers.has(each.instanceId));
    if (!attached && !peer) return [];
    const found = toFound(reading, { instanceId, port: peer?.port, state: 'draining' }, facts);
    return { ...found, deregisteredAt: attached ? facts.groupBeganAt : undefined };
  });
}

/** The network load balancers' target groups that do not list the instance. */
export const unlistedIn = (readings: BalancerReading[], instanceId: string) =>
  readings.filter(({ isNetwork, targets }) => isNetwork && !targets.some((each) => each.instanceId === instanceId));

function toFound(reading: BalancerReading, target: Target, facts: PortFacts): Found {
  const inUse = target.state !== 'unused';
  const local = inUse ? localBackendsOf(reading, target, facts) : undefined;
  const losesBackend = local?.includes
    ? facts.pods.filter(local.includes).some((pod) => isMovable(pod, DEFAULT_DRAIN))
    : local !== undefined && target.state !== 'unhealthy';
  return {
    place: placeOf(reading, target.port),
    draining: target.state === 'draining',
    lags: (inUse && reading.isNetwork) || undefined,
    needsOwnPods: losesBackend || undefined,
  };
}

/** How many polls may pass before a draining target is read again. `endsAt` is when its delay is over, if known. */
export function pollsToSkip(times: { now: number; since: number; endsAt?: number; pollIntervalMs: number }): number {
  const { now, since, endsAt, pollIntervalMs } = times;
  if (endsAt === undefined) return now - since > FAR_POLLS * pollIntervalMs ? UNKNOWN_POLLS : 1;
  return now < endsAt ? FAR_POLLS : 1;
}
