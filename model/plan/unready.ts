import type { Pod } from '../clients/kubernetes';
import { belongsToNode, isFinished, podsUnder } from '../retirement/pods';
import type { ClusterState } from './model-cluster';

/** For work that moves unready pods past their budgets: the cluster as if those of the nodes were Ready again. */
export function withPodsRecovered<S extends ClusterState>(state: S, nodeNames: ReadonlySet<string | undefined>): S {
  const recovers = (pod: Pod) =>
    !pod.ready && !pod.deletion && nodeNames.has(pod.nodeName) && !isFinished(pod) && !belongsToNode(pod);
  const recovering = state.pods.filter(recovers);
  return {
    ...state,
    pods: state.pods.map((pod) =>
      recovers(pod) ? { ...pod, phase: 'Running', ready: true, trouble: undefined, troubleMessage: undefined } : pod,
    ),
    budgets: state.budgets.map((budget) => {
      const { length } = podsUnder(budget, recovering);
      if (length === 0 || budget.failure !== undefined) return budget;
      const healthy = budget.healthy + length;
      return { ...budget, healthy, allowed: Math.max(0, healthy - budget.needed) };
    }),
  };
}
