import { groupBy, unique } from '../runtime/lists';
import { some } from '../runtime/text';
import type { Finding } from './plan';

const MOST_FINDINGS = 100;

/** A finding without its subject. `what` follows the names of the pods or nodes, and ends with the mend. */
export type Trouble = [severity: Finding['severity'], kind: string, what: string];

/** One finding for each trouble, naming all that have it. */
export function findingsOf(troubles: { name: string; trouble: Trouble }[]): Finding[] {
  return [...groupBy(troubles, ({ trouble }) => trouble.join()).values()].flatMap((same) => {
    if (!same[0]) return [];
    const [severity, kind, what] = same[0].trouble;
    return { severity, kind, message: `${some(unique(same.map(({ name }) => name)), 2)}: ${what}` };
  });
}

/** Blockers first, and no more than a payload holds. */
export function inOrder(findings: Finding[]): Finding[] {
  return findings.toSorted((a, b) => a.severity.localeCompare(b.severity)).slice(0, MOST_FINDINGS);
}
