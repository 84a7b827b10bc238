import { type Deployment, nameOf, type Pod } from '../clients/kubernetes';
import { selects } from '../clients/label-selector';
import type { DrainFacts } from '../retirement/drain-facts';
import { budgetsOver, canReturn } from '../retirement/pods';
import { type NamedSelector, ownersOf, type SurgeFacts } from './facts';
import { HASH_LABEL, type Owner, withoutHash } from './mark';

/** Why a pod that asks for a surge gets none, and drains like any other. */
export type Unfit =
  | { why: 'annotation' | 'no-deployment' | 'recreate' | 'max-surge' | 'rollout' }
  | { why: 'protected' | 'stays' | 'budgets' | 'disk' }
  | { why: 'claim'; claim: string }
  | { why: 'anti-affinity'; topologyKey: string }
  | { why: 'selector'; of: string };

export type Eligibility =
  | { is: 'off' }
  | ({ is: 'unfit' } & Unfit)
  /** The worker may not read what would tell. */
  | { is: 'denied'; message: string }
  | { is: 'fit'; deployment: Deployment; replicaSet: Owner };

type Facts = Pick<DrainFacts, 'now' | 'budgets' | 'localVolumesOf'>;

/** Whether a pod is to be surged, if it is Ready when its turn comes. */
export function eligibilityOf(pod: Pod, facts: Facts, surge: SurgeFacts): Eligibility {
  const owners = ownersOf(pod, surge);
  const deployment = owners && surge.deployment(owners.deployment.uid);
  // Kubernetes copies a Deployment's annotations to its ReplicaSet, but never takes one off it again.
  const ofDeployment = (deployment ?? (owners && surge.replicaSet(owners.replicaSet.uid)))?.surgeAnnotation;
  const annotation = pod.surgeAnnotation ?? ofDeployment ?? surge.annotationOn(pod.namespace);
  const asked = annotation?.toLowerCase() ?? String(surge.byDefault || pod.surge !== undefined);
  if (asked === 'false') return { is: 'off' };
  if (asked !== 'true') return { is: 'unfit', why: 'annotation' };
  if (!owners) return { is: 'unfit', why: 'no-deployment' };

  const ofPod = whyNotPod(pod, facts, surge);
  if (ofPod) return { is: 'unfit', ...ofPod };
  const message = surge.denialIn(pod.namespace);
  if (message !== undefined) return { is: 'denied', message };
  if (!deployment || deployment.replicas === 0) return { is: 'unfit', why: 'no-deployment' };
  if (deployment.recreate) return { is: 'unfit', why: 'recreate' };
  if (deployment.maxSurge === 0) return { is: 'unfit', why: 'max-surge' };
  const { replicaSet } = owners;
  const ofRelease = pod.surge?.released ? undefined : whyNotReleased(pod, deployment, replicaSet, facts, surge);
  return ofRelease ? { is: 'unfit', ...ofRelease } : { is: 'fit', deployment, replicaSet };
}

function whyNotPod(pod: Pod, { now, budgets, localVolumesOf }: Facts, surge: SurgeFacts): Unfit | undefined {
  const { namespace } = pod;
  if (now < (pod.protectedUntil ?? 0)) return { why: 'protected' };
  if (pod.pinnedBy || canReturn(pod)) return { why: 'stays' };
  if (pod.inlineDisk || localVolumesOf(pod).length > 0) return { why: 'disk' };
  const claim = lastingClaimsOf(pod).find((name) => !surge.isShared(nameOf({ namespace, name })));
  if (claim !== undefined) return { why: 'claim', claim };
  // The old pod's node is cordoned anyway. Its zone is not, and the old pod would keep its successor out of it.
  const apart = pod.avoids?.find(
    ({ topologyKey, selector }) =>
      topologyKey !== 'kubernetes.io/hostname' && selects(selector, withoutHash(pod.labels)),
  );
  if (apart) return { why: 'anti-affinity', topologyKey: apart.topologyKey };
  return budgetsOver(pod, budgets).length > 1 ? { why: 'budgets' } : undefined;
}

/** A successor gets ephemeral volumes of its own. */
export const lastingClaimsOf = (pod: Pod) => pod.claims.filter((name) => !pod.ephemeralClaims?.includes(name));

function whyNotReleased(
  pod: Pod,
  deployment: Deployment,
  replicaSet: Owner,
  { budgets }: Facts,
  surge: SurgeFacts,
): Unfit | undefined {
  if (!(HASH_LABEL in pod.labels)) return { why: 'no-deployment' };
  const active = surge.replicaSetsOf(deployment.uid).filter(({ replicas }) => replicas > 0);
  if (active.length !== 1 || active[0]?.uid !== replicaSet.uid) return { why: 'rollout' };
  const ofBudgets = budgets.flatMap(({ selector, ...budget }): NamedSelector[] =>
    selector && budget.namespace === pod.namespace ? [{ of: `budget ${nameOf(budget)}`, selector }] : [],
  );
  const after = withoutHash(pod.labels);
  const upset = [...ofBudgets, ...surge.selectorsIn(pod.namespace)].find(
    ({ selector }) => selects(selector, pod.labels) !== selects(selector, after),
  );
  return upset && { why: 'selector', of: upset.of };
}
