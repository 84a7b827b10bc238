import { ScheduleNotFoundError } from '@temporalio/client';
import type { StallReport } from '../../model/notify/notifications';
import { truncate } from '../../model/runtime/text';
import { type Stall, type StallNotice, trackStalls } from '../../model/schedule/stalls';
import type { ServiceContext } from '../service';
import { sendNotice } from './notices';
import { takeWhile } from 'es-toolkit/array/takeWhile';
import type { CheckReport } from '../../model/schedule/schedule';

/** Tells of the stalls that are new, in one notification. Returns those that the next check has to know of. */
export async function tellOfStalls(context: ServiceContext, report: StallReport): Promise<Stall[]> {
  const { config, log } = context;
  const { schedule, verdicts, at, failure } = report;
  const last = report.last ?? (await findEarlierCheck(context, report));
  const tracked = trackStalls(verdicts, last.stalls ?? [], { at, patienceMs: config.notifyBlockedAfterMs });
  const lines = failure === undefined ? tracked.lines : [`Its check fails: ${failure}`];
  if (lines.length === 0) return tracked.stalls;

  const { cluster } = config;
  const notice: StallNotice = {
    // Checks that fail in a row all have the same one before them, and so make one notification.
    key: `schedule/${cluster}/${schedule} ${failure === undefined ? `${at} stalled` : `${last.at} failed`}`,
    event: 'stalled',
    text: [
      `Schedule ${schedule} of cluster ${cluster} cannot go on.`,
      ...lines.map((line) => truncate(line, 600)),
    ].join('\n'),
    nodes: tracked.nodes,
    schedule,
    cluster,
  };
  log.warn({ schedule, nodes: notice.nodes }, notice.text);
  await sendNotice(context, notice, `that schedule ${schedule} cannot go on`);
  return tracked.stalls;
}

/** Temporal does not hand on the result of the check that it ran when the schedule was created. */
async function findEarlierCheck({ temporal, config }: ServiceContext, { schedule, runId, at }: StallReport) {
  const none: NonNullable<StallReport['last']> = { at };
  try {
    const { info } = await temporal.schedule.getHandle(`schedule/${config.cluster}/${schedule}`).describe();
    const checks = info.recentActions.map(({ action }) => action.workflow);
    const earlier = takeWhile(checks, ({ firstExecutionRunId }) => firstExecutionRunId !== runId).at(-1);
    const result =
      earlier && temporal.workflow.result<() => Promise<CheckReport>>(earlier.workflowId, earlier.firstExecutionRunId);
    return (await result?.catch(() => undefined)) ?? { ...none, at: info.createdAt.toISOString() };
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return none;
    throw error;
  }
}
