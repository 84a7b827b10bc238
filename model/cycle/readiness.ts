import { type DaemonSet, nameOf, type Node, type Pod, type Taint } from '../clients/kubernetes';
import { admits, repels } from './placement';
import { isServing, isTroubled } from '../retirement/pods';
import { some } from '../runtime/text';

/** Taints that are passing states, whichever node has them. */
const TEMPORARY_TAINTS =
  /^(node\.kubernetes\.io|node\.cloudprovider\.kubernetes\.io|noderoll\.dev)\/|agent-not-ready$|^(startup|ignore)-taint\.|ByClusterAutoscaler$/;

export const isLasting = (taintKey: string) => !TEMPORARY_TAINTS.test(taintKey);

/** The keys of the taints that old nodes keep for good, and that their replacements may therefore have too. */
export function lastingTaints(nodes: Node[]): string[] {
  // A node that is not Ready may still have its start-up taints, so such nodes count only where there is no other.
  const witnesses = nodes.some(({ ready }) => ready) ? nodes.filter(({ ready }) => ready) : nodes;
  const keys = witnesses.flatMap(({ taints }) => taints.map(({ key }) => key));
  return [...new Set(keys)].filter(isLasting);
}

/**
 * The DaemonSets that fail on these nodes: `everywhere` if they have no Ready pod on any, or else on some.
 * A dead node proves nothing.
 */
export function failingDaemonSets(nodes: Node[], daemonSets: DaemonSet[], podsOf: (uid: string) => Pod[]) {
  return daemonSets.flatMap((daemonSet) => {
    const hosts = nodes.filter((node) => node.ready && admits(node, daemonSet.placement));
    const names = new Set<string | undefined>(hosts.map(({ name }) => name));
    const own = podsOf(daemonSet.uid).filter(({ nodeName }) => names.has(nodeName));
    // One that is being updated on the only node has no Ready pod either.
    const everywhere = hosts.length > 0 && !own.some((pod) => pod.ready || pod.deletion);
    const trouble = own.find(isTroubled)?.trouble;
    return everywhere || trouble ? { daemonSet, everywhere, trouble } : [];
  });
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
