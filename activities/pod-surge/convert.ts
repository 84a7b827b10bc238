import type { V1Deployment, V1NetworkPolicy, V1ResourceQuota, V1Service } from '@kubernetes/client-node';
import { type Deployment, nameOf } from '../../model/clients/kubernetes';
import type { NamedSelector } from '../../model/pod-surge/facts';
import { SURGE_ANNOTATION } from '../../model/pod-surge/mark';
import type { Quota } from '../../model/pod-surge/quota';
import { SECOND } from '../../model/runtime/duration';
import { quantity } from '../../model/runtime/quantity';

export function toDeployment({ metadata = {}, spec }: V1Deployment): Deployment {
  const { namespace = '', name = '', uid = '' } = metadata;
  const replicas = metadata.deletionTimestamp ? 0 : (spec?.replicas ?? 1);
  const maxSurge = spec?.strategy?.rollingUpdate?.maxSurge ?? 0;
  return {
    ...{ namespace, name, uid, replicas },
    recreate: spec?.strategy?.type === 'Recreate',
    maxSurge: typeof maxSurge === 'number' ? maxSurge : Math.ceil((replicas * parseInt(maxSurge, 10)) / 100),
    minReadyMs: (spec?.minReadySeconds ?? 0) * SECOND,
    surgeAnnotation: metadata.annotations?.[SURGE_ANNOTATION],
  };
}

const titleOf = (kind: string, { namespace = '', name = '' } = {}) => `${kind} ${nameOf({ namespace, name })}`;

export function selectorsOfService({ metadata, spec }: V1Service): NamedSelector[] {
  return spec?.selector ? [{ of: titleOf('Service', metadata), selector: { matchLabels: spec.selector } }] : [];
}

export function selectorsOfPolicy({ metadata, spec }: V1NetworkPolicy): NamedSelector[] {
  // The client's types call the field `_from`.
  const sources = (spec?.ingress as { from?: { podSelector?: object }[] }[] | undefined)?.map(({ from }) => from);
  const peers = [...(sources ?? []), ...(spec?.egress?.map(({ to }) => to) ?? [])].flatMap((each) => each ?? []);
  const of = titleOf('NetworkPolicy', metadata);
  return [spec, ...peers].flatMap((each) => (each?.podSelector ? { of, selector: each.podSelector } : []));
}

/** A quota with scopes counts only some pods, and is left out. */
export function toQuotas({ metadata = {}, spec, status = {} }: V1ResourceQuota): Quota[] {
  if (spec?.scopes?.length || spec?.scopeSelector) return [];
  const { hard = {}, used = {} } = status;
  const left = Object.entries(hard).map(
    ([resource, most]) => [resource, quantity(most) - quantity(used[resource])] as const,
  );
  return [{ namespace: metadata.namespace ?? '', name: metadata.name ?? '', left: Object.fromEntries(left) }];
}
