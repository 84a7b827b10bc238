import type { Pod } from '../clients/kubernetes';
import { MINUTE } from '../runtime/duration';
import { type DrainFacts, type DrainRules, lastMomentOf } from './drain-facts';
import { canReturn, isFinished, isReplicated, isServing, isTroubled } from './pods';

const LONGEST_WAIT_MS = 2 * MINUTE;

/**
 * Until when to keep a pod that no budget covers, because its workload would have no Ready pod without it and another
 * is on its way. Of a workload's pods on the node it is the first by name: a StatefulSet starts its others after that.
 */
export function keptUntil(pod: Pod, rules: DrainRules, facts: DrainFacts): number | undefined {
  if (!pod.owner || !isReplicated(pod) || !isServing(pod) || canReturn(pod)) return undefined;
  if (rules.imposed && rules.deleteBy === undefined) return undefined;
  const { attempts, keptSince } = facts.memory;
  const others = facts.podsOf(pod.owner.uid).filter((other) => other.uid !== pod.uid && !isFinished(other));
  const outlasts = (other: Pod) =>
    other.nodeName === pod.nodeName
      ? other.name < pod.name && !attempts.has(other.uid)
      : !facts.leavesFirst(other.nodeName);
  if (others.some((other) => isServing(other) && outlasts(other))) return undefined;

  const since = keptSince.get(pod.owner.uid);
  // A StatefulSet makes a pod only once the last of that name has gone, so for a moment there may be no other.
  const isHopeless = others.length > 0 ? others.every(isTroubled) : since === undefined;
  if (isHopeless) return undefined;
  const from = since ?? facts.now;
  // Half of the time before a deadline is left to the pods that go after this one.
  const until = from + Math.min(LONGEST_WAIT_MS, (lastMomentOf(pod, rules) - from) / 2);
  return facts.now < until ? until : undefined;
}
