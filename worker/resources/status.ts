import { isDeepStrictEqual } from 'node:util';
import { CYCLOPS_API } from '../../model/input/schema';
import { type CycleStatus, hasEnded, type NodePhase, type NodeStatus } from '../../model/status/status';
import { truncate } from '../../model/runtime/text';
import type { Request } from './request';
import { type CycleNode, cyclopsStatusSchema, type NodeState, type RequestStatus } from './shapes';

// A cycle's status in Cyclops' terms. Nothing here depends on the worker or on the time of asking, other than the
// moment of a transition: workers that disagreed would overwrite each other for ever.

/** An object has to fit in etcd, and is written whole each time. */
const MOST_NODES = 500;
const LONGEST_MESSAGE = 4000;

/** What is known of a request's cycle. One that never started has only a phase and a message. */
export type Known = Pick<CycleStatus, 'phase' | 'message'> & Partial<CycleStatus>;

/** Cyclops' phase for a node. Those left out have not begun or are over, and have no CycleNodeStatus. */
export const CYCLOPS_NODE_PHASES: Partial<Record<NodePhase, string>> = {
  Cordoning: 'Pending',
  Queued: 'Pending',
  Checking: 'Pending',
  Restoring: 'Pending',
  WaitingPods: 'WaitingPods',
  Draining: 'DrainingPods',
  Deregistering: 'DrainingPods',
  DetachingVolumes: 'DrainingPods',
  Drained: 'DrainingPods',
  Terminating: 'TerminatingNode',
  Settling: 'Successful',
  Failed: 'Failed',
};

const toSecond = (time: string) => time.replace(/\.\d+Z$/, 'Z');

const cycleNodeOf = ({ name, zone = '', instanceId, group = '' }: NodeStatus): CycleNode => ({
  name,
  providerId: `aws:///${zone}/${instanceId}`,
  nodeGroupName: group,
});

export function requestStatusOf(request: Request, known: Known, now: Date): RequestStatus {
  const { phase, id, progress, nodes, notes = [] } = known;
  const listed = (some: NodeStatus[]) => some.slice(0, MOST_NODES).map(cycleNodeOf);
  const active = nodes?.filter((node) => node.phase !== 'Failed' && node.phase in CYCLOPS_NODE_PHASES) ?? [];
  const status: RequestStatus = {
    phase,
    message: truncate(known.message, LONGEST_MESSAGE),
    ...(id && { cycle: id }),
    ...(known.rollbackId && { rollback: known.rollbackId }),
    ...(progress && { numNodesCycled: progress.done, progress: `${progress.done}/${progress.total}` }),
    ...(nodes && {
      activeChildren: active.length,
      // Spare instances that healing gives back come after the selected nodes.
      nodesToTerminate: listed(nodes.slice(0, progress?.total)),
      nodesAvailable: listed(nodes.filter((node) => node.phase === 'Pending' || node.phase === 'Detached')),
      currentNodes: listed(active),
    }),
    ...(notes.length > 0 && { notes }),
    conditions: conditionsOf(request, known, now),
  };
  if (request.apiVersion !== CYCLOPS_API) return status;
  // Tools made for Cyclops know only two ends.
  return cyclopsStatusSchema.parse({ ...status, phase: phase === 'Aborted' ? 'Failed' : phase });
}

function conditionsOf(request: Request, { phase, paused = false }: Known, now: Date): RequestStatus['conditions'] {
  const facts = { Finished: hasEnded(phase), Successful: phase === 'Successful', Paused: paused };
  return Object.entries(facts).map(([type, holds]) => {
    const status = holds ? 'True' : 'False';
    const before = request.status?.conditions?.find((each) => each.type === type && each.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? toSecond(now.toISOString());
    return { type, status, reason: phase, lastTransitionTime };
  });
}

export function nodeStateOf(node: NodeStatus, before: NodeState | undefined): NodeState | undefined {
  const phase = CYCLOPS_NODE_PHASES[node.phase];
  if (phase === undefined) return undefined;
  const started = before?.startedTimestamp ?? node.since;
  const timesOutAt = node.phase === 'Settling' ? undefined : node.timesOutAt;
  return {
    phase,
    message: truncate(node.waitingFor.join('; ') || node.phase, LONGEST_MESSAGE),
    currentNode: cycleNodeOf(node),
    ...(started && { startedTimestamp: toSecond(started) }),
    ...(timesOutAt && { timeoutTimestamp: toSecond(timesOutAt) }),
  };
}

/** The two differ at most in a time that their messages count down. */
export function onlyCountsDown(before: RequestStatus | undefined, after: RequestStatus): boolean {
  const timeless = (status: RequestStatus) => ({
    ...status,
    message: status.message.replace(/ (\d+(ms|[hms]))+\b/g, ''),
  });
  return before !== undefined && isDeepStrictEqual(timeless(before), timeless(after));
}
