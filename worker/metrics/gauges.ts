import { Gauge, Registry } from 'prom-client';
import { SECOND } from '../../model/duration';
import type { NodeGroupManifest } from '../../model/input';
import { unique } from '../../model/lists';
import { SHIELDED_BY } from '../../model/marks';
import { budgetsNamedIn } from '../../model/obstacles';
import { CYCLOPS_NODE_PHASES } from '../resources/status';
import type { Census, Work } from './census';

type Labels = Record<string, string>;
/** Samples with the same labels are added up. */
type Sample = readonly [labels: Labels, value: number];
type Declare = (name: string, help: string, samples: number | Sample[] | undefined) => void;

const one = (labels: Labels): Sample => [labels, 1];
const phaseOf = ({ status, phase }: Work) => status?.phase ?? phase;
const groupsOf = (work: Work | undefined) => work?.groups.join(',') ?? '';

/** What is not known has no sample, so that an outage never reads as an idle cluster. */
export function gaugesOf(census: Census, ready: boolean, now: number): Registry {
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
  declare('noderoll_temporal_up', 'Whether Temporal answered this worker', Number(census.work !== undefined));
  declareOurs(declare, census, now);
  declareLifecycleManagers(declare, census);
  declareCyclops(declare, census);
  return registry;
}

function declareOurs(declare: Declare, { work, freeze, verdicts }: Census, now: number): void {
  const running = work?.filter(({ endedAt }) => endedAt === undefined);
  const statuses = running?.flatMap(({ status }) => status ?? []) ?? [];
  const cycles = statuses.filter((status) => status.kind === 'cycle');
  const leaving = statuses.flatMap((status) =>
    status.kind === 'node' ? status.nodes.map((node) => ({ ...node, causes: status.causes })) : [],
  );

  const phases = running?.map((each) => one({ kind: each.kind, phase: phaseOf(each) }));
  declare('noderoll_workflows_running', 'Cycles and retirements, by phase', phases);
  const silent = running?.filter(({ status }) => !status).length;
  declare('noderoll_workflows_unanswered', 'Those of them that did not say how they stand', silent);
  const failed = work?.filter(({ kind, phase }) => kind === 'cycle' && phase === 'Failed');
  declare(
    'noderoll_cycle_failed_timestamp_seconds',
    'When a cycle failed or was terminated, for a day or until it is run again',
    failed?.map(({ id, endedAt = '' }) => [{ cycle: id }, Date.parse(endedAt) / SECOND]),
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
    'noderoll_node_blocked',
    'A node that waits for something that may need a person, and the budget if it is one',
    leaving
      .filter(({ blocked }) => blocked)
      .flatMap(({ name, waitingFor }) => {
        const budgets = budgetsNamedIn(waitingFor);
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
}

function declareLifecycleManagers(declare: Declare, { work }: Census): void {
  const phases = work?.filter(({ kind }) => kind === 'node').map(phaseOf);
  const inPhase = (...wanted: string[]) => phases?.filter((phase) => wanted.includes(phase)).length;
  declare('lifecycle_manager_terminating_instances_count', 'Retirements that are running', phases?.length);
  declare('lifecycle_manager_draining_instances_count', 'Those that are draining', inPhase('Draining', 'WaitingPods'));
  declare(
    'lifecycle_manager_deregistering_instances_count',
    'Those that wait for connections',
    inPhase('Deregistering'),
  );
}

function cyclopsPhaseOf(retirement: Work): string {
  const names: Partial<Record<string, string>> = CYCLOPS_NODE_PHASES;
  return names[phaseOf(retirement)] ?? phaseOf(retirement);
}

function declareCyclops(declare: Declare, { work, shielded, nodeGroups, verdicts }: Census): void {
  const cycles = work?.filter(({ kind }) => kind === 'cycle');
  const nodes = work?.filter(({ status }) => status?.kind === 'node' && status.causes.some(isCycle));
  declare('cyclops_cycle_node_requests', 'Cycles that are running, or ended in the last day', cycles?.length);
  declare(
    'cyclops_cycle_node_requests_by_phase',
    'Those cycles, by phase',
    cycles?.map((cycle) => one({ phase: phaseOf(cycle).replace('Aborted', 'Failed'), nodegroup: groupsOf(cycle) })),
  );
  declare('cyclops_cycle_node_status', 'Nodes that cycles are retiring', nodes?.length);
  declare(
    'cyclops_cycle_node_status_by_phase',
    'Those nodes, by phase',
    nodes?.map((node) => one({ phase: cyclopsPhaseOf(node) })),
  );
  declare(
    'cyclops_nodes_with_scale_down_disabled_annotation',
    'Replacements that are shielded from scale-down',
    shielded?.map(({ name, annotations }) =>
      one({ nodegroup: groupsOf(cycles?.find(({ id }) => id === annotations[SHIELDED_BY])), node_name: name }),
    ),
  );
  declare('cyclops_node_group_info', 'The settings of each NodeGroup', nodeGroups?.map(infoOf).map(one));
  declare(
    'cyclops_observer_node_group_change_status',
    "Whether a schedule's last check found nodes that need an update",
    verdicts?.map(({ nodeGroup, stale }) => [{ nodegroup_name: nodeGroup }, Number(stale.length > 0)]),
  );
}

function infoOf({ spec }: NodeGroupManifest): Labels {
  return {
    nodegroup_name: spec.nodeGroupName ?? '',
    nodegroups_list: spec.nodeGroupsList?.join(',') ?? '',
    node_selector: JSON.stringify(spec.nodeSelector ?? {}),
    concurrency: String(spec.cycleSettings?.concurrency ?? ''),
    method: spec.cycleSettings?.method ?? 'Drain',
    max_failed_cnrs: String(spec.maxFailedCycleNodeRequests ?? 0),
    skip_missing_named_nodes: String(spec.validationOptions?.skipMissingNamedNodes ?? false),
    skip_initial_health_checks: String(spec.skipInitialHealthChecks ?? false),
    skip_pre_termination_checks: String(spec.skipPreTerminationChecks ?? false),
    priority: String(spec.priority ?? 0),
  };
}

// A status gives its causes in the words of `describeCause`.
const isHook = (cause: string) => cause.startsWith('lifecycle hook ');
const isCycle = (cause: string) => cause.startsWith('cycle/');
