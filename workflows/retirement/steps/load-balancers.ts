import type { Found } from '../../../model/balancers/balancer';
import { leavesBeforeDrain } from '../../../model/balancers/waits';
import type { Registration } from '../../../model/clients/aws';
import { latestStartOf, type Orders } from '../../../model/retirement/orders';
import { SECOND } from '../../../model/runtime/duration';
import { earliest, unique } from '../../../model/runtime/lists';
import { reasonOf } from '../../../model/runtime/text';
import { act, observe } from '../../runtime/activities';
import { conditionBy, wasCancelled } from '../../runtime/cancellation';
import type { Retirement } from '../retirement';
import { withFailureEvent, type Attempt, type RetirementStep } from './step';

const SHARED_READING_MS = 10 * SECOND;

export const leavesLoadBalancers = (run: Retirement, { goal }: Orders) =>
  goal === 'leave' && run.settings.deregister !== 'off';

/** Under `auto` that is not known until the node's load balancers have been found, and the drain has to wait for that. */
export function deregistersFirst({ settings }: Retirement, { found }: Pick<Attempt, 'found'>): boolean {
  return leavesBeforeDrain(settings.deregister, found ?? []) || (settings.deregister === 'auto' && !found);
}

/** Where this step does not run, or is shortened, the node leaves its load balancers alongside its drain. */
export const leaveLoadBalancersFirst: RetirementStep = {
  atDeadline: 'is-shortened',
  awaits: 'any connections to drain before its pods',

  run(run, attempt) {
    if (!deregistersFirst(run, attempt) || attempt.orders.imposed) return undefined;
    run.enter('Draining');
    return run.settings.deregister === 'auto' ? leaveFirstIfNeeded(run, attempt) : leaveLoadBalancers(run, attempt);
  },

  undo: (run) => (run.done.deregistered.length > 0 && !run.departure ? registerAgain(run) : undefined),
};

async function leaveFirstIfNeeded(run: Retirement, attempt: Attempt): Promise<void> {
  attempt.found = leavesLoadBalancers(run, attempt.orders) ? await findPlaces(run) : [];
  if (deregistersFirst(run, attempt)) await leaveLoadBalancers(run, attempt);
}

function findPlaces(run: Retirement): Promise<Found[]> {
  const { leftBalancersAt = 0, registeredAgainAt } = run.done;
  // A group deregisters an instance from its own load balancers just before it fires the hook.
  const lagIsOver = leftBalancersAt > Math.max(registeredAgainAt, ...run.pendingHooks.map(({ firedAt }) => firedAt));
  const finding = observe('Find load balancer targets').findTargets(
    run.instance.instanceId,
    leavingSince(run),
    lagIsOver,
  );
  return withFailureEvent(run, ['TargetDeregister'], finding);
}

export async function leaveLoadBalancers(
  run: Retirement,
  attempt: Pick<Attempt, 'orders' | 'found' | 'outOfLoadBalancers'>,
) {
  const { orders } = attempt;
  const { instanceId } = run.instance;
  const found = (attempt.found ??= leavesLoadBalancers(run, orders) ? await findPlaces(run) : []);
  if (found.length > 0) {
    const known = new Set(run.done.deregistered.map((place) => JSON.stringify(place)));
    const ours = found.flatMap(({ place, draining }) => (draining || known.has(JSON.stringify(place)) ? [] : place));
    run.record({ deregistered: [...run.done.deregistered, ...ours] });
    const kinds = unique(found.map(({ place }) => eventKindOf(place)));
    const leaving = act('Deregister, and let connections drain').deregisterTargets(instanceId, found, !orders.imposed);
    await withFailureEvent(run, kinds, leaving);
    run.waits.delete('deregisterTargets');
    run.record({ leftBalancersAt: Date.now() });
    for (const kind of kinds) run.emitEvent(`${kind}Succeeded`, 'Deregistered, and its connections have drained');
  }
  attempt.outOfLoadBalancers = true;
}

/**
 * Deregistration waits for the cordon, whose labels keep controllers from undoing it. If the cluster does not take the
 * cordon in time, it goes ahead without: AWS is about to take the instance, connections and all.
 */
export async function leaveLoadBalancersAnyway(run: Retirement, orders: Orders): Promise<void> {
  const at = Math.max(latestStartOf(orders), Date.now() + run.settings.settleMs);
  if (await conditionBy(() => run.done.atCordon !== undefined, at)) return;
  await leaveLoadBalancers(run, { orders }).catch((error: unknown) => {
    if (wasCancelled(error)) throw error;
    run.note(`${run.name} could not leave its load balancers: ${reasonOf(error)}`);
  });
}

function registerAgain(run: Retirement): Promise<void> {
  const registrations = [...run.done.deregistered];
  const record = () => run.record({ deregistered: [], registeredAgainAt: Date.now() });
  return act('Register with load balancers again')
    .registerTargets(run.instance.instanceId, registrations)
    .then(record, (error: unknown) => {
      record();
      run.note(`${run.name} is still out of its load balancers: ${reasonOf(error)}`);
    });
}

/** A reading of the load balancers from after this time will do. Nodes that leave together can then share one. */
function leavingSince({ pendingHooks, done }: Retirement): number {
  const fired = earliest(pendingHooks.map(({ firedAt }) => firedAt));
  const asked = Math.max(Date.now() - SHARED_READING_MS, done.cordonedAt ?? Date.now());
  return Math.max(fired ?? asked, done.registeredAgainAt);
}

const eventKindOf = ({ type }: Registration) => (type === 'target-group' ? 'TargetDeregister' : 'InstanceDeregister');
