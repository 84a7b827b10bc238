import { DEFAULT_DRAIN } from '../../model/cycle/request';
import { gateOptionsOf } from '../../model/gates/options';
import type { VoluntaryCause } from '../../model/retirement/causes';
import { groupBy } from '../../model/runtime/lists';
import { some } from '../../model/runtime/text';
import { act } from '../runtime/activities';
import { interruptible } from '../runtime/cancellation';
import { isPatched } from '../runtime/patches';
import type { Cycle, InFlight } from './cycle';
import type { Target } from './state';

/** Joins the cycle's cause to the retirement of each target that has just been chosen. */
export async function startRetirements(cycle: Cycle): Promise<void> {
  const starting = cycle.inFlight.filter(({ state }) => !state.told);
  for (const targets of groupBy(starting, ({ extra }) => String(extra)).values()) {
    const cause = causeFor(cycle, { extra: targets[0]?.extra });
    cycle.revision += 1;
    if (isPatched('interruptibleJoins')) await joinUnlessStopped(cycle, targets, cause);
    else await join(targets, cause);
    for (const { state } of targets) state.told ??= { paused: false, timeoutMs: cause.timeoutMs, withdrawn: false };
    cycle.revision += 1;
  }
}

/**
 * A pause or an abort breaks the batch off. Nobody then knows which of the remaining retirements have the cause, so
 * they all join again, paused. Each can then be resumed or withdrawn like any other.
 */
async function joinUnlessStopped(cycle: Cycle, targets: InFlight[], cause: VoluntaryCause): Promise<void> {
  const isStopped = () => !cycle.advancing && !targets[0]?.extra;
  for (const { instanceId } of targets) cycle.joining.add(instanceId);
  try {
    if (!isStopped() && (await interruptible(() => join(targets, cause), { when: isStopped }))) return;
    const unconfirmed = targets.filter(({ state }) => !state.told);
    if (unconfirmed.length > 0) await join(unconfirmed, { ...cause, paused: true });
    for (const { state } of unconfirmed) state.told = {};
  } finally {
    cycle.joining.clear();
  }
}

function join(targets: InFlight[], cause: VoluntaryCause): Promise<void> {
  const instances = targets.map(({ instanceId, name, group }) => ({
    instanceId,
    group,
    nodeName: name === instanceId ? undefined : name,
  }));
  const names = targets.map(({ name }) => name);
  return act(`Retire ${some(names, 2)}`).joinRetirements(instances, cause);
}

/** An extra instance gets a plain drain: the request's checks and waits are meant for the old nodes. */
function causeFor(cycle: Cycle, target: Pick<Target, 'extra'>): VoluntaryCause {
  const { drain, preTerminationChecks: checks, terminationGracePeriodMs, unhealthy, keepInstanceMs } = cycle.request;
  return {
    kind: 'cycle',
    id: cycle.id,
    startedAt: cycle.state.startedAt,
    timeoutMs: cycle.timeoutFor(target),
    ...(target.extra
      ? { drain: { ...DEFAULT_DRAIN, ...(unhealthy && { deleteUnready: true }) }, checks: [] }
      : { drain, checks, terminationGracePeriodMs, unhealthy, keepInstanceMs, ...gateOptionsOf(cycle.request) }),
  };
}
