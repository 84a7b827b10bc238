import { condition } from '@temporalio/workflow';
import { groupKey } from '../../model/messages';
import { count, some } from '../../model/text';
import { act, observe } from '../activities';
import { interruptible } from '../flow';
import { changesOf } from './capacity';
import type { Cycle } from './cycle';

/** Reads the request, takes the groups, fixes the targets and marks them. It stops early if the cycle ends. */
export async function prepare(cycle: Cycle, manifest: unknown): Promise<void> {
  const { state } = cycle;
  const read = await whileAdvancing(cycle, () => observe('Read the request').readRequest(manifest));
  if (!read) return;
  const { request, groups } = read;
  Object.assign(state, { request, groupNames: groups, canary: request.canary && { is: 'flying' } });
  for (const apply of cycle.early) apply();

  const { conflict } = await act(`Lock ${some(groups)}`).takeLocks(groups.map(groupKey));
  if (conflict) {
    const group = groups.find((name) => groupKey(name) === conflict.key) ?? '';
    return cycle.end(
      'Failed',
      `${group} is already being cycled by ${conflict.holder}. Wait for it to end, or abort it`,
    );
  }

  const survey = await whileAdvancing(cycle, () =>
    observe('Check that the groups and the cluster agree').survey(request, groups),
  );
  if (!survey) return;
  cycle.note(...survey.warnings);
  state.targets = survey.targets.map((target) => ({ ...target, state: { is: 'waiting' } }));
  state.groups = survey.groups.map(({ rebalances, ...group }) => ({
    ...group,
    ...{ changes: { suspended: rebalances }, recorded: 0, landed: {}, shielded: [], unready: {} },
  }));
  cycle.stir();

  for (const group of state.groups)
    await act(`Claim ${group.ledger.group}`).claimGroup(group.ledger.group, changesOf(group));
  const ids = state.targets.map(({ instanceId }) => instanceId);
  await act(`Steer new pods away from ${count(ids.length, 'node')}`).markTargets(ids);
  state.openedAt = cycle.now;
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
