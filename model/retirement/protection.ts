import { parseDuration } from '../runtime/duration';
import type { Labels } from '../clients/label-selector';

const KARPENTER = 'karpenter.sh/do-not-disrupt';
const CYCLOPS = 'cyclops.atlassian.com/do-not-disrupt';

/** The do-not-disrupt annotation that is set to `true`, if any. */
export function protectionOf(annotations: Labels): string | undefined {
  return [KARPENTER, CYCLOPS].find((key) => annotations[key] === 'true');
}

/** Until when a pod asks to be left alone. Karpenter's annotation may also be a duration from the pod's start. */
export function protectedUntil(annotations: Labels, startedAt: number | undefined): number | undefined {
  if (protectionOf(annotations)) return Infinity;
  const period = parseDuration(annotations[KARPENTER] ?? '') ?? 0;
  if (period <= 0) return undefined;
  return startedAt === undefined ? Infinity : startedAt + period;
}
