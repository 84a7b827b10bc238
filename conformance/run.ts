import { randomBytes } from 'node:crypto';
import { reasonOf, truncate } from '../model/runtime/text';
import { SWITCHES } from '../sandbox/aws/switches';
import { type Assumption, NotTried } from './assumption';
import { BALANCERS } from './balancers';
import { GROUPS } from './groups';
import { LAUNCHING } from './launching';
import { type Account, Scratch } from './scratch';
import { TERMINATING } from './terminating';

/** Those that AWS's documentation leaves open come first. */
export const ASSUMPTIONS = [...LAUNCHING, ...TERMINATING, ...GROUPS, ...BALANCERS].sort(
  (a, b) => Number(b.name in SWITCHES) - Number(a.name in SWITCHES),
);

export interface Result {
  name: string;
  assumed: readonly string[];
  seen: string;
  verdict: 'holds' | 'differs' | 'failed' | 'not tried';
  /** What could not be removed. */
  left: string[];
}

/** Tries one assumption, and removes what that has created, however it ends. */
export async function tryAssumption(account: Account, assumption: Assumption, signal: AbortSignal): Promise<Result> {
  const { name, assumed, trial } = assumption;
  const scratch = new Scratch(account, `noderoll-conformance-${randomBytes(4).toString('hex')}`, signal);
  const outcome = await trial(scratch).then(
    (seen) => ({ seen, verdict: assumed.includes(seen) ? 'holds' : 'differs' }) as const,
    (error: unknown) =>
      signal.aborted
        ? ({ seen: 'interrupted', verdict: 'not tried' } as const)
        : ({ seen: reasonOf(error), verdict: error instanceof NotTried ? 'not tried' : 'failed' } as const),
  );
  return { name, assumed, ...outcome, left: await scratch.remove() };
}

export function renderTable(results: Result[]): string {
  const rows = [
    ['ASSUMPTION', 'VERDICT', 'ASSUMED', 'SEEN'],
    ...results.map(({ name, verdict, assumed, seen }) => [
      name,
      verdict,
      assumed.join(' or '),
      truncate(seen.replace(/\s+/g, ' '), 200),
    ]),
  ];
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widthOf(column)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
