import type { Controller, Deployment, Pod } from '../clients/kubernetes';
import type { LabelSelector } from '../clients/label-selector';
import type { Owner } from './mark';

/** A selector of pods, and the object that has it, as `Service shop/web`. */
export interface NamedSelector {
  of: string;
  selector: LabelSelector;
}

/** What a drain knows for the sake of pod surge. */
export interface SurgeFacts {
  /** What the request, or else the worker, says of the pods that no annotation speaks for. */
  byDefault: boolean;
  annotationOn: (namespace: string) => string | undefined;
  /** The API server's words, if it does not let the worker read all that a surge in this namespace needs. */
  denialIn: (namespace: string) => string | undefined;
  deployment: (uid: string) => Deployment | undefined;
  replicaSet: (uid: string) => Controller | undefined;
  replicaSetsOf: (deploymentUid: string) => Controller[];
  /** The Deployment's pods that carry a surge's mark, on any node. */
  markedOf: (deploymentUid: string) => Pod[];
  /** Those of the Services and NetworkPolicies. */
  selectorsIn: (namespace: string) => NamedSelector[];
  /** Whether two nodes can mount the claim, given as `namespace/name`. */
  isShared: (claim: string) => boolean;
}

/** The latest change that a drain has sent for a pod. */
export interface SurgeAttempt {
  /** The pod's version that it was made against. Nothing more is decided until another shows. */
  version?: string;
  failure?: { message: string; times: number; retryAt: number };
}

/** The Deployment and the ReplicaSet that a pod belongs to, or did until it was released. */
export function ownersOf(
  { owner, surge }: Pod,
  facts: Pick<SurgeFacts, 'replicaSet'>,
): { deployment: Owner; replicaSet: Owner } | undefined {
  if (surge) return { deployment: surge.deployment, replicaSet: surge.replicaSet };
  const deployment = owner?.kind === 'ReplicaSet' ? facts.replicaSet(owner.uid)?.deployment : undefined;
  return owner && deployment && { deployment, replicaSet: { name: owner.name, uid: owner.uid } };
}
