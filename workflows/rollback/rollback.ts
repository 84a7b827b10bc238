import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { ParentClosePolicy, setHandler, startChild } from '@temporalio/workflow';
import type { GateFailure } from '../../model/gates/health';
import { cycleRecord, type Rollback, type RollbackInput } from '../../model/rollback/rollback';
import { rollbackId } from '../../model/runtime/ids';
import { escapeMarkdown, truncate } from '../../model/runtime/text';
import { isoTime } from '../../model/status/status';
import type { Cycle } from '../cycle/cycle';
import { act } from '../runtime/activities';

// A rollback is a cycle of its own, so it has every promise and every command of one. These are the ties between the two.

export function answerForRollback(cycle: Cycle): void {
  const { state } = cycle;
  setHandler(cycleRecord, () => ({
    startedAt: isoTime(state.startedAt),
    request: state.request,
    ...(state.request ? cycle.window : { width: 1, surge: 1 }),
    groups: state.groups.map(({ ledger, lastingTaints, failingDaemonSets, launches, change }) => ({
      ...{ name: ledger.group, lastingTaints, failingDaemonSets, launches, change },
    })),
    rollbackId: state.rollbackId,
  }));
}

/** Comes before the healing, so that the groups stop launching the rejected version at once. */
export async function startRollback({ id, state }: Cycle, { gate, detail }: GateFailure): Promise<void> {
  state.rollbackId = rollbackId(id);
  const who = { by: `gate ${gate}`, reason: truncate(detail, 300) };
  const input: RollbackInput = { kind: 'Rollback', cycle: id, startedAt: isoTime(state.startedAt), ...who };
  try {
    await startChild('cycleNodes', {
      workflowId: state.rollbackId,
      args: [input],
      memo: { startedBy: who },
      parentClosePolicy: ParentClosePolicy.ABANDON,
      staticSummary: escapeMarkdown(truncate(`Roll back ${id}, for ${who.by}`, 90)),
    });
  } catch (error) {
    // A person was quicker.
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/** A cycle that has yet to claim its groups is only stopped, which ends the rollback. */
export async function needsUndoing(cycle: Cycle, input: RollbackInput): Promise<boolean> {
  const isStopped = await act('Stop the cycle, if it has claimed no group yet').stopUnbegunCycle(input);
  if (isStopped) cycle.end('Successful', `Aborted ${input.cycle} before it had changed a group. Nothing was pinned`);
  return !isStopped;
}

/** Stops the cycle that is to be rolled back, and waits for its end. */
export async function takeOver(cycle: Cycle, rollback: Rollback): Promise<true> {
  cycle.state.after = rollback.of;
  cycle.wake();
  try {
    await act(`Stop ${rollback.of}, and wait until it has healed`).takeOverCycle(rollback);
    return true;
  } finally {
    cycle.state.after = undefined;
  }
}
