import { parseDuration } from '../runtime/duration';
import { type Intervention, isoTime } from './status';
import { truncate } from '../runtime/text';

// Signals can be typed by hand in the Temporal UI, and cannot be refused. So their arguments are read with care: an
// exception in a handler would stall the workflow.

const MOST_KEPT = 100;

export function fieldOf(argument: unknown, name: string): unknown {
  return typeof argument === 'object' && argument !== null ? (argument as Record<string, unknown>)[name] : undefined;
}

export function textOf(argument: unknown, name: string): string | undefined {
  const value = fieldOf(argument, name);
  return typeof value === 'string' ? truncate(value, 300) : undefined;
}

/** A Go duration of at least `leastMs`, in milliseconds. */
export function durationOf(argument: unknown, name: string, leastMs = 1): number | undefined {
  const ms = parseDuration(textOf(argument, name) ?? '');
  return ms !== undefined && ms >= leastMs ? ms : undefined;
}

export function logIntervention(
  log: Intervention[],
  action: Intervention['action'],
  argument: unknown,
  detail?: string,
): Intervention {
  const entry = {
    at: isoTime(Date.now()),
    action,
    by: textOf(argument, 'by'),
    reason: textOf(argument, 'reason'),
    detail,
  };
  log.push(entry);
  log.splice(0, log.length - MOST_KEPT);
  return entry;
}

export function logIgnored(
  log: Intervention[],
  action: Intervention['action'],
  argument: unknown,
  why: string,
): Intervention {
  return Object.assign(logIntervention(log, action, argument, `ignored: ${why}`), { ignored: true } as const);
}

/** The first release said so in the detail alone. */
export const wasIgnored = ({ ignored, detail }: Pick<Intervention, 'ignored' | 'detail'>) =>
  ignored ?? detail?.startsWith('ignored') ?? false;

/** `Aborted by ana@laptop: wrong image`. */
export function attributed(verb: string, { by, reason }: Partial<Intervention> = {}): string {
  return `${verb}${by ? ` by ${by}` : ''}${reason ? `: ${reason}` : ''}`;
}
