import type { Budget, Pod } from '../clients/kubernetes';
import { planSurges, type SurgeStep } from '../pod-surge/steps';
import { SECOND } from '../runtime/duration';
import { earliest } from '../runtime/lists';
import { type EvictionRecord, type DrainFacts, type DrainRules, lastMomentOf } from './drain-facts';
import { isHeldAtZero, verdictOn } from './eviction';
import { keptUntil } from './last-ready';
import type { Obstacle } from './obstacles';
import { firstTierOf, isAwaited, isSpared } from './pods';
import { givenUpAt, isPinned, remainingPods, unaffordable } from './remaining';
import { type UnreadyPod, unreadyInTheWay } from './unready';

/** A kubelet ends every pod by cutting its grace period to nothing, so each is overdue for a moment. */
const KUBELET_SLACK_MS = 5 * SECOND;

/** An eviction that is refused, or bound to be, is sent at least this often: a webhook may act on it. */
const SLOWEST_RETRY_MS = 30 * SECOND;
const FIRST_RETRY_MS = { failed: 250, denied: 5 * SECOND };

/** After this many of a controller's pods have come to the cordoned node and been evicted, the next go slowly. */
const MOST_LATECOMERS = 3;

export interface Pass {
  /**
   * `hopeless`: the budget has no room, and the eviction is sent only for a webhook to see.
   * `orDelete`: if it is the budget that refuses, and the pod is still not Ready, the pod is deleted.
   */
  evict: { pod: Pod; budget?: Budget; charged?: boolean; hopeless?: boolean; orDelete?: boolean }[];
  delete: { pod: Pod; graceSeconds: number }[];
  /** The next step for each pod that is being surged, by UID. */
  surge: Map<string, SurgeStep>;
  /** One for each pod that the drain is waiting for now. None means that the node is empty. */
  obstacles: Obstacle[];
  /** When the outcome changes with no change in the cluster. */
  reviewAt?: number;
}

/** Decides one pass of a drain: what to evict and delete now, and what holds up the rest. */
export function planPass(rules: DrainRules, facts: DrainFacts): Pass {
  const { policy, deleteBy } = rules;
  const { now } = facts;
  const pods = remainingPods(rules, facts);
  const overdue = pods.filter((pod) => now >= (deletionDueAt(pod, rules, facts) ?? Infinity));
  const awaited = pods.filter((pod) => isAwaited(pod, policy, now));
  const due = awaited.length > 0 ? [] : firstTierOf(pods);
  const pass: Pass = {
    evict: [],
    surge: planSurges(pods, due, rules, facts),
    // Never 0: that removes the object at once, and could let two copies of a StatefulSet's pod run.
    delete: overdue.map((pod) => ({ pod, graceSeconds: Math.max(1, Math.floor(((deleteBy ?? now) - now) / SECOND)) })),
    obstacles: pods.length === 0 ? unaffordable(rules, facts) : [],
  };
  const times = [
    ...pods.flatMap((pod) => [givenUpAt(pod, facts), deletionDueAt(pod, rules, facts), pod.protectedUntil]),
    ...pass.obstacles.map(({ pod }) => lastMomentOf(pod, rules)),
    ...[...pass.surge.values()].map((step) => (step.is === 'wait' ? step.until : undefined)),
  ];

  for (const pod of awaited.length > 0 ? awaited : due) {
    const surge = pass.surge.get(pod.uid);
    const last = facts.memory.attempts.get(pod.uid);
    const volumes = wouldDestroyData(rules) ? facts.localVolumesOf(pod) : [];
    if (pod.deletion || last?.result === 'deleted' || isJustEvicted(last, now) || overdue.includes(pod)) {
      const stuckAt = (pod.deletion?.dueAt ?? Infinity) + KUBELET_SLACK_MS;
      times.push(pod.deletion ? stuckAt : last && last.at + SLOWEST_RETRY_MS);
      pass.obstacles.push({ kind: now >= stuckAt ? 'stuck' : 'stopping', pod });
    } else if (awaited.length > 0) {
      pass.obstacles.push({ kind: 'awaited', pod });
    } else if (isSpared(pod, policy, now)) {
      pass.obstacles.push({ kind: 'protected', pod });
    } else if (volumes.length > 0) {
      pass.obstacles.push({ kind: 'local-volume', pod, volumes });
    } else if (isPinned(pod, rules)) {
      pass.obstacles.push({ kind: 'pinned', pod });
    } else if (surge?.is === 'wait') {
      pass.obstacles.push({ kind: 'surge', pod, wait: surge.wait });
    } else {
      times.push(planEviction(pod, rules, facts, pass));
    }
  }
  for (const each of unreadyInTheWay(pass.obstacles, rules, facts)) times.push(planRemoval(each, facts, pass));
  return { ...pass, reviewAt: earliest(times.filter((time = 0) => time > now && time < Infinity)) };
}

/** Whether the machine's disks would go with it, and nobody has agreed to that. */
export function wouldDestroyData({ policy, imposed, keepsMachine }: DrainRules): boolean {
  return !policy.acceptDataLoss && !imposed && !keepsMachine;
}

/** A webhook can let an eviction succeed and yet keep the pod, so one that does not begin to stop is evicted again. */
const isJustEvicted = (last: EvictionRecord | undefined, now: number) =>
  last?.result === 'evicted' && now < last.at + SLOWEST_RETRY_MS;

function deletionDueAt(pod: Pod, rules: DrainRules, { now, memory }: DrainFacts): number | undefined {
  const last = memory.attempts.get(pod.uid);
  if (rules.deleteBy === undefined || last?.result === 'deleted') return undefined;
  if (pod.deletion) return pod.deletion.dueAt > rules.deleteBy + SECOND ? 0 : undefined;
  return isJustEvicted(last, now) ? undefined : lastMomentOf(pod, rules);
}

/** Adds the pod to the pass, as an obstacle and perhaps to be evicted. Returns when to try it again, at the latest. */
function planEviction(pod: Pod, rules: DrainRules, facts: DrainFacts, pass: Pass): number | undefined {
  const { now, memory } = facts;
  const verdict = verdictOn(pod, facts.budgets);
  const block = (obstacle: Obstacle, until?: number) => (pass.obstacles.push(obstacle), until);
  if (verdict.is === 'overlap') return block({ kind: 'budgets', pod, budgets: verdict.budgets });

  const { budget } = verdict;
  const last = memory.attempts.get(pod.uid);
  const refusal: Obstacle | undefined =
    last?.result === 'refused' ? { kind: 'refused', pod, reason: last.reason } : undefined;
  if (refusal && last && now < retryAt(last)) return block(refusal, retryAt(last));
  const calmAt = endOfLatecomersPause(pod, facts);
  if (now < calmAt) return block({ kind: 'returning', pod }, calmAt);

  const wasOverBudget = last?.result === 'over-budget' && last.budgetVersion === budget?.version;
  if (budget && (wasOverBudget || (verdict.is === 'charged' && takenFrom(budget, facts, pass) >= verdict.room))) {
    const askAt = last ? retryAt(last) : isHeldAtZero(budget) ? 0 : lastProgressOf(pod, facts) + SLOWEST_RETRY_MS;
    if (now >= askAt) pass.evict.push({ pod, budget, hopeless: true });
    return block(refusal ?? { kind: 'budget', pod, budget }, askAt);
  }
  const until = budget ? undefined : keptUntil(pod, rules, facts);
  if (until !== undefined) return block({ kind: 'last-ready', pod }, until);
  pass.evict.push({ pod, budget, charged: verdict.is === 'charged' });
  return block(refusal ?? { kind: 'stopping', pod });
}

/** Adds an unready pod to the pass if its time has come, and otherwise returns that time. */
function planRemoval({ pod, budget, from }: UnreadyPod, { now, memory }: DrainFacts, pass: Pass): number | undefined {
  const last = memory.attempts.get(pod.uid);
  const pause = last?.result === 'over-budget' ? SECOND : SLOWEST_RETRY_MS;
  const dueAt = Math.max(from, !last ? 0 : last.result === 'refused' ? retryAt(last) : last.at + pause);
  if (now < dueAt) return dueAt;
  pass.evict = [
    ...pass.evict.filter((each) => each.pod.uid !== pod.uid),
    { pod, budget, hopeless: true, orDelete: true },
  ];
  return undefined;
}

function retryAt(last: EvictionRecord): number {
  const first = last.result === 'refused' && !last.denied ? FIRST_RETRY_MS.failed : FIRST_RETRY_MS.denied;
  const delay = first * 2 ** (last.failures ?? 0);
  // Slow retries share a tick, since each pass that sends any costs a call to Temporal.
  return delay < SLOWEST_RETRY_MS ? last.at + delay : (Math.round(last.at / SLOWEST_RETRY_MS) + 1) * SLOWEST_RETRY_MS;
}

/** Evictions made against this version of the budget are not in its count yet. */
function takenFrom(budget: Budget, { now, memory }: DrainFacts, pass: Pass): number {
  const made = [...memory.attempts.values()].filter(
    (a) => a.charged && isJustEvicted(a, now) && a.budgetVersion === budget.version,
  );
  return made.length + pass.evict.filter((each) => each.budget === budget && each.charged).length;
}

function evictionsLike({ owner }: Pod, { memory }: DrainFacts): [uid: string, attempt: EvictionRecord][] {
  return [...memory.attempts].filter(([, each]) => owner && each.owner === owner.uid && each.result === 'evicted');
}

function lastProgressOf(pod: Pod, facts: DrainFacts): number {
  return Math.max(facts.memory.startedAt, ...evictionsLike(pod, facts).map(([, { at }]) => at));
}

/** A webhook or a scheduler of their own can bring pods back in ways that their spec does not show. */
function endOfLatecomersPause(pod: Pod, facts: DrainFacts): number {
  const { firstSeen } = facts.memory;
  if (firstSeen.has(pod.uid)) return 0;
  const latecomers = evictionsLike(pod, facts).filter(([uid]) => !firstSeen.has(uid));
  return latecomers.length < MOST_LATECOMERS ? 0 : lastProgressOf(pod, facts) + 10 * SLOWEST_RETRY_MS;
}
