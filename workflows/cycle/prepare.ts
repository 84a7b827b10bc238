import { condition, workflowInfo } from '@temporalio/workflow';
import { stepsOf } from '../../model/gates/steps';
import { cycleId } from '../../model/runtime/ids';
import { groupKey } from '../../model/messages';
import { count, some } from '../../model/runtime/text';
import { health, openHealthGates } from '../gates/health';
import { isInMaintenanceWindow, maintenanceWindow } from '../gates/maintenance-window';
import { describeRollback, isRollback } from '../../model/rollback/rollback';
import type { GroupLaunches } from '../../model/rollout/rollout';
import { needsUndoing, takeOver } from '../rollback/rollback';
import { act, observe } from '../runtime/activities';
import { conditionBy, interruptible } from '../runtime/cancellation';
import { historyIsOverdue } from '../runtime/history';
import { isPatched } from '../runtime/patches';
import type { Cycle } from './cycle';
import { changesOf } from './state';

/**
 * Reads the request, takes the groups, fixes the targets and marks them. It stops early if the cycle ends, or has to
 * continue as new. The latter happens only before it has changed anything, so the next run can call it again.
 */
export async function prepare(cycle: Cycle, manifest: unknown): Promise<void> {
  const { state } = cycle;
  if (!state.request) {
    if (isRollback(manifest) && !(await whileAdvancing(cycle, () => needsUndoing(cycle, manifest)))) return;
    const read = await whileAdvancing(cycle, () => observe('Read the request').readRequest(manifest));
    if (!read) return;
    const canary = stepsOf(read.request)[0] && { is: 'flying' };
    Object.assign(state, { request: read.request, groupNames: read.groups, canary });
    openHealthGates(cycle);
    for (const change of state.earlyChanges?.splice(0) ?? []) cycle.changeRequest(change);
  }
  const { request } = cycle;
  const groups = state.groupNames;
  const { rollback } = request;
  if (rollback && !(await whileAdvancing(cycle, () => takeOver(cycle, rollback)))) return;
  if (!(await awaitTurn(cycle))) return;

  const { conflict, freeze } = await act(`Lock ${some(groups)}`).takeLocks(groups.map(groupKey));
  if (conflict) {
    const group = groups.find((name) => groupKey(name) === conflict.key) ?? '';
    cycle.end('Failed', `${group} is already being cycled by ${conflict.holder}. Wait for it to end, or abort it`);
    return;
  }
  if (rollback) await act(`Pin ${some(groups)}`).pinGroups(rollback);
  // A signal that has overtaken this answer is the newer of the two.
  if (state.freeze === undefined) cycle.setFreeze(freeze ?? null);

  const fixed = workflowInfo().memo?.fixedLaunches as GroupLaunches | undefined;
  const survey = await whileAdvancing(cycle, () =>
    observe('Check that the groups and the cluster agree').survey(request, groups, fixed),
  );
  if (!survey && state.ending && isPatched('readTagRemoval'))
    cycle.note(...(await act('Remove the read markers').removeReadTags(groups)));
  if (!survey) return;
  cycle.note(...survey.warnings);
  if (survey.targets.length === 0) {
    const nothing = request.unhealthy ? 'No node is broken' : 'No node needs an update';
    cycle.end('Successful', rollback ? describeRollback(rollback, 0) : nothing);
    return;
  }
  cycle.add(survey.targets);
  state.placedPods = survey.placedPods;
  if (state.health) {
    await health.read(cycle);
    if (state.ending) return;
  }
  state.migration = survey.migration && { ...survey.migration, kept: 0 };
  state.groups = survey.groups.map(({ rebalances, ...group }) => ({
    ...group,
    changes: { suspended: rebalances },
    recorded: 0,
    landed: {},
    shielded: [],
    unready: {},
  }));
  cycle.wake();

  for (const group of state.groups)
    await act(`Claim ${group.ledger.group}`).claimGroup(group.ledger.group, changesOf(group));
  const ids = state.targets.map(({ instanceId }) => instanceId);
  await act(`Steer new pods away from ${count(ids.length, 'node')}`).markTargets(ids);
  state.openedAt = cycle.now;
}

/** Waits, holding nothing, for the cycle that it comes after and for its maintenance window. */
async function awaitTurn(cycle: Cycle): Promise<boolean> {
  const { state, request, settings } = cycle;
  if (request.after !== undefined) {
    const id = (state.after = cycleId(settings.cluster, request.after));
    cycle.wake();
    const phase = await whileAdvancing(cycle, () => observe(`Wait for ${id}`).awaitCycle(id));
    state.after = undefined;
    if (!phase) return false;
    if (phase !== 'Successful') cycle.end('Aborted', `Not begun, because ${id} ended ${phase}`);
  }
  while (!state.ending) {
    await maintenanceWindow.read(cycle);
    cycle.wake();
    if (isInMaintenanceWindow(cycle)) return true;
    await conditionBy(() => state.ending !== undefined, state.opening?.until);
  }
  return false;
}

/** Runs a step that changes nothing. A pause interrupts it, and it starts over on resume. */
async function whileAdvancing<T>(cycle: Cycle, step: () => Promise<T>): Promise<T | undefined> {
  for (;;) {
    await condition(() => !cycle.paused || historyIsOverdue(cycle.settings));
    if (cycle.state.ending || (cycle.paused && historyIsOverdue(cycle.settings))) return undefined;
    const done = await interruptible(step, { when: () => !cycle.advancing });
    cycle.progress = undefined;
    if (done && cycle.advancing) return done.value;
  }
}
