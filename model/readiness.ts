import { type DaemonSet, nameOf, type Node, type Pod, type Taint } from './cluster';
import { admits, repels } from './placement';
import { isServing } from './pods';
import { some } from './text';

/** Taints that are passing states, whichever node has them. */
const PASSING =
  /^(node\.kubernetes\.io|node\.cloudprovider\.kubernetes\.io|noderoll\.dev)\/|agent-not-ready$|^(startup|ignore)-taint\.|ByClusterAutoscaler$/;

/** The keys of the taints that old nodes keep for good, and that their replacements may therefore have too. */
export function lastingTaints(nodes: Node[]): string[] {
  const keys = nodes.filter(({ ready }) => ready).flatMap(({ taints }) => taints.map(({ key }) => key));
  return [...new Set(keys)].filter((key) => !PASSING.test(key));
}

/** Why a new Node cannot take an old one's pods yet; `undefined` when it can. */
export function whyNotReady(node: Node, pods: Pod[], daemonSets: DaemonSet[], lasting: string[]): string | undefined {
  if (!node.ready) return 'its Node is not Ready';
  if (node.unschedulable) return 'its Node is cordoned';
  const starting = node.taints.filter((taint: Taint) => repels(taint) && !lasting.includes(taint.key));
  if (starting.length > 0) return `it still has the start-up taint ${some(starting.map(({ key }) => key))}`;

  // Going by the DaemonSets, not by the pods: just after registration there are no pods yet.
  const unready = daemonSets.flatMap((daemonSet) => {
    const own = pods.filter(({ owner }) => owner?.uid === daemonSet.uid);
    if (!admits(node, daemonSet.placement) || own.some(isServing)) return [];
    return nameOf(daemonSet) + (own[0]?.trouble ? ` (${own[0].trouble})` : '');
  });
  return unready.length > 0 ? `its pod of DaemonSet ${some(unready)} is not Ready` : undefined;
}
