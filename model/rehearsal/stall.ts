import type { CycleRequest } from '../cycle/request';
import { reasonsOf } from '../status/progress';
import type { CycleStatus, NodeStatus } from '../status/status';
import type { WaitReason } from '../status/wait-reasons';
import { explain } from '../status/wait-words';
import type { Blocker } from './report';

// A rehearsal does not sit out a timeout of hours. In a copy in which nothing stirs, some waits can never end.

/** A wait, and the node that it holds up, unless it holds up the cycle as a whole. */
export interface Wait {
  node?: string;
  reason: WaitReason;
}

const isActive = ({ phase }: NodeStatus) => !['Done', 'Skipped', 'Failed'].includes(phase);

export function waitsOf({ nodes, replacements, reasons = [] }: CycleStatus): Wait[] {
  return [
    ...nodes.filter(isActive).flatMap((node) => reasonsOf(node).map((reason) => ({ node: node.name, reason }))),
    ...reasons.map((reason) => ({ reason })),
    ...replacements.map(({ waitingFor }): Wait => ({
      reason: { kind: 'node-starting', problem: `a replacement: ${waitingFor}` },
    })),
  ];
}

/** These end by themselves, after a time that the request cannot shorten. */
const TIMED: WaitReason['kind'][] = ['pods-last-ready', 'pods-stopping', 'volumes', 'gate-failing', 'retry'];

/** It names what is in its way. Any other wait may just be slow. */
function isExplained(reason: WaitReason): boolean {
  if (reason.kind === 'workload') return Boolean(reason.troubles?.length);
  return explain(reason).blocks === true;
}

/** How many looks in a row must find the copy and the cycle unchanged, before its waits count as endless. */
export function looksToConfirm(status: CycleStatus): number {
  const reasons = waitsOf(status).map(({ reason }) => reason);
  if (reasons.length === 0 || reasons.some(({ kind }) => TIMED.includes(kind))) return 400;
  // A node or a replacement that is still on its way may yet free the others.
  const isOnItsWay = (node: NodeStatus) =>
    isActive(node) && node.phase !== 'Pending' && !reasonsOf(node).some(isExplained);
  return reasons.some(isExplained) && status.replacements.length === 0 && !status.nodes.some(isOnItsWay) ? 12 : 60;
}

const MENDS: Partial<Record<WaitReason['kind'], string>> = {
  'node-protected': 'Remove the annotation, leave the node out, or cycle with --do-not-disrupt Evict',
  'pods-awaited': 'It never ends by itself. Cycle with --method Drain, or name it in --ignore-namespaces',
  workload: "Make its pods able to start: look at the namespace's quota, and at the pods that are not Ready",
  budget: 'Make the unhealthy pods under the budget Ready, or loosen the budget',
  'node-starting': 'Make its DaemonSet pods able to start on a new node',
  'cluster-budget': 'Mend or remove the nodes that are NotReady, or raise --cluster-budget',
};

/** The waits that the cycle would fail at, each once. */
export function blockersOf(waits: Wait[], { timeouts }: CycleRequest): Blocker[] {
  const explained = waits.filter(({ reason }) => isExplained(reason));
  const blockers = new Map<string, Blocker>();
  for (const { node, reason } of explained.length > 0 ? explained : waits) {
    const { line, details = [] } = explain(reason);
    // An explanation names the pods at fault, and then says what to do, if it knows.
    const causes = 'unhealthy' in reason ? (reason.unhealthy?.length ?? 0) : 0;
    const mend = details.slice(causes).join('. ') || MENDS[reason.kind];
    const ofCycle = reason.kind === 'node-starting' ? timeouts.scaleUpMs : undefined;
    const timeoutMs = reason.kind === 'workload' ? timeouts.workloadsMs : node ? timeouts.nodeMs : ofCycle;
    const blocker = { kind: reason.kind, message: line, details: details.slice(0, causes), mend, timeoutMs, reason };
    blockers.set(line, { ...blocker, nodes: [...(blockers.get(line)?.nodes ?? []), ...(node ? [node] : [])] });
  }
  return [...blockers.values()];
}
