import type { Registration } from '../clients/aws';
import type { Node, Taint } from '../clients/kubernetes';
import type { Labels } from '../clients/label-selector';

// Everything that noderoll writes on a Node. Each change is made in one patch with the annotation that records it, so
// the Node alone tells what to undo, and what was somebody else's.

export const RETIREMENT = 'noderoll.dev/retirement';
export const RETIRING_TAINT: Taint = { key: 'noderoll.dev/retiring', effect: 'NoSchedule' };
/** Steers away the successors of pods that tolerate every `NoSchedule` taint, as many system pods do. */
export const RETIRING_PREFERENCE: Taint = { ...RETIRING_TAINT, effect: 'PreferNoSchedule' };
/** On the nodes that a cycle has yet to replace: its id. */
export const SELECTED_BY = 'noderoll.dev/selected-by';
const SELECTED_TAINT: Taint = { key: 'noderoll.dev/selected', effect: 'PreferNoSchedule' };
/** On a replacement whose scale-down a cycle has disabled: its id. */
export const SHIELDED_BY = 'noderoll.dev/shielded-by';

const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
export const EXCLUSION_LABELS = [
  'node.kubernetes.io/exclude-from-external-load-balancers',
  'alpha.service-controller.kubernetes.io/exclude-balancer',
];

export interface RetirementMark {
  workflow: string;
  /** Changes whenever the retirement starts over or pauses. A drain of another epoch stops itself. */
  epoch: string;
  /** The cordon is ours. */
  cordoned: boolean;
  /** The labels that are ours. */
  labels: string[];
  /** Where the instance is to be registered again, if it stays. */
  deregistered?: Registration[];
  /** When the node was first cordoned. Of two nodes that a workload cannot spare both of, the later one waits. */
  since?: number;
}

/** A change to a Node. `null` removes a key. */
export interface NodeEdit {
  annotations?: Record<string, string | null>;
  labels?: Record<string, string | null>;
  taints?: Taint[];
  unschedulable?: boolean;
}

const without = (taints: Taint[], taint: Taint) => taints.filter(({ key }) => key !== taint.key);
const withTaint = (taints: Taint[], taint: Taint) => [...without(taints, taint), taint];
const all = <V>(keys: string[], value: V) => Object.fromEntries(keys.map((key) => [key, value]));

export function retirementMarkOf(annotations: Labels): RetirementMark | undefined {
  try {
    const mark = JSON.parse(annotations[RETIREMENT] ?? '') as Partial<RetirementMark> | null;
    return typeof mark?.epoch === 'string' && Array.isArray(mark.labels) ? (mark as RetirementMark) : undefined;
  } catch {
    return undefined;
  }
}

export function isolated(
  node: Node,
  by: { workflow: string; epoch: string; leaveBalancers: boolean; now?: number },
): NodeEdit {
  const before = retirementMarkOf(node.annotations);
  const added = by.leaveBalancers ? EXCLUSION_LABELS.filter((key) => !(key in node.labels)) : [];
  const mark: RetirementMark = {
    workflow: by.workflow,
    epoch: by.epoch,
    cordoned: before?.cordoned === true || !node.unschedulable,
    labels: [...new Set([...(before?.labels ?? []), ...added])],
    deregistered: before?.deregistered,
    since: before?.since ?? by.now,
  };
  return {
    annotations: { [RETIREMENT]: JSON.stringify(mark) },
    labels: all(added, 'true'),
    taints: [...withTaint(node.taints, RETIRING_TAINT), RETIRING_PREFERENCE],
    unschedulable: true,
  };
}

export function isIsolated({ unschedulable, taints }: Node): boolean {
  return unschedulable && taints.some(({ key, effect }) => key === RETIRING_TAINT.key && effect === 'NoSchedule');
}

/** Whether `other` is being retired too, and was cordoned before `node`. */
export function leavesBefore(other: Node, node: Node): boolean {
  const [theirs, ours] = [other, node].map(({ annotations }) => retirementMarkOf(annotations));
  if (!theirs) return false;
  return ((theirs.since ?? 0) - (ours?.since ?? 0) || other.name.localeCompare(node.name)) < 0;
}

export function fenced(node: Node, epoch: string): NodeEdit | undefined {
  const mark = retirementMarkOf(node.annotations);
  return mark && { annotations: { [RETIREMENT]: JSON.stringify({ ...mark, epoch }) } };
}

/** Recorded before the instance leaves those places. */
export function deregistering(node: Node, places: Registration[]): NodeEdit | undefined {
  const mark = retirementMarkOf(node.annotations);
  const known = new Set(mark?.deregistered?.map((place) => JSON.stringify(place)));
  const added = places.filter((place) => !known.has(JSON.stringify(place)));
  if (!mark || added.length === 0) return undefined;
  const deregistered = [...(mark.deregistered ?? []), ...added];
  return { annotations: { [RETIREMENT]: JSON.stringify({ ...mark, deregistered }) } };
}

/** With `keepCordon`, a plain cordon stays, which `kubectl uncordon` lifts. */
export function restored(node: Node, keepCordon: boolean): NodeEdit | undefined {
  const mark = retirementMarkOf(node.annotations);
  if (!mark) return undefined;
  return {
    annotations: { [RETIREMENT]: null },
    labels: all(mark.labels, null),
    taints: without(node.taints, RETIRING_TAINT),
    unschedulable: mark.cordoned && !keepCordon ? false : undefined,
  };
}

export function selected(node: Node, cycle: string): NodeEdit | undefined {
  if (node.annotations[SELECTED_BY] === cycle) return undefined;
  return { annotations: { [SELECTED_BY]: cycle }, taints: withTaint(node.taints, SELECTED_TAINT) };
}

export function deselected(node: Node, cycle: string): NodeEdit | undefined {
  if (node.annotations[SELECTED_BY] !== cycle) return undefined;
  return { annotations: { [SELECTED_BY]: null }, taints: without(node.taints, SELECTED_TAINT) };
}

/** A value that is there already is somebody else's, and is left alone. */
export function shielded(node: Node, cycle: string): NodeEdit | undefined {
  if (SCALE_DOWN_DISABLED in node.annotations) return undefined;
  return { annotations: { [SHIELDED_BY]: cycle, [SCALE_DOWN_DISABLED]: 'true' } };
}

export function unshielded(node: Node, cycle: string): NodeEdit | undefined {
  if (node.annotations[SHIELDED_BY] !== cycle) return undefined;
  return { annotations: { [SHIELDED_BY]: null, [SCALE_DOWN_DISABLED]: null } };
}
