import { MIRROR_ANNOTATION } from '../kubernetes/objects';
import type { Pod } from '../kubernetes/types';

export function belongsToNode({ metadata }: Pod): boolean {
  const isDaemon = metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === 'DaemonSet');
  return isDaemon === true || metadata.annotations?.[MIRROR_ANNOTATION] !== undefined;
}

/** No cordon keeps such a pod from coming back. */
export function toleratesEveryTaint({ spec }: Pod): boolean {
  return (spec.tolerations ?? []).some(
    ({ key, operator, effect }) => !key && operator === 'Exists' && (!effect || effect === 'NoSchedule'),
  );
}

/** The API server sets this condition just before it deletes a pod on behalf of an eviction. */
export function wasEvicted({ status }: Pod): boolean {
  return status.conditions?.some(({ reason }) => reason === 'EvictionByEvictionAPI') ?? false;
}

/** A Deployment owns its pods through a ReplicaSet, and never directly. */
export function isStray({ metadata }: Pod): boolean {
  return !metadata.deletionTimestamp && (metadata.ownerReferences?.some(({ kind }) => kind === 'Deployment') ?? false);
}
