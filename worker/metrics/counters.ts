import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { surgeCounts } from '../../activities/pod-surge/counts';
import { SECOND } from '../../model/runtime/duration';
import type { NodeEvent, PhaseChange } from '../../model/status/events';
import { hasEnded } from '../../model/status/status';
import { intakeCounts } from '../intake/counts';

/** What this process has seen happen. Each thing is seen by one worker, so these add up across workers. */
export const counters = new Registry();

const registers = [counters];
const buckets = [1, 5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400];

const counter = (name: string, help: string, ...labelNames: string[]) =>
  new Counter({ name, help, labelNames, registers });
const histogram = (name: string, help: string, ...labelNames: string[]) =>
  new Histogram({ name, help, labelNames, buckets, registers });

const ended = counter('noderoll_workflows_ended_total', 'Cycles and retirements that have ended', 'kind', 'outcome');
const durations = histogram('noderoll_workflow_duration_seconds', 'How long they took', 'kind');
const phases = histogram('noderoll_phase_duration_seconds', 'How long each stay in a phase lasted', 'kind', 'phase');

export const awsCalls = counter('noderoll_aws_calls_total', 'Calls to AWS, retries included', 'action', 'result');
export const kubernetesCalls = counter('noderoll_kubernetes_calls_total', 'Calls to Kubernetes', 'method', 'code');
export const evictions = counter('noderoll_evictions_total', 'Evictions that were asked for', 'result');
export const notifications = counter('noderoll_notifications_total', 'Attempts to notify', 'channel', 'result');

// `increase()` misses the first event of a series that did not exist before it.
for (const kind of ['cycle', 'node']) {
  for (const outcome of ['Successful', 'Failed', 'Aborted']) ended.inc({ kind, outcome }, 0);
}
for (const channel of ['slack', 'webhook']) notifications.inc({ channel, result: 'failed' }, 0);

const inherited = (name: string, help: string) => counter(`lifecycle_manager_${name}_total`, help);
const deregistered = inherited('successful_lb_deregister', 'Deregistrations that have drained');
const notDeregistered = inherited('failed_lb_deregister', 'Deregistrations that have failed');

const BY_EVENT: Partial<Record<NodeEvent['reason'], Counter>> = {
  LifecycleHookProcessed: inherited('successful_events', 'Hooks completed with the node drained, or Ready'),
  LifecycleHookFailed: inherited('failed_events', 'Hooks completed with pods left, or the launch abandoned'),
  NodeDrainSucceeded: inherited('successful_node_drain', 'Drains that have emptied their node'),
  NodeDrainFailed: inherited('failed_node_drain', 'Drains that have failed or run out of time'),
  NodeDeleteSucceeded: inherited('successful_node_delete', 'Nodes deleted'),
  NodeDeleteFailed: inherited('failed_node_delete', 'Nodes that could not be deleted'),
  TargetDeregisterSucceeded: deregistered,
  InstanceDeregisterSucceeded: deregistered,
  TargetDeregisterFailed: notDeregistered,
  InstanceDeregisterFailed: notDeregistered,
};

const averageDuration = new Gauge({
  name: 'lifecycle_manager_average_duration_seconds',
  help: 'The mean duration of the retirements that this worker has seen end',
  registers,
});
const retirements = { ended: 0, seconds: 0 };

export function countEvent({ reason }: NodeEvent): void {
  BY_EVENT[reason]?.inc();
}

export function countPhase({ kind, phase, left, startedAt }: PhaseChange): void {
  if (left) phases.observe({ kind, phase: left.phase }, left.afterMs / SECOND);
  if (!hasEnded(phase)) return;
  const seconds = Math.max(0, Date.now() - Date.parse(startedAt)) / SECOND;
  ended.inc({ kind, outcome: phase });
  durations.observe({ kind }, seconds);
  if (kind === 'node') averageDuration.set((retirements.seconds += seconds) / ++retirements.ended);
}

/** Serves numbers that other code keeps for itself, one for each value of `result`. */
function fromCounts(name: string, help: string, read: () => number | Record<string, number>): void {
  new Counter({
    name,
    help,
    registers,
    labelNames: ['result'],
    collect() {
      const counts = read();
      this.reset();
      if (typeof counts === 'number') this.inc(counts);
      else for (const [result, amount] of Object.entries(counts)) this.inc({ result }, amount);
    },
  });
}

fromCounts('noderoll_queue_messages_total', 'Messages received, redeliveries included', () => intakeCounts.received);
fromCounts('noderoll_notices_total', 'What became of notices and waiting hooks', () => {
  const { accepted, adopted, ignored, rejected, unreadable } = intakeCounts;
  return { accepted, adopted, ignored, rejected, unreadable };
});
fromCounts('noderoll_hook_heartbeats_total', 'Heartbeats for lifecycle hooks', () => ({
  sent: intakeCounts.heartbeats,
  failed: intakeCounts.failedHeartbeats,
}));
fromCounts(
  'noderoll_drains_without_temporal_total',
  'Nodes that a worker drained by itself',
  () => intakeCounts.drainsWithoutTemporal,
);
fromCounts('lifecycle_manager_rejected_events_total', 'Notices that were not ours', () => intakeCounts.rejected);
fromCounts('noderoll_pod_surges_total', 'Pods whose surge has started, and how it ended', () => surgeCounts);
