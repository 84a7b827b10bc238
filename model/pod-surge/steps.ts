import { type Deployment, nameOf, type Pod } from '../clients/kubernetes';
import { type DrainFacts, type DrainRules, lastMomentOf } from '../retirement/drain-facts';
import { isFinished, isServing, isTroubled, unhealthyAmong } from '../retirement/pods';
import { SECOND } from '../runtime/duration';
import { earliest } from '../runtime/lists';
import type { SurgeWait } from '../status/wait-reasons';
import { eligibilityOf } from './eligibility';
import type { SurgeFacts } from './facts';
import { HASH_LABEL, type Owner, type Release } from './mark';

// Drains on different workers share no lock. Each ranks a Deployment's marked pods by their resource versions, and makes
// every write conditional on the version that it ranked. A pod that changes loses its rank, but then that write fails.

/** An eviction gets this long, before the pod would be deleted for a deadline. */
export const EVICTION_MARGIN_MS = 5 * SECOND;
/** Of a Deployment with more unavailable pods than this, the others are awaited as if they were successors. */
const MOST_UNAVAILABLE = 50;

export type SurgeChange = { pod: Pod } & (
  { is: 'queue'; deployment: Owner; replicaSet: Owner } | { is: 'release'; release: Release } | { is: 'undo' }
);

export type SurgeStep =
  /** The pod stays for now. */
  | { is: 'wait'; wait: SurgeWait; change?: SurgeChange; until?: number }
  /** The pod is evicted, but only if it has not changed since. */
  | { is: 'evict' }
  /** A deadline leaves no more time. */
  | { is: 'cut-short' };

/** When a deadline ends the wait for a pod's successor. */
export function cutOffOf(pod: Pod, { deadline, deleteBy, ...rules }: DrainRules): number {
  const end = earliest([deadline, deleteBy]);
  if (end === undefined) return rules.imposed ? 0 : Infinity;
  return lastMomentOf(pod, { ...rules, deleteBy: end }) - EVICTION_MARGIN_MS;
}

/**
 * What becomes of each pod for its surge, by UID. Pods that have no entry drain as usual. Only those that are `due` to
 * leave begin one, unless a deadline leaves the later tiers no time to wait.
 */
export function planSurges(pods: Pod[], due: Pod[], rules: DrainRules, facts: DrainFacts): Map<string, SurgeStep> {
  const { surge } = facts;
  const steps = new Map<string, SurgeStep>();
  if (!surge) return steps;
  for (const pod of pods.filter(({ deletion }) => !deletion)) {
    const cutOff = cutOffOf(pod, rules);
    if (!pod.surge && !due.includes(pod) && (cutOff === Infinity || due.length === 0)) continue;
    const step = stepOf(pod, rules, facts, surge);
    if (step?.is === 'wait') steps.set(pod.uid, withinLimits(pod, step, cutOff, facts));
    else if (step) steps.set(pod.uid, step);
  }
  return steps;
}

export const changesOf = (steps: Map<string, SurgeStep>): SurgeChange[] =>
  [...steps.values()].flatMap((step) => (step.is === 'wait' && step.change) || []);

/** Holds a wait to the deadline, and a change to what became of the last. */
function withinLimits(pod: Pod, step: SurgeStep & { is: 'wait' }, cutOff: number, facts: DrainFacts): SurgeStep {
  if (facts.now >= cutOff) return { is: 'cut-short' };
  const last = facts.memory.surges?.get(pod.uid);
  const until = earliest([step.until, cutOff]);
  if (!step.change || !last || last.version !== pod.version) return { ...step, until };
  if (!last.failure) return { is: 'wait', wait: step.wait, until };
  const { message, retryAt } = last.failure;
  const change = facts.now >= retryAt ? step.change : undefined;
  return { is: 'wait', wait: { kind: 'surge-refused', message }, change, until: earliest([retryAt, cutOff]) };
}

function stepOf(pod: Pod, rules: DrainRules, facts: DrainFacts, surge: SurgeFacts): SurgeStep | undefined {
  const eligibility = eligibilityOf(pod, facts, surge);
  if (eligibility.is !== 'fit') {
    if (pod.surge) return { is: 'wait', wait: { kind: 'surge-undoing' }, change: { is: 'undo', pod } };
    if (eligibility.is !== 'denied' || rules.imposed || !pod.ready) return undefined;
    return { is: 'wait', wait: { kind: 'surge-denied', message: eligibility.message } };
  }
  const { deployment, replicaSet } = eligibility;
  const marked = surge.markedOf(deployment.uid).filter((each) => !each.deletion && !isFinished(each));
  // Should it have become Ready just now, another drain may be counting on it as a successor.
  if (!pod.ready) return marked.length > 0 ? { is: 'evict' } : undefined;
  const workload = { deployment, marked, surge, facts };
  const starting = { kind: 'surge-starting', deployment: nameOf(deployment) } as const;
  if (!pod.surge) {
    const { name, uid } = deployment;
    return { is: 'wait', wait: starting, change: { is: 'queue', pod, deployment: { name, uid }, replicaSet } };
  }
  // The pod was read from the API server, and the others' ranks are not known until the informer has caught up.
  if (!marked.some(({ uid }) => uid === pod.uid)) return { is: 'wait', wait: starting };
  return pod.surge.released ? awaitSuccessor(pod, pod.surge.released, workload) : awaitTurn(pod, workload);
}

interface Workload {
  deployment: Deployment;
  marked: Pod[];
  surge: SurgeFacts;
  facts: DrainFacts;
}

/** Versions of one kind of object are whole numbers that only grow. */
const isOlder = (a: Pod, b: Pod) => BigInt(a.version ?? 0) < BigInt(b.version ?? 0);

function awaitTurn(pod: Pod, workload: Workload): SurgeStep {
  const { deployment, marked } = workload;
  const { maxSurge, replicas } = deployment;
  const released = marked.filter((each) => each.surge?.released);
  const queued = marked.filter((each) => !each.surge?.released && isOlder(each, pod));
  const ahead = [...released, ...queued].filter(({ uid }) => uid !== pod.uid);
  const [first] = ahead;
  if (first && ahead.length >= maxSurge) {
    const elsewhere = ahead.every(({ nodeName }) => nodeName !== pod.nodeName) ? nameOf(first) : undefined;
    return { is: 'wait', wait: { kind: 'surge-queued', deployment: nameOf(deployment), maxSurge, elsewhere } };
  }
  // Once any pod is released, an unavailable one may be its successor.
  const unavailable =
    released[0]?.surge?.released?.unavailable ??
    ownPodsOf(workload)
      .filter(({ ready }) => !ready)
      .slice(0, MOST_UNAVAILABLE)
      .map(({ name }) => name);
  const release = { hash: pod.labels[HASH_LABEL] ?? '', replicas, unavailable };
  const wait = { kind: 'surge-starting', deployment: nameOf(deployment) } as const;
  return { is: 'wait', wait, change: { is: 'release', pod, release } };
}

/**
 * Successors are not told apart: a released pod may go when the Deployment lacks no more pods than there are released
 * ones left to stand in for them. Pods of a rollout that has begun since count too.
 */
function awaitSuccessor(pod: Pod, release: Release, workload: Workload): SurgeStep {
  const { deployment, marked, surge, facts } = workload;
  const own = ownPodsOf(workload);
  const awaited = own.filter(
    (each) => facts.now < availableAt(each, deployment) && !release.unavailable.includes(each.name),
  );
  const lacking = Math.min(release.replicas, deployment.replicas) - (own.length - awaited.length);
  const standIns = marked.filter(
    (each) => each.uid !== pod.uid && each.surge?.released && isServing(each) && isOlder(pod, each),
  );
  if (lacking <= standIns.length) return { is: 'evict' };

  const until = earliest(awaited.map((each) => availableAt(each, deployment)));
  const wait: SurgeWait = {
    kind: 'surge-starting',
    deployment: nameOf(deployment),
    unhealthy: unhealthyAmong(awaited),
    stuck: awaited.some(isTroubled) || undefined,
    notCreated: surge.replicaSetsOf(deployment.uid).find(({ replicas, failure }) => replicas > 0 && failure)?.failure,
    minReadyMs: awaited.some(isServing) ? deployment.minReadyMs : undefined,
  };
  return { is: 'wait', wait, until };
}

function ownPodsOf({ deployment, surge, facts }: Workload): Pod[] {
  return surge
    .replicaSetsOf(deployment.uid)
    .flatMap(({ uid }) => facts.podsOf(uid))
    .filter((pod) => !pod.deletion && !isFinished(pod));
}

/** Kubernetes rounds the time of a condition down to the second. */
function availableAt({ ready, readySince = 0 }: Pod, { minReadyMs }: Deployment): number {
  if (!ready) return Infinity;
  return minReadyMs > 0 ? readySince + SECOND + minReadyMs : 0;
}
