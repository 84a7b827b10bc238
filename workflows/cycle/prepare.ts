import { condition } from '@temporalio/workflow';
import { cycleId } from '../../model/ids';
import { groupKey } from '../../model/messages';
import { count, some } from '../../model/text';
import { act, observe } from '../activities';
import { conditionBy, interruptible } from '../flow';
import { changesOf } from './capacity';
import type { Cycle } from './cycle';
import { consultWindows } from './terms';

/** Reads the request, takes the groups, fixes the targets and marks them. It stops early if the cycle ends. */
export async function prepare(cycle: Cycle, manifest: unknown): Promise<void> {
  const { state } = cycle;
  const read = await whileAdvancing(cycle, () => observe('Read the request').readRequest(manifest));
  if (!read) return;
  const { request, groups } = read;
  Object.assign(state, { request, groupNames: groups, canary: request.canary && { is: 'flying' } });
  for (const apply of cycle.early) apply();
  if (!(await awaitTurn(cycle))) return;

  const { conflict, freeze } = await act(`Lock ${some(groups)}`).takeLocks(groups.map(groupKey));
  if (conflict) {
    const group = groups.find((name) => groupKey(name) === conflict.key) ?? '';
    cycle.end('Failed', `${group} is already being cycled by ${conflict.holder}. Wait for it to end, or abort it`);
    return;
  }
  // A signal that has overtaken this answer is the newer of the two.
  if (state.freeze === undefined) cycle.setFreeze(freeze ?? null);

  const survey = await whileAdvancing(cycle, () =>
    observe('Check that the groups and the cluster agree').survey(request, groups),
  );
  if (!survey) return;
  cycle.note(...survey.warnings);
  if (survey.targets.length === 0) {
    cycle.end('Successful', 'No node needs an update');
    return;
  }
  cycle.add(survey.targets.map((target) => ({ ...target, state: { is: 'waiting' } })));
  state.groups = survey.groups.map(({ rebalances, ...group }) => ({
    ...group,
    changes: { suspended: rebalances },
    recorded: 0,
    landed: {},
    shielded: [],
    unready: {},
  }));
  cycle.stir();

  for (const group of state.groups)
    await act(`Claim ${group.ledger.group}`).claimGroup(group.ledger.group, changesOf(group));
  const ids = state.targets.map(({ instanceId }) => instanceId);
  await act(`Steer new pods away from ${count(ids.length, 'node')}`).markTargets(ids);
  state.openedAt = cycle.now;
}

/** Waits, holding nothing, for the cycle that it comes after and for its window. Returns false if it has ended. */
async function awaitTurn(cycle: Cycle): Promise<boolean> {
  const { state, request, settings } = cycle;
  if (request.after !== undefined) {
    const id = (state.after = cycleId(settings.cluster, request.after));
    cycle.stir();
    const phase = await whileAdvancing(cycle, () => observe(`Wait for ${id}`).awaitCycle(id));
    state.after = undefined;
    if (phase && phase !== 'Successful') cycle.end('Aborted', `Not begun, because ${id} ended ${phase}`);
  }
  while (!state.ending) {
    await consultWindows(cycle);
    cycle.stir();
    if (cycle.isOpen) return true;
    await conditionBy(() => state.ending !== undefined, state.opening?.until);
  }
  return false;
}

/** Runs a step that changes nothing. A pause interrupts it, and it starts over on resume. */
async function whileAdvancing<T>(cycle: Cycle, step: () => Promise<T>): Promise<T | undefined> {
  for (;;) {
    await condition(() => !cycle.paused);
    if (cycle.state.ending) return undefined;
    const done = await interruptible(step, { when: () => !cycle.advancing });
    cycle.waitingFor = [];
    if (done && cycle.advancing) return done.value;
  }
}
