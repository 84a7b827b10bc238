import type { GateStatus } from '../gates/health';
import { describeVerdict, isHolding } from '../gates/readings';
import { count, some } from '../runtime/text';
import { attributed } from '../status/interventions';
import { type CycleStatus, type EndPhase, hasEnded, type Intervention, isoTime, optionalTime } from '../status/status';
import { awaitsApproval, isFixed, isSoaking, soakRuns } from './decisions';
import type { GroupLaunches } from './rollout';
import {
  clustersOf,
  type ClusterState,
  currentStage,
  cycleOf,
  isSettled,
  type RolloutState,
  type Signed,
  type StageState,
} from './state';
import { describeRolloutWait, type RolloutWait } from './waits';

// Times are ISO 8601 strings: these objects are what `status --json` prints.

/** `Held`: a cluster has failed, or launches something else than at the start. */
export type RolloutPhase = 'Pending' | 'Cycling' | 'Soaking' | 'AwaitingApproval' | 'Held' | 'Healing' | EndPhase;

export interface RolloutStatus {
  kind: 'rollout';
  id: string;
  phase: RolloutPhase;
  /** True only once each of its cycles has paused. */
  paused: boolean;
  message: string;
  /** In clusters. */
  progress: { done: number; total: number };
  stages: StageStatus[];
  /** What it waits for, with what stops the most first. */
  waits: RolloutWait[];
  startedAt: string;
  endedAt?: string;
  notes: string[];
  interventions: Intervention[];
}

export interface StageStatus {
  name: string;
  phase: 'Pending' | 'AwaitingApproval' | 'Cycling' | 'Soaking' | 'Done' | 'Stopped';
  concurrency: number;
  soakMs: number;
  approve: boolean;
  approval?: Signed;
  beganAt?: string;
  endedAt?: string;
  clusters: ClusterStatus[];
}

export interface ClusterStatus {
  name: string;
  phase: 'Pending' | 'Cycling' | 'Soaking' | 'Done' | 'Failed' | 'Aborted' | 'Skipped';
  /** What each group launched at the start. Unset until its worker has said. */
  launches?: GroupLaunches;
  /** One for each try, oldest first. */
  cycles: RolloutCycle[];
  /** As they were read in the soak. */
  gates?: GateStatus[];
  /** Why it has failed. */
  failure?: string;
  skip?: Signed;
}

export interface RolloutCycle extends Pick<CycleStatus, 'id' | 'phase' | 'progress' | 'startedAt' | 'endedAt'> {
  message?: string;
}

const CLUSTER_PHASES = {
  waiting: 'Pending',
  starting: 'Pending',
  cycling: 'Cycling',
  soaking: 'Soaking',
  done: 'Done',
  failed: 'Failed',
  skipped: 'Skipped',
} as const;

/** In this order, the first of which is the status' message. */
const WAITS: RolloutWait['kind'][] = [
  ...(['paused', 'failed', 'changed', 'approval'] as const),
  ...(['no-worker', 'unreadable', 'gate', 'cycle', 'soak'] as const),
];

export function statusOfRollout(state: RolloutState): RolloutStatus {
  const { endedAt } = state;
  const clusters = clustersOf(state);
  const waits = endedAt === undefined ? waitsOf(state) : [];
  const unpaused = clusters.flatMap((each) => cycleOf(each) ?? []).filter(({ seen }) => !isAtRest(seen));
  const phase = endedAt === undefined ? phaseOf(state, waits) : state.abort ? 'Aborted' : 'Successful';
  const pausing = state.pause && !state.abort;
  return {
    kind: 'rollout',
    id: state.id,
    phase,
    paused: pausing ? unpaused.length === 0 : false,
    message:
      pausing && unpaused.length > 0
        ? `Pausing: waiting for ${some(unpaused.map(({ id }) => id))}`
        : messageOf(state, phase, waits),
    progress: { done: clusters.filter((each) => hasCycled(each)).length, total: clusters.length },
    stages: state.stages.map((stage) => stageStatus(state, stage)),
    waits,
    startedAt: isoTime(state.startedAt),
    endedAt: optionalTime(endedAt),
    notes: clusters.flatMap(notesOf),
    interventions: state.interventions,
  };
}

const hasCycled = ({ step }: ClusterState) => step.is === 'done' || step.is === 'soaking';

const isAtRest = (seen: ClusterState['cycles'][number]['seen']) =>
  seen !== undefined && (hasEnded(seen.phase) || (seen.paused && seen.holds.includes('rollout')));

function phaseOf(state: RolloutState, waits: RolloutWait[]): RolloutPhase {
  const stage = currentStage(state);
  if (state.abort) return 'Healing';
  if (waits.some(({ kind }) => kind === 'failed' || kind === 'changed')) return 'Held';
  if (stage?.reachedAt === undefined) return 'Pending';
  return awaitsApproval(stage) ? 'AwaitingApproval' : isSoaking(stage) ? 'Soaking' : 'Cycling';
}

function messageOf(state: RolloutState, phase: RolloutPhase, waits: RolloutWait[]): string {
  const clusters = clustersOf(state);
  const named = (test: (cluster: ClusterState) => unknown) => clusters.filter(test).map(({ name }) => name);
  if (state.abort) {
    const aborted = attributed(state.abort.forRollback ? 'Aborted for a rollback' : 'Aborted', state.abort);
    return phase === 'Healing' ? `Waiting for ${some(named(cycleOf))} to heal. ${aborted}` : aborted;
  }
  if (phase === 'Successful') {
    const skipped = named(({ skip }) => skip);
    const done = `Rolled out to ${count(clusters.length - skipped.length, 'cluster')}`;
    return skipped.length > 0 ? `${done}. Skipped ${some(skipped, skipped.length)}` : done;
  }
  const active = named(({ step }) => step.is === 'starting' || step.is === 'cycling');
  const [first] = waits;
  if (first && (first.kind === 'paused' || phase !== 'Cycling' || active.length === 0)) {
    return describeRolloutWait(first);
  }
  if (!isFixed(state)) return `Reading what the groups of ${some(named(({ launches }) => !launches))} launch`;
  return `Stage ${currentStage(state)?.name ?? ''}: cycling ${some(active)}`;
}

function waitsOf(state: RolloutState): RolloutWait[] {
  const { pause, abort } = state;
  const stage = abort ? undefined : currentStage(state);
  const waits = clustersOf(state).flatMap((cluster) => waitsOfCluster(state, cluster));
  if (pause && !abort) waits.push({ kind: 'paused', by: pause.by, reason: pause.reason, since: pause.at });
  if (stage && awaitsApproval(stage)) {
    waits.push({ kind: 'approval', stage: stage.name, since: optionalTime(stage.reachedAt) });
  }
  if (stage && isSoaking(stage)) waits.push(soakOf(state, stage));
  return waits.sort((a, b) => WAITS.indexOf(a.kind) - WAITS.indexOf(b.kind));
}

function soakOf(state: RolloutState, stage: StageState): RolloutWait {
  const soaks = stage.clusters.flatMap((cluster) => {
    if (cluster.step.is !== 'soaking') return [];
    const { soakedMs, countedAt } = cluster.step;
    const leftMs = Math.max(0, stage.soakMs - soakedMs);
    return { leftMs, until: soakRuns(state, stage, cluster) ? (countedAt ?? Date.now()) + leftMs : Infinity };
  });
  const until = Math.max(...soaks.map((each) => each.until));
  const leftMs = Math.max(...soaks.map((each) => each.leftMs));
  return { kind: 'soak', stage: stage.name, leftMs, until: until < Infinity ? isoTime(until) : undefined };
}

function waitsOfCluster({ abort }: RolloutState, each: ClusterState): RolloutWait[] {
  const { name: cluster, step, changed, unansweredSince, unreadable, gates = [], rollbackId, skip } = each;
  const cycle = cycleOf(each);
  if (isSettled(each) || (abort && !cycle)) return [];
  const waits: RolloutWait[] = [];
  if (step.is === 'failed') waits.push({ kind: 'failed', cluster, why: step.why, rollbackId, since: isoTime(step.at) });
  if (changed && !abort && !skip) {
    waits.push({ kind: 'changed', cluster, changes: changed.changes, since: isoTime(changed.since) });
  }
  // What was seen before its worker went may no longer be true.
  if (unansweredSince !== undefined) return [...waits, { kind: 'no-worker', cluster, since: isoTime(unansweredSince) }];
  if (unreadable) waits.push({ kind: 'unreadable', cluster, ...unreadable, since: isoTime(unreadable.since) });
  for (const gate of step.is === 'soaking' ? gates.filter(isHolding) : []) {
    const { name, since, latest: { detail = '' } = {} } = gate;
    waits.push({ kind: 'gate', cluster, gate: name, verdict: describeVerdict(gate), detail, since });
  }
  const { message, blocked = false, phase = 'Pending' } = cycle?.seen ?? {};
  if (cycle && message && !hasEnded(phase)) waits.push({ kind: 'cycle', cluster, cycle: cycle.id, message, blocked });
  return waits;
}

function stageStatus(state: RolloutState, stage: StageState): StageStatus {
  const { name, concurrency, soakMs, approve, approval, beganAt, endedAt } = stage;
  const clusters = stage.clusters.map(clusterStatus);
  const times = { beganAt: optionalTime(beganAt), endedAt: optionalTime(endedAt) };
  return { name, phase: stagePhase(state, stage), concurrency, soakMs, approve, approval, ...times, clusters };
}

function stagePhase({ abort }: RolloutState, stage: StageState): StageStatus['phase'] {
  if (stage.endedAt !== undefined) return 'Done';
  if (stage.beganAt === undefined) return awaitsApproval(stage) && !abort ? 'AwaitingApproval' : 'Pending';
  if (abort ?? stage.clusters.some(({ step }) => step.is === 'failed')) return 'Stopped';
  return isSoaking(stage) ? 'Soaking' : 'Cycling';
}

function clusterStatus({ name, step, launches, cycles, gates, skip }: ClusterState): ClusterStatus {
  const last = cycles.at(-1);
  const wasAborted = step.is === 'failed' && last?.told === 'abort' && last.seen?.phase === 'Aborted';
  return {
    name,
    phase: wasAborted ? 'Aborted' : CLUSTER_PHASES[step.is],
    launches,
    cycles: cycles.map(({ id, startedAt, endedAt, seen }) => ({
      id,
      phase: seen?.phase ?? 'Pending',
      progress: seen?.progress ?? { done: 0, total: 0 },
      message: seen?.message,
      startedAt: isoTime(startedAt),
      endedAt: optionalTime(endedAt),
    })),
    gates,
    failure: step.is === 'failed' && !wasAborted ? step.why : undefined,
    skip,
  };
}

function notesOf({ step, cycles }: ClusterState): string[] {
  const last = cycles.at(-1);
  if (!last) return [];
  if (step.is === 'skipped' && last.endedAt === undefined) {
    return [`${last.id} was aborted while it had no worker. It heals when one is back`];
  }
  return (last.seen?.notes ?? []).map((note) => `${last.id}: ${note}`);
}
