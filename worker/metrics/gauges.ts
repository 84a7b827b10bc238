import { Gauge, Registry } from 'prom-client';
import { SECOND } from '../../model/runtime/duration';
import { isRollbackId } from '../../model/runtime/ids';
import { unique } from '../../model/runtime/lists';
import { budgetsAwaited } from '../../model/status/progress';
import { declareCyclops, declareLifecycleManagers } from './compatible-gauges';
import { type Declare, isHook, one, phaseOf, type Sample } from './samples';
import type { MetricsSnapshot } from './snapshot';

/** What is not known has no sample, so that an outage never reads as an idle cluster. */
export function gaugesOf(snapshot: MetricsSnapshot, ready: boolean, now: number): Registry {
  const registry = new Registry();
  const declare: Declare = (name, help, given = []) => {
    const samples: Sample[] = typeof given === 'number' ? [[{}, given]] : given;
    const labelNames = unique(samples.flatMap(([labels]) => Object.keys(labels)));
    const gauge = new Gauge({ name, help, labelNames, registers: [registry] });
    // prom-client starts a gauge that has no labels at 0.
    gauge.remove({});
    for (const [labels, value] of samples) gauge.inc(labels, value);
  };
  declare('noderoll_worker_ready', 'Whether this worker takes work', Number(ready));
  declare('noderoll_temporal_up', 'Whether Temporal answered this worker', Number(snapshot.work !== undefined));
  declareOurs(declare, snapshot, now);
  declareRollouts(declare, snapshot);
  declareLifecycleManagers(declare, snapshot);
  declareCyclops(declare, snapshot);
  return registry;
}

function declareOurs(declare: Declare, { work, freeze, verdicts, broken }: MetricsSnapshot, now: number): void {
  const running = work?.filter(({ endedAt }) => endedAt === undefined);
  const statuses = running?.flatMap(({ status }) => status ?? []) ?? [];
  const cycles = statuses.filter((status) => status.kind === 'cycle');
  const leaving = statuses.flatMap((status) =>
    status.kind === 'node' ? status.nodes.map((node) => ({ ...node, causes: status.causes })) : [],
  );

  const phases = running?.map((each) => one({ kind: each.kind, phase: phaseOf(each) }));
  declare('noderoll_workflows_running', 'Cycles and retirements, by phase', phases);
  const unanswered = running?.filter(({ status }) => !status).length;
  declare('noderoll_workflows_unanswered', 'Those of them that did not say how they stand', unanswered);
  const failed = work?.filter(({ kind, phase }) => kind === 'cycle' && phase === 'Failed');
  declare(
    'noderoll_cycle_failed_timestamp_seconds',
    'When a cycle failed or was terminated, for a day or until it is run again',
    failed?.map(({ id, endedAt = '' }) => [{ cycle: id }, Date.parse(endedAt) / SECOND]),
  );
  declare(
    'noderoll_rollback_timestamp_seconds',
    'When a rollback started, while it runs and for a day after',
    work
      ?.filter(({ kind, id }) => kind === 'cycle' && isRollbackId(id))
      .map((each) => [{ cycle: each.id, phase: phaseOf(each) }, Date.parse(each.startedAt) / SECOND]),
  );
  declare(
    'noderoll_cycle_paused',
    'Whether a running cycle is paused',
    cycles.map(({ id, paused }) => [{ cycle: id }, Number(paused)]),
  );
  declare(
    'noderoll_cycle_nodes',
    'The nodes of a running cycle that are done, and that are left',
    cycles.flatMap(({ id, progress: { done, total } }): Sample[] => [
      [{ cycle: id, state: 'done' }, done],
      [{ cycle: id, state: 'left' }, total - done],
    ]),
  );
  declare(
    'noderoll_gate',
    'The health gates of running cycles, by their latest verdict, or as overridden',
    cycles.flatMap(({ id, gates = [] }) =>
      gates.map(({ name, latest, override }) =>
        one({ cycle: id, gate: name, verdict: override ? 'overridden' : (latest?.verdict ?? 'not-read') }),
      ),
    ),
  );
  declare(
    'noderoll_node_blocked',
    'A node that waits for something that may need a person, and the budget if it is one',
    leaving
      .filter(({ blocked }) => blocked)
      .flatMap(({ name, ...progress }) => {
        const budgets = budgetsAwaited(progress);
        return (budgets.length > 0 ? budgets : ['']).map((budget) => one({ node: name, budget }));
      }),
  );
  declare(
    'noderoll_hook_seconds_left',
    'The time until a terminate hook is completed, whether or not its node is drained',
    leaving.flatMap(({ name, deadline, causes }): Sample[] =>
      deadline && causes.some(isHook) ? [[{ node: name }, Math.max(0, Date.parse(deadline) - now) / SECOND]] : [],
    ),
  );
  declare(
    'noderoll_frozen',
    'Whether the cluster is frozen',
    freeze === undefined ? undefined : Number(freeze !== null),
  );
  declare(
    'noderoll_stale_nodes',
    "The nodes that need an update, and what a schedule's last check did about them",
    verdicts?.map(({ nodeGroup, state, stale }) => [{ nodegroup: nodeGroup, state }, stale.length]),
  );
  declare(
    'noderoll_broken_nodes',
    "The nodes that are broken, and what a schedule's last check did about them",
    broken?.map(({ nodeGroup, state, stale }) => [{ nodegroup: nodeGroup, state }, stale.length]),
  );
}

/** Every cluster of a rollout reports all of it, so that one whose worker is down is still named by the others. */
function declareRollouts(declare: Declare, { rollouts }: MetricsSnapshot): void {
  const statuses = rollouts?.flatMap(({ status }) => status ?? []) ?? [];
  declare(
    'noderoll_rollout',
    'The running rollouts that this cluster has a part in, by phase',
    rollouts?.map(({ id, status }) => one({ rollout: id, phase: status?.phase ?? 'Unanswered' })),
  );
  declare(
    'noderoll_rollout_clusters',
    'The clusters of each of their stages, by phase',
    statuses.flatMap(({ id, stages }) =>
      stages.flatMap(({ name, clusters }) => clusters.map(({ phase }) => one({ rollout: id, stage: name, phase }))),
    ),
  );
  declare(
    'noderoll_rollout_waiting',
    'What they wait for, and in which cluster',
    statuses.flatMap(({ id, waits }) =>
      // Prometheus set-ups often add a label `cluster` of their own.
      waits.map((wait) => one({ rollout: id, reason: wait.kind, member: 'cluster' in wait ? wait.cluster : '' })),
    ),
  );
}
