import type { Budget, Pod } from './cluster';
import { SECOND } from './duration';
import { earliest } from './lists';
import type { Obstacle } from './obstacles';
import { budgetsOver, canReturn, isAwaited, isMovable, isSpared, tierOf } from './pods';
import type { DrainPolicy } from './request';

/** A kubelet ends every pod by cutting its grace period to nothing, so each is overdue for a moment. */
const KUBELET_SLACK_MS = 5 * SECOND;

/** A refused eviction is tried again when its budget changes, and after this long in case a change was missed. */
const BUDGET_RETRY_MS = 30 * SECOND;

export interface DrainRules {
  policy: DrainPolicy;
  /** Pods are deleted so that they are gone by then. */
  deleteBy?: number;
  /**
   * UIDs of the pods that tolerate the cordon and were there before it. Any other such pod is a successor that has
   * come back, and is left: evicting it would never end.
   */
  tolerant: string[];
}

export interface DrainScene {
  now: number;
  pods: Pod[];
  budgets: Budget[];
  unreachable: boolean;
  limits: { stuckPodMs: number; unreachableMs: number };
  /** What this drain last did to each pod, by UID. */
  attempts: ReadonlyMap<string, Attempt>;
}

export type Attempt = { at: number; budgetVersion?: string } & (
  | { result: 'evicted' | 'deleted' }
  | { result: 'over-budget' }
  | { result: 'refused'; reason: string; failures: number }
);

export interface Pass {
  evict: { pod: Pod; budget?: Budget }[];
  delete: { pod: Pod; graceSeconds: number }[];
  /** One for each pod that the drain is waiting for now. None means that the node is empty. */
  obstacles: Obstacle[];
  /** When the outcome changes with no change in the cluster. */
  reviewAt?: number;
}

/** The pods that the node cannot go without: all that must leave, less those awaited for long enough. */
export function remainingPods(rules: DrainRules, scene: Omit<DrainScene, 'budgets' | 'attempts'>): Pod[] {
  return podsToMove(rules, scene.pods).filter((pod) => scene.now < (givenUpAt(pod, scene) ?? Infinity));
}

export function podsToMove({ policy, tolerant }: DrainRules, pods: Pod[]): Pod[] {
  return pods.filter((pod) => isMovable(pod, policy) && (!canReturn(pod) || tolerant.includes(pod.uid)));
}

function givenUpAt({ deletion }: Pod, { unreachable, limits }: Pick<DrainScene, 'unreachable' | 'limits'>) {
  if (!deletion) return undefined;
  return Math.min(
    deletion.dueAt + limits.stuckPodMs,
    unreachable ? deletion.requestedAt + limits.unreachableMs : Infinity,
  );
}

/** Decides one pass of a drain: what to evict and delete now, and what holds up the rest. */
export function planPass(rules: DrainRules, scene: DrainScene): Pass {
  const { policy, deleteBy } = rules;
  const { now } = scene;
  const pods = remainingPods(rules, scene);
  const overdue = pods.filter((pod) => now >= (deletionDueAt(pod, deleteBy, scene) ?? Infinity));
  const awaited = pods.filter((pod) => isAwaited(pod, policy, now));
  const tier = Math.min(...pods.map(tierOf));
  const pass: Pass = {
    evict: [],
    // Never 0: that removes the object at once, and could let two copies of a StatefulSet's pod run.
    delete: overdue.map((pod) => ({ pod, graceSeconds: Math.max(1, Math.floor(((deleteBy ?? now) - now) / SECOND)) })),
    obstacles: [],
  };
  const times = pods.flatMap((pod) => [givenUpAt(pod, scene), deletionDueAt(pod, deleteBy, scene), pod.protectedUntil]);

  for (const pod of awaited.length > 0 ? awaited : pods.filter((each) => tierOf(each) === tier)) {
    const result = scene.attempts.get(pod.uid)?.result;
    if (pod.deletion || result === 'evicted' || result === 'deleted' || overdue.includes(pod)) {
      const stuckAt = (pod.deletion?.dueAt ?? Infinity) + KUBELET_SLACK_MS;
      times.push(stuckAt);
      pass.obstacles.push({ kind: now >= stuckAt ? 'stuck' : 'stopping', pod });
    } else if (awaited.length > 0) {
      pass.obstacles.push({ kind: 'awaited', pod });
    } else if (isSpared(pod, policy, now)) {
      pass.obstacles.push({ kind: 'protected', pod });
    } else {
      times.push(planEviction(pod, scene, pass));
    }
  }
  return { ...pass, reviewAt: earliest(times.filter((time = 0) => time > now && time < Infinity)) };
}

/** The last moment at which the pod's own grace period fits before the deadline. */
function deletionDueAt(pod: Pod, deleteBy: number | undefined, { attempts }: DrainScene): number | undefined {
  const attempt = attempts.get(pod.uid);
  if (deleteBy === undefined || attempt?.result === 'deleted') return undefined;
  if (pod.deletion) return pod.deletion.dueAt > deleteBy + SECOND ? 0 : undefined;
  return attempt?.result === 'evicted' ? undefined : deleteBy - Math.max(SECOND, pod.graceMs);
}

/** Adds the pod to the pass, to be evicted or as an obstacle. Returns when to try it again, at the latest. */
function planEviction(pod: Pod, { now, budgets, attempts }: DrainScene, pass: Pass): number | undefined {
  // The API server does not check budgets for a pod that has not started.
  const over = pod.phase === 'Pending' ? [] : budgetsOver(pod, budgets);
  const [budget] = over;
  const last = attempts.get(pod.uid);
  const block = (obstacle: Obstacle, until?: number) => (pass.obstacles.push(obstacle), until);

  if (over.length > 1) return block({ kind: 'budgets', pod, budgets: over });
  if (last?.result === 'refused') {
    const retryAt = last.at + Math.min(BUDGET_RETRY_MS, 250 * 2 ** last.failures);
    if (now < retryAt) return block({ kind: 'refused', pod, reason: last.reason }, retryAt);
  }
  if (budget) {
    const retryAt =
      last?.result === 'over-budget' && last.budgetVersion === budget.version ? last.at + BUDGET_RETRY_MS : 0;
    // Evictions made against this version of the budget are not in its count yet. An unready pod may need none of it.
    const spent = [...attempts.values()].filter((a) => a.result === 'evicted' && a.budgetVersion === budget.version);
    const planned = pass.evict.filter((each) => each.budget === budget && each.pod.ready);
    const fits = !pod.ready || spent.length + planned.length < budget.allowed;
    if (!fits || now < retryAt) return block({ kind: 'budget', pod, budget }, retryAt);
  }
  pass.evict.push({ pod, budget });
  return block({ kind: 'stopping', pod });
}
