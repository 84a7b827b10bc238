import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { isCancellation, ParentClosePolicy, startChild, workflowInfo } from '@temporalio/workflow';
import type { Assessment } from '../../activities/schedule/check';
import {
  type Attempt,
  type CheckReport,
  decide,
  failuresOf,
  type NodeGroupState,
  type ScheduleSpec,
  type Verdict,
} from '../../model/schedule/schedule';
import { isoTime } from '../../model/status/status';
import { count, escapeMarkdown, reasonOf, truncate } from '../../model/runtime/text';
import { act, activitiesWith, observe } from '../runtime/activities';
import { cycleNodes } from '../cycle/cycle-nodes';
import { withOwnError } from '../short-workflows';
import { afterBroken, decideBroken } from '../../model/broken/verdicts';
import { isPatched } from '../runtime/patches';
import { pick } from 'es-toolkit/object/pick';
import type { StallReport } from '../../model/notify/notifications';
import type { Stall } from '../../model/schedule/stalls';

/** A memo is small. If all of these have been replaced, the cycles are getting somewhere. */
const MAX_INSTANCES_IN_MEMO = 200;

const tell = activitiesWith({ startToCloseTimeout: '15s', retry: { maximumInterval: '10s' } });

/**
 * One check of a schedule: it looks for broken nodes and for drift, starts the cycles whose turn it is, and does not
 * wait for them.
 */
export async function checkFleet(schedule: ScheduleSpec): Promise<CheckReport> {
  const { standings, broken = [], warnings, problems = [], ...cluster } = await assess(schedule);
  const facts = { ...cluster, dry: schedule.dry };
  // A worker of the first release would not have acted on them.
  const optedIn = broken.length > 0 && isPatched('unattendedChecks') ? broken : [];
  const ofBroken = decideBroken(optedIn, facts);
  const verdicts = decide(afterBroken(standings, optedIn, ofBroken), facts);

  const braked = optedIn.flatMap(({ brakes, groups }) => (brakes.length > 0 && !schedule.dry ? groups : []));
  if (braked.length > 0) await act('Note that a brake holds').recordBrake(braked);
  for (const verdict of [...ofBroken, ...verdicts].filter(({ state }) => state === 'started')) {
    const isBroken = ofBroken.includes(verdict);
    const named = ({ name }: NodeGroupState) => name === verdict.nodeGroup;
    const { request, dead = [] } = optedIn.find(named) ?? {};
    const nodeGroup = isBroken ? optedIn.find(named) : standings.find(named);
    if (!verdict.cycle && request) await act(`Retire ${count(dead.length, 'dead node')}`).retireDead(request, dead);
    else if (nodeGroup && !(await start(nodeGroup, schedule, isBroken))) {
      Object.assign(verdict, { state: 'running', message: `${nodeGroup.cycle} is running` });
    }
  }

  const report: CheckReport = {
    at: isoTime(Date.now()),
    verdicts,
    ...(ofBroken.length > 0 && { broken: ofBroken }),
    warnings,
  };
  const unread = problems.map((message): Verdict => ({
    nodeGroup: '',
    state: 'skipped',
    message,
    stale: [],
    stall: 'skipped',
  }));
  const stalled = [...ofBroken, ...verdicts, ...unread].filter(({ stall }) => stall);
  if (stalled.length === 0 || schedule.dry || !isPatched('unattendedChecks')) return report;
  return { ...report, stalls: await tellOfStalls(schedule, { verdicts: stalled }) };
}

function tellOfStalls({ name }: ScheduleSpec, found: Pick<StallReport, 'verdicts' | 'failure'>): Promise<Stall[]> {
  const { runId, lastResult } = workflowInfo();
  const last = lastResult ? pick(lastResult as CheckReport, ['at', 'stalls']) : undefined;
  return tell.tellOfStalls({ schedule: name, at: isoTime(Date.now()), runId, last, ...found });
}

async function assess(schedule: ScheduleSpec): Promise<Assessment> {
  try {
    return await withOwnError(observe('Look for drift').assessFleet(schedule));
  } catch (error) {
    if (schedule.dry || isCancellation(error) || !isPatched('unattendedChecks')) throw error;
    await tellOfStalls(schedule, { verdicts: [], failure: reasonOf(error) });
    throw error;
  }
}

/** Returns false if another schedule has just started it. */
async function start(
  nodeGroup: Assessment['standings'][number],
  { name }: ScheduleSpec,
  isBroken: boolean,
): Promise<boolean> {
  const { cycle, request, launches, stale } = nodeGroup;
  const attempt: Attempt = {
    failures: failuresOf(nodeGroup),
    launches,
    stale: stale.slice(0, MAX_INSTANCES_IN_MEMO).map(({ instanceId }) => instanceId),
  };
  const [noun, why] = isBroken ? ['broken node', 'had broken'] : ['stale node', 'needed an update'];
  const summary = `Cycle ${count(stale.length, noun)} of ${nodeGroup.name}, for schedule ${name}`;
  try {
    await startChild(cycleNodes, {
      workflowId: cycle,
      args: [request],
      memo: {
        attempt,
        startedBy: { by: `schedule ${name}`, reason: `${count(stale.length, 'node')} ${why}` },
      },
      parentClosePolicy: ParentClosePolicy.ABANDON,
      staticSummary: escapeMarkdown(truncate(summary, 180)),
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}
