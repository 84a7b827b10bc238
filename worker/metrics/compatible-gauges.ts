// The gauges that keep the dashboards of lifecycle-manager and Cyclops working.
import type { NodeGroupManifest } from '../../model/input';
import { SHIELDED_BY } from '../../model/retirement/marks';
import { CYCLOPS_NODE_PHASES } from '../resources/status';
import { type Declare, isCycle, type Labels, one, phaseOf } from './samples';
import type { MetricsSnapshot, Work } from './snapshot';

const groupsOf = (work: Work | undefined) => work?.groups.join(',') ?? '';

export function declareLifecycleManagers(declare: Declare, { work }: MetricsSnapshot): void {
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

export function declareCyclops(declare: Declare, { work, shielded, nodeGroups, verdicts }: MetricsSnapshot): void {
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
