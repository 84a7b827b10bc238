import type { Schedule } from '../../client';
import { truncate } from '../../model/runtime/text';
import type { Verdict } from '../../model/schedule/schedule';
import type { Resource } from './collection';
import type { ScheduleStatus } from './shapes';

const MOST_LISTED = 100;
const LONGEST_MESSAGE = 2000;
/** A schedule gets out of these only with a person's help. */
const STUCK: string[] = ['halted', 'stopped'];

const toSecond = (time: string) => time.replace(/\.\d+Z$/, 'Z');

/** `invalid` is why the resource's spec could not be applied. `schedule` may then be an earlier one's, or absent. */
export function scheduleStatusOf(
  { metadata: { generation }, status: before }: Resource<ScheduleStatus>,
  schedule: Schedule | undefined,
  invalid: string | undefined,
  now: Date,
): ScheduleStatus {
  const { lastCheck } = schedule ?? {};
  const trouble = schedule && troubleOf(schedule);
  const phase = invalid ? 'Invalid' : schedule?.paused ? 'Paused' : trouble ? 'Degraded' : 'Active';
  const meanwhile = schedule ? '. The schedule goes on as it was' : '';
  const message = invalid ? invalid + meanwhile : ((schedule?.paused ? schedule.note : trouble) ?? '');
  const facts = { Ready: !invalid, Paused: schedule?.paused === true, Degraded: trouble !== undefined };
  return {
    phase,
    message: truncate(message, LONGEST_MESSAGE),
    observedGeneration: generation ?? 0,
    ...(schedule && { schedule: schedule.id }),
    ...(lastCheck && {
      lastCheckTime: toSecond(lastCheck.at),
      nodeGroups: lastCheck.verdicts.slice(0, MOST_LISTED).map(entryOf),
      ...(lastCheck.broken && { broken: lastCheck.broken.slice(0, MOST_LISTED).map(entryOf) }),
      warnings: lastCheck.warnings.slice(0, MOST_LISTED).map((each) => truncate(each, LONGEST_MESSAGE)),
    }),
    conditions: Object.entries(facts).map(([type, holds]) => {
      const status = holds ? 'True' : 'False';
      const same = before?.conditions.find((each) => each.type === type && each.status === status);
      return {
        type,
        status,
        reason: phase,
        lastTransitionTime: same?.lastTransitionTime ?? toSecond(now.toISOString()),
      };
    }),
  };
}

function troubleOf({ lastCheck, lastError }: Schedule): string | undefined {
  if (!lastCheck) return lastError && `The last check failed: ${lastError}`;
  if (lastCheck.verdicts.length === 0) return ['No NodeGroup is selected', ...lastCheck.warnings].join('. ');
  const stuck = [...(lastCheck.broken ?? []), ...lastCheck.verdicts].find(({ state }) => STUCK.includes(state));
  return stuck && `${stuck.nodeGroup}: ${stuck.message}`;
}

function entryOf({ nodeGroup: name, state, message, stale, cycle, inTheWay }: Verdict) {
  return {
    name,
    state,
    message: truncate(message, LONGEST_MESSAGE),
    nodes: stale.length,
    ...(cycle && { cycle }),
    ...(inTheWay && { inTheWay }),
  };
}
