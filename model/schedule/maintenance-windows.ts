import { CronExpressionParser } from 'cron-parser';
import { HOUR, MINUTE, parseDuration, SECOND } from '../runtime/duration';

// Time zone rules differ between machines, so workflows ask an activity and never call this themselves.

const DAY = 24 * HOUR;
/** Windows that overlap are joined this far ahead. The answer is asked for again when it runs out. */
const MOST_JOINED = 50;

/** cron-parser moves a time that the clocks skip to just after, but only if its search began before they changed. */
const RUN_UP_MS = 3 * HOUR;

const CRON_FORM = /^(.+?) for (\S+)(?: in (\S+))?$/;
const GARDENER_FORM = /^(\d{6}[+-]\d{4})(?: to | ?[-/,] ?| )(\d{6}[+-]\d{4})$/;
const FORMS = 'write "0 22 * * 1-5 for 6h in Europe/Berlin", or "220000+0100 to 020000+0100"';

interface MaintenanceWindow {
  lengthMs: number;
  /** Returns what gives each opening that is later than `time`, in turn. */
  openingsAfter(time: number): () => number;
}

export interface Opening {
  open: boolean;
  /** Until when that holds, at least. */
  until: number;
}

/** What is wrong with the text of a window, if anything. */
export function windowFault(text: string): string | undefined {
  try {
    parseWindow(text).openingsAfter(0)();
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** Whether any of the windows is open. Each includes its start and not its end. */
export function openingAt(texts: readonly string[], now: number): Opening {
  const windows = texts.map(parseWindow);
  const closesAt = Math.max(...windows.map((window) => endOfRun(window, now)));
  if (closesAt > now) return { open: true, until: closesAt };
  return { open: false, until: Math.min(...windows.map((window) => window.openingsAfter(now)())) };
}

/** When the window next stands closed; `now` if it does already. */
function endOfRun(window: MaintenanceWindow, now: number): number {
  let end = now;
  const next = window.openingsAfter(now - window.lengthMs);
  for (let start = next(), joined = 0; start <= end && joined < MOST_JOINED; start = next(), joined++) {
    end = start + window.lengthMs;
  }
  return end;
}

function parseWindow(text: string): MaintenanceWindow {
  const tidy = text.trim().replace(/\s+/g, ' ');
  const [, begin, end] = GARDENER_FORM.exec(tidy) ?? [];
  if (begin && end) return dailyWindow(timeOfDay(begin), timeOfDay(end));
  const [, cron, length, zone = 'UTC'] = CRON_FORM.exec(tidy) ?? [];
  if (cron && length) return cronWindow(cron, length, zone);
  throw new Error(`is not a maintenance window; ${FORMS}`);
}

/** The length is time that passes, so a window is as long as ever on a night when the clocks change. */
function cronWindow(cron: string, length: string, tz: string): MaintenanceWindow {
  const lengthMs = parseDuration(length) ?? 0;
  if (lengthMs < MINUTE || lengthMs > 31 * DAY) throw new Error('must last from 1m to 744h, as in "for 6h"');
  if (!cron.startsWith('@') && cron.split(' ').length !== 5) {
    throw new Error('needs five cron fields: minute, hour, day of the month, month and day of the week');
  }
  try {
    new Intl.DateTimeFormat('en', { timeZone: tz });
  } catch (cause) {
    throw new Error('has an unknown time zone; use a name such as Europe/Berlin or UTC', { cause });
  }
  const openingsAfter = (time: number) => {
    const options = { tz, currentDate: new Date(time - RUN_UP_MS), hashSeed: cron };
    const times = blamingCron(() => CronExpressionParser.parse(cron, options));
    return () => {
      for (;;) {
        const start = blamingCron(() => times.next().getTime());
        if (start > time) return start;
      }
    };
  };
  return { lengthMs, openingsAfter };
}

function blamingCron<T>(work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new Error(`has a cron expression that is wrong or never matches: ${(cause as Error).message}`, { cause });
  }
}

const withinDay = (ms: number) => ((ms % DAY) + DAY) % DAY;

function dailyWindow(begin: number, end: number): MaintenanceWindow {
  if (begin === end) throw new Error('ends when it begins; give two different times');
  const openingsAfter = (time: number) => {
    let start = time - withinDay(time - begin);
    return () => (start += DAY);
  };
  return { lengthMs: withinDay(end - begin), openingsAfter };
}

/** Gardener's `HHMMSS+ZZZZ`, as time since midnight in UTC. */
function timeOfDay(text: string): number {
  const [hours = 0, minutes = 0, seconds = 0, zoneHours = 0, zoneMinutes = 0] = (text.match(/\d\d/g) ?? []).map(Number);
  if (hours > 23 || minutes > 59 || seconds > 59 || zoneHours > 14 || zoneMinutes > 59) {
    throw new Error(`has ${text}, which is not a time of day; write HHMMSS+ZZZZ, as in 220000+0100`);
  }
  const offset = (zoneHours * HOUR + zoneMinutes * MINUTE) * (text.includes('-') ? -1 : 1);
  return withinDay(hours * HOUR + minutes * MINUTE + seconds * SECOND - offset);
}
