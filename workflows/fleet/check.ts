import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { ParentClosePolicy, startChild } from '@temporalio/workflow';
import type { Assessment } from '../../activities/fleet/check';
import { type Attempt, type CheckReport, decide, failuresOf, type ScheduleSpec } from '../../model/schedule';
import { isoTime } from '../../model/status';
import { count, escapeMarkdown, truncate } from '../../model/text';
import { observe } from '../activities';
import { cycleNodes } from '../cycle-nodes';
import { plainly } from '../errands';

/** A memo is small. If all of these have been replaced, the cycles are getting somewhere. */
const MOST_REMEMBERED = 200;

/** One check of a schedule: it looks for drift, starts the cycles whose turn it is, and does not wait for them. */
export async function checkFleet(schedule: ScheduleSpec): Promise<CheckReport> {
  const { standings, budget, freeze, warnings } = await plainly(observe('Look for drift').assessFleet(schedule));
  const verdicts = decide(standings, { budget, freeze, dry: schedule.dry });
  for (const verdict of verdicts.filter(({ state }) => state === 'started')) {
    const standing = standings.find(({ name }) => name === verdict.nodeGroup);
    if (!standing || (await start(standing, schedule))) continue;
    Object.assign(verdict, { state: 'running', message: `${standing.cycle} is running` });
  }
  return { at: isoTime(Date.now()), verdicts, warnings };
}

/** Returns false if another schedule has just started it. */
async function start(standing: Assessment['standings'][number], { name }: ScheduleSpec): Promise<boolean> {
  const { cycle, request, launches, stale } = standing;
  const attempt: Attempt = {
    failures: failuresOf(standing),
    launches,
    stale: stale.slice(0, MOST_REMEMBERED).map(({ instanceId }) => instanceId),
  };
  const summary = `Cycle ${count(stale.length, 'stale node')} of ${standing.name}, for schedule ${name}`;
  try {
    await startChild(cycleNodes, {
      workflowId: cycle,
      args: [request],
      memo: { attempt },
      parentClosePolicy: ParentClosePolicy.ABANDON,
      staticSummary: escapeMarkdown(truncate(summary, 180)),
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}
