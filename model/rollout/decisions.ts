import type { GateStatus } from '../gates/health';
import { hasFailed, isHolding, unread, withReading } from '../gates/readings';
import { count, some } from '../runtime/text';
import { hasEnded } from '../status/status';
import { changesOf, manifestFor } from './rollout';
import {
  clustersOf,
  type ClusterState,
  currentStage,
  cycleOf,
  type CycleOrder,
  isSettled,
  type RolloutState,
  type StageState,
} from './state';
import type { ClusterSighting, ClusterWatch, CycleSighting } from './watch';

// How a rollout's state moves on. Nothing here has an effect outside that state.

/** A cluster that is being skipped holds nothing back. */
const remaining = (state: RolloutState) => clustersOf(state).filter((each) => !isSettled(each) && !each.skip);

export const isFixed = (state: RolloutState) => remaining(state).every(({ launches }) => launches);

/** The first cluster that has failed, or launches something else than at the start. */
export const heldBy = (state: RolloutState) =>
  remaining(state).find(({ step, changed }) => step.is === 'failed' || changed);

/** Whether a stage or a cycle may begin, and a stage end. */
export const mayGoOn = (state: RolloutState) => !state.pause && !state.abort && !heldBy(state) && isFixed(state);

export const awaitsApproval = ({ approve, approval, reachedAt }: StageState) =>
  approve && !approval && reachedAt !== undefined;

const isInReach = ({ unansweredSince, unreadable }: ClusterState) => unansweredSince === undefined && !unreadable;

/** A cluster that has gone down holds up no other, unless its last reading was bad. */
function hasHoldingGate(cluster: ClusterState): boolean {
  const { step, gates = [], skip } = cluster;
  const holds = (gate: GateStatus) => isHolding(gate) && (isInReach(cluster) || gate.latest?.verdict === 'fail');
  return step.is === 'soaking' && !skip && gates.some(holds);
}

const mayStart = (state: RolloutState, cluster: ClusterState) =>
  mayGoOn(state) && isInReach(cluster) && !clustersOf(state).some(hasHoldingGate);

/** Does whatever is due: gives clusters their places, begins and ends stages, and ends the rollout. */
export function advance(state: RolloutState, now: number): void {
  for (const cluster of clustersOf(state)) {
    if (cluster.step.is === 'starting' && !mayStart(state, cluster)) cluster.step = { is: 'waiting' };
    // Its cycle has been sent the abort, and heals when a worker is back.
    const isLeftToHeal = cycleOf(cluster)?.told === 'abort' && cluster.unansweredSince !== undefined;
    if (cluster.skip && (!cycleOf(cluster) || isLeftToHeal)) cluster.step = { is: 'skipped' };
  }
  advanceStages(state, now);
  if (state.abort ? !clustersOf(state).some(cycleOf) : !currentStage(state)) state.endedAt ??= now;
}

function advanceStages(state: RolloutState, now: number): void {
  for (let stage = currentStage(state); stage && mayGoOn(state); stage = currentStage(state)) {
    stage.reachedAt ??= now;
    if (awaitsApproval(stage) && !stage.clusters.every(isSettled)) return;
    stage.beganAt ??= now;
    fillPlaces(state, stage);
    if (!stage.clusters.every((cluster) => isSettled(cluster) || hasSoaked(stage, cluster))) return;
    stage.endedAt = now;
    for (const cluster of stage.clusters) {
      if (cluster.step.is === 'soaking') cluster.step = { is: 'done' };
      cluster.baseline = undefined;
    }
  }
}

/** A cluster that cannot be reached takes no place, so the others go first. */
function fillPlaces(state: RolloutState, { clusters, concurrency }: StageState): void {
  const busy = clusters.filter(({ step }) => step.is === 'starting' || step.is === 'cycling');
  const ready = clusters.filter((cluster) => cluster.step.is === 'waiting' && mayStart(state, cluster));
  for (const cluster of ready.slice(0, concurrency - busy.length)) cluster.step = { is: 'starting' };
}

const isHealthy = (cluster: ClusterState) =>
  isInReach(cluster) && cluster.gates?.every((gate) => gate.latest && !isHolding(gate)) === true;

function hasSoaked({ soakMs }: StageState, cluster: ClusterState): boolean {
  return cluster.step.is === 'soaking' && cluster.step.soakedMs >= soakMs && isHealthy(cluster);
}

/** A stage's soak begins when the last of its cycles has ended. */
export const isSoaking = ({ clusters, endedAt }: StageState) =>
  endedAt === undefined &&
  clusters.some(({ step }) => step.is === 'soaking') &&
  clusters.every(({ step }) => !['waiting', 'starting', 'cycling'].includes(step.is));

/** Whether time counts toward this cluster's soak, as things stand. */
export function soakRuns(state: RolloutState, stage: StageState, cluster: ClusterState): boolean {
  return cluster.step.is === 'soaking' && isSoaking(stage) && mayGoOn(state) && isHealthy(cluster);
}

/**
 * What the cluster's cycle is to do. Trouble in another cluster holds it only if it has selected no node yet, as while it
 * waits for its maintenance window.
 */
export function orderFor(state: RolloutState, cluster: ClusterState): CycleOrder {
  if (state.abort ?? cluster.skip) return 'abort';
  if (state.pause ?? cluster.changed) return 'hold';
  return heldBy(state) && !cycleOf(cluster)?.seen?.progress.total ? 'hold' : 'run';
}

/** What the cluster's worker is to look at. Unset when the rollout has no more to learn of it. */
export function watchOf(state: RolloutState, cluster: ClusterState): ClusterWatch | undefined {
  const { step, launches, cycles, baseline = {} } = cluster;
  const cycle = cycleOf(cluster);
  if (isSettled(cluster) || (state.abort && !cycle)) return undefined;
  if (!launches) return { groups: { of: manifestFor(state.request, cluster, state.name) } };
  const groups = { fixed: launches };
  if (cycle) return { groups, cycle: { id: cycle.id, runId: cycle.runId, startedAt: cycle.startedAt } };
  // The baseline alone needs Kubernetes, so without it a cluster would seem readable again at once.
  if (step.is === 'starting' || (step.is === 'waiting' && cluster.unreadable)) return { groups, takeBaseline: true };
  if (step.is !== 'soaking') return { groups };
  const [from = 0, to = 0] = [cycles[0]?.startedAt, cycles.at(-1)?.endedAt];
  return { groups, soak: { gates: state.gates, from, to, baseline } };
}

export function applySighting(
  state: RolloutState,
  stage: StageState,
  cluster: ClusterState,
  seen: ClusterSighting,
  now: number,
): void {
  const { launches, problem = '', cycle, readings, baseline } = seen;
  cluster.unansweredSince = undefined;
  cluster.unreadable = launches ? undefined : { detail: problem, since: cluster.unreadable?.since ?? now };
  if (launches) {
    const changes = changesOf((cluster.launches ??= launches), launches);
    cluster.changed = changes.length > 0 ? { changes, since: cluster.changed?.since ?? now } : undefined;
  }
  // A later try must not take what the first has broken for the way things were.
  if (baseline && stage.soakMs > 0 && cluster.cycles.length === 0) cluster.baseline = baseline;
  if (cycle) applyCycle(state, stage, cluster, cycle, now);
  if (!readings || cluster.step.is !== 'soaking') return;

  const shares = readings.length * clustersOf(state).length;
  cluster.gates = (cluster.gates ?? state.gates.map(unread)).map((gate, at) =>
    readings[at] ? withReading(gate, readings[at], shares) : gate,
  );
  const failed = cluster.gates.find(hasFailed);
  // Whoever has paused the rollout wants nothing done. The gates decide again when that ends.
  if (!failed || state.pause) return;
  const why = `Gate ${failed.name} failed in the soak: ${failed.latest?.detail ?? ''}`;
  const rollsBack = state.onGateFailure === 'Rollback' || undefined;
  cluster.step = { is: 'failed', in: 'soak', why, at: now, rollsBack };
}

function applyCycle(
  state: RolloutState,
  stage: StageState,
  cluster: ClusterState,
  seen: CycleSighting,
  now: number,
): void {
  const cycle = cycleOf(cluster);
  if (!cycle) return;
  cycle.seen = seen;
  if (!hasEnded(seen.phase)) return;
  cycle.endedAt ??= now;
  const { phase, message = '', strays } = seen;
  const fail = (why: string) => void (cluster.step = { is: 'failed', in: 'cycle', why, at: now });
  if (phase !== 'Successful') return fail(`${cycle.id} ended ${phase}: ${message}`);
  if (strays?.length) {
    const what = `${count(strays.length, 'new instance')} (${some(strays)})`;
    return fail(`${cycle.id} left ${what} that the groups did not launch when the rollout began`);
  }
  // A success counts only once the new instances are known to run what was fixed.
  if (strays) cluster.step = stage.soakMs > 0 ? { is: 'soaking', soakedMs: 0 } : { is: 'done' };
  else if (orderFor(state, cluster) === 'abort') fail(`${cycle.id} succeeded, and its instances were not checked`);
}

/** A soak that has failed is repeated whole. After a rollback there is nothing to soak, so the cluster is cycled again. */
export function retryCluster(cluster: ClusterState): void {
  const { step, gates, rollbackId } = cluster;
  const soaksAgain = step.is === 'failed' && step.in === 'soak' && !rollbackId;
  cluster.step = soaksAgain ? { is: 'soaking', soakedMs: 0 } : { is: 'waiting' };
  cluster.gates = gates?.map((gate) => ({ ...gate, latest: undefined, badInARow: 0 }));
  cluster.rollbackId = undefined;
}
