import type { Labels } from '../clients/label-selector';

// All that a surge knows is written on its pod, so any worker can go on with it or undo it, with or without Temporal.

/** On a pod template, a Deployment or a namespace: `"true"` or `"false"`. */
export const SURGE_ANNOTATION = 'noderoll.dev/surge';
export const SURGE_MARK = 'noderoll.dev/surging';
/** A ReplicaSet lets go of a pod that loses this label, and makes another. */
export const HASH_LABEL = 'pod-template-hash';

export interface Owner {
  name: string;
  uid: string;
}

/** Without `released` the pod only holds a place in its Deployment's queue. */
export interface SurgeMark {
  version: 1;
  workflow: string;
  /** The pod's UID: a copy of the pod is not being surged. */
  pod: string;
  deployment: Owner;
  replicaSet: Owner;
  released?: Release;
}

/** What was taken off a pod to release it from its ReplicaSet, and how its Deployment stood at that time. */
export interface Release {
  hash: string;
  replicas: number;
  /** The names of the pods that were not Ready already. They are nobody's successors. */
  unavailable: string[];
}

const isOwner = (owner: Partial<Owner> | undefined) => typeof owner?.name === 'string' && typeof owner.uid === 'string';

export function surgeMarkOf(uid: string, annotations: Labels, labels: Labels): SurgeMark | undefined {
  const text = annotations[SURGE_MARK];
  if (text === undefined) return undefined;
  try {
    const mark = JSON.parse(text) as SurgeMark;
    if (mark.pod !== uid || !isOwner(mark.deployment) || !isOwner(mark.replicaSet)) return undefined;
    // A person may have put the label back.
    const isReleased = !(HASH_LABEL in labels) && Array.isArray(mark.released?.unavailable);
    return { ...mark, released: isReleased ? mark.released : undefined };
  } catch {
    return undefined;
  }
}

export const withoutHash = (labels: Labels): Labels =>
  Object.fromEntries(Object.entries(labels).filter(([key]) => key !== HASH_LABEL));
