import {
  count,
  type CycleStatus,
  formatDuration,
  hasEnded,
  isHeldUp,
  type NodeStatus,
  type Report,
  SECOND,
  type Status,
  wasIgnored,
} from '../../client/model';
import type { Tone } from '../output/page';

/** In whole seconds, and never negative: the worker's clock is not ours. */
export const span = (ms: number) => formatDuration(Math.max(0, Math.round(ms / SECOND)) * SECOND);
export const since = (time: string, now: number) => span(now - Date.parse(time));
export const until = (time: string, now: number) => span(Date.parse(time) - now);

export const isActive = ({ phase }: NodeStatus) => !['Pending', 'Done', 'Skipped', 'Failed'].includes(phase);

/** Whether the message says no more than one of the lines for active nodes and replacements. */
export function repeatsALine(status: Status): boolean {
  if (status.phase === 'Healing' || hasEnded(status.phase)) return false;
  const lines = [...status.nodes.filter(isActive), ...(status.kind === 'cycle' ? status.replacements : [])];
  return lines.flatMap(({ waitingFor }) => waitingFor).some((cause) => status.message.endsWith(cause));
}

/** Why work stands still until a person acts; empty if it does not. */
export function heldAs({ paused, awaitingApproval }: { paused?: boolean; awaitingApproval?: boolean }): string {
  return awaitingApproval ? 'awaiting approval' : paused ? 'paused' : '';
}

export function toneOf(phase: string): Tone | undefined {
  if (phase === 'Successful' || phase === 'Done') return 'green';
  if (phase === 'Failed') return 'red';
  return ['Aborted', 'Skipped', 'Healing', 'Restoring'].includes(phase) ? 'yellow' : undefined;
}

/** ` (times out in 25m48s)`, or nothing. */
export function limitOf({ deadline, timesOutAt }: { deadline?: string; timesOutAt?: string }, now: number): string {
  if (deadline) return Date.parse(deadline) > now ? ` (deadline in ${until(deadline, now)})` : ' (deadline passed)';
  return timesOutAt ? ` (times out in ${until(timesOutAt, now)})` : '';
}

export function timingOf(status: Status, now: number): string {
  if (status.endedAt) return `took ${since(status.startedAt, Date.parse(status.endedAt))}`;
  return [`${since(status.startedAt, now)} so far`, timeLeft(status, now)].filter(Boolean).join(', ');
}

export function timeLeft(status: Status, now: number): string | undefined {
  if (status.kind !== 'cycle' || status.paused || status.phase === 'Healing' || hasEnded(status.phase))
    return undefined;
  const { estimatedEnd, workLeftMs } = status;
  if (isHeldUp(status)) return workLeftMs ? `about ${span(workLeftMs)} left once it goes on` : undefined;
  return estimatedEnd && Date.parse(estimatedEnd) > now ? `about ${until(estimatedEnd, now)} left` : undefined;
}

export function progressOf({ progress, nodes }: CycleStatus): string {
  const others = (['Skipped', 'Failed'] as const).flatMap((phase) => {
    const amount = nodes.filter((node) => node.phase === phase).length;
    return amount > 0 ? `${amount} ${phase.toLowerCase()}` : [];
  });
  return [`${progress.done}/${count(progress.total, 'node')}`, ...others].join(', ');
}

export function describeIntervention(intervention: Report['interventions'][number]): string {
  const { action, detail = '', by, reason } = intervention;
  const ignored = wasIgnored(intervention);
  const what = [action, !ignored && detail, by && `by ${by}`].filter(Boolean).join(' ');
  return what + (reason ? `: ${reason}` : '') + (ignored ? ` (${detail})` : '');
}

export const clockTime = (time: number) => `${new Date(time).toISOString().slice(11, 19)}Z`;

export function namesOfGroups(names: readonly string[], migration?: { to: string }): string {
  const sources = names.filter((name) => name !== migration?.to).join(', ');
  return migration ? `${sources} → ${migration.to}` : sources;
}
