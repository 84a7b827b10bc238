import type { GateStatus, HealthGate, Reading } from './health';

const MOST_READINGS = 50;
/** For all of a cycle's gates, whose status has to fit in a payload. */
const MOST_READINGS_IN_ALL = 300;

/** What a source's answer comes to, before the gate has had its say on no data. */
export type Outcome = Pick<Reading, 'detail' | 'value'> & { verdict: Reading['verdict'] | 'no-data' };

export const cannotTell = (detail: string): Outcome => ({ verdict: 'cannot-tell', detail });

const NO_DATA = { Pass: 'pass', Fail: 'fail' } as const;

export function readingOf({ noData }: HealthGate, { verdict, ...outcome }: Outcome, at: string): Reading {
  return { at, ...outcome, verdict: verdict !== 'no-data' ? verdict : noData ? NO_DATA[noData] : 'cannot-tell' };
}

export function unread({ name, kind, failAfter }: HealthGate): GateStatus {
  return { name, kind, failAfter, readings: [], badInARow: 0 };
}

/** A reading that cannot tell neither adds to a run of bad ones nor ends it. */
export function withReading(gate: GateStatus, reading: Reading, gateCount = 1): GateStatus {
  const { verdict, checkpoint, at } = reading;
  const isChange = verdict !== gate.latest?.verdict;
  const readings = isChange || checkpoint ? [...gate.readings, reading] : [...gate.readings];
  const kept = Math.min(MOST_READINGS, Math.floor(MOST_READINGS_IN_ALL / gateCount));
  readings.splice(1, Math.max(0, readings.length - kept));
  const badInARow = verdict === 'fail' ? gate.badInARow + 1 : verdict === 'cannot-tell' ? gate.badInARow : 0;
  return { ...gate, latest: reading, since: isChange ? at : gate.since, readings, badInARow };
}

/** Whether its latest reading keeps the cycle from going on. */
export function isHolding({ latest, override }: Pick<GateStatus, 'latest' | 'override'>): boolean {
  return !override && (latest?.verdict === 'fail' || latest?.verdict === 'cannot-tell');
}

export function hasFailed({ latest, override, badInARow, failAfter }: GateStatus): boolean {
  return !override && latest?.verdict === 'fail' && badInARow >= failAfter;
}

/** The verdict that would be no news. There is none while bad readings are being counted. */
export function expectedOf({ latest, badInARow, failAfter }: GateStatus): Reading['verdict'] | null {
  return !latest || (latest.verdict === 'fail' && badInARow < failAfter) ? null : latest.verdict;
}

const VERDICTS = { pass: 'passes', fail: 'fails', 'cannot-tell': 'cannot tell', 'not-read': 'is not read' } as const;

/** `fails (1 of 3 in a row)`. */
export function describeVerdict({ latest, badInARow, failAfter, override }: GateStatus): string {
  const run = latest?.verdict === 'fail' && badInARow < failAfter ? ` (${badInARow} of ${failAfter} in a row)` : '';
  const verdict = VERDICTS[latest?.verdict ?? 'not-read'];
  return override ? `${verdict} (overridden)` : verdict + run;
}
