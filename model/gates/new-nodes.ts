import { nameOf, type Node, type Pod } from '../clients/kubernetes';
import { MINUTE } from '../runtime/duration';
import { groupBy } from '../runtime/lists';
import { count, some } from '../runtime/text';
import { isLeaving } from './cluster-budget';
import type { Outcome } from './readings';

// The built-in gate: new nodes stay Ready, and the pods on them do no worse than their siblings elsewhere.

const CRASHING = /^(CrashLoopBackOff|RunContainerError|CreateContainerError)$/;
/** A pod often restarts once because what it needs on a fresh node is not there yet. */
const LEAST_RESTARTS = 2;
/** After so long without a crash, the kubelet too forgets a container's past. */
const RECENT_MS = 10 * MINUTE;
const MOST_IN_BASELINE = 300;

/** How many pods of each workload were crashing when the cycle began. */
export type Baseline = Record<string, number>;

export interface NewNodeFacts {
  /** Each with the time since which it has counted as ready. What its pods did while it was starting is no fault. */
  newNodes: { node: Node; since: number }[];
  /** The names of the nodes that are older than the cycle. */
  oldNodes: ReadonlySet<string>;
  pods: Pod[];
  baseline: Baseline;
  now: number;
}

/** A Job's pods may fail by design, and a pod with no owner has no siblings. A static pod's are its namesakes. */
function workloadOf(pod: Pod): string | undefined {
  const { namespace, owner, deletion, phase, nodeName = '' } = pod;
  if (deletion || (phase !== 'Running' && phase !== 'Pending')) return undefined;
  if (pod.static) return `the static manifest ${nameOf(pod).replace(`-${nodeName}`, '')}`;
  return owner && owner.kind !== 'Job' ? `${owner.kind} ${namespace}/${owner.name}` : undefined;
}

function faultOf({ trouble = '', restarts }: Pod, since: number): string | undefined {
  if (CRASHING.test(trouble)) return trouble;
  const isRestarting = restarts && restarts.count >= LEAST_RESTARTS && restarts.lastAt > since;
  return isRestarting ? count(restarts.count, 'restart') : undefined;
}

export function baselineOf(pods: Pod[], now: number): Baseline {
  const crashing = groupBy(
    pods.filter((pod) => faultOf(pod, now - RECENT_MS)),
    workloadOf,
  );
  const counts = [...crashing].flatMap(([workload, { length }]) => (workload ? [[workload, length] as const] : []));
  return Object.fromEntries(counts.slice(0, MOST_IN_BASELINE));
}

export function judgeNewNodes(facts: NewNodeFacts): Outcome {
  // A spot interruption or a scale-in says nothing about the image.
  const newNodes = facts.newNodes.filter(({ node }) => !isLeaving(node));
  if (newNodes.length === 0) return { verdict: 'not-read', detail: 'there is no new node' };
  const unready = newNodes.flatMap(({ node }) => (node.ready ? [] : node.name));
  if (unready.length > 0) {
    return { verdict: 'fail', detail: `${some(unready)} ${unready.length > 1 ? 'are' : 'is'} no longer Ready` };
  }
  const [worst, ...others] = crashingWorkloads({ ...facts, newNodes });
  if (worst) {
    const more = others.length > 0 ? `; so do those of ${count(others.length, 'more workload')}` : '';
    return { verdict: 'fail', detail: worst + more };
  }
  return { verdict: 'pass', detail: `${count(newNodes.length, 'new node')} Ready, and no more pods crash than before` };
}

/** A phrase for each workload that does worse on the new nodes. */
function crashingWorkloads({ newNodes, oldNodes, pods, baseline, now }: NewNodeFacts): string[] {
  const readySince = new Map(newNodes.map(({ node, since }) => [node.name, since]));
  const fault = (pod: Pod) => faultOf(pod, Math.max(now - RECENT_MS, readySince.get(pod.nodeName ?? '') ?? 0));
  return [...groupBy(pods, workloadOf)].flatMap(([workload, own]) => {
    const onNew = own.filter(({ nodeName = '' }) => readySince.has(nodeName));
    const badNew = onNew.filter(fault);
    const [example] = badNew;
    if (!workload || !example) return [];
    const onOld = own.filter(({ nodeName = '' }) => oldNodes.has(nodeName));
    const badOld = onOld.filter(fault).length;
    // A pod that was crashing already, and has only moved, is not the new node's doing.
    const hasGrown = badNew.length + badOld > (baseline[workload] ?? 0);
    if (!hasGrown || badNew.length / onNew.length <= badOld / Math.max(1, onOld.length)) return [];
    const shares = `${badNew.length} of ${onNew.length} on new nodes, ${badOld} of ${onOld.length} on old ones`;
    return `pods of ${workload} crash (${shares}), such as ${nameOf(example)}: ${fault(example) ?? ''}`;
  });
}
