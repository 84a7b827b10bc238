import { z } from 'zod';
import { flag, list, matching, oneOf, text, verbatim, whole } from '../input/values';
import { SURGE_ANNOTATION } from '../pod-surge/mark';
import { isMapping } from '../runtime/mapping';

// The parts of Kubernetes' objects that a snapshot may hold. Each schema drops every field that it does not name, and
// the same ones read a cluster and a stored snapshot, so nothing else gets into a snapshot or out of one.

/** Kubernetes and Helm write an unset field as null. */
export const maybe = <T extends z.ZodType>(schema: T) =>
  z.preprocess((input) => input ?? undefined, schema.optional()).optional();

export const objectName = matching(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, 'the name of a Kubernetes object');
export const kindName = matching(/^[A-Za-z][A-Za-z0-9]*$/, 'the name of a kind', 63);
export const zoneName = matching(/^[a-z0-9][-a-z0-9]*$/, 'the name of a zone', 63);
export const instanceId = matching(/^i-[0-9a-f]+$/, 'an instance id', 32);
export const time = text('a time', (value) =>
  /^\d{4}-.{15,30}$/.test(value) && Date.parse(value) >= 0 ? undefined : 'must be a time such as 2026-01-31T12:00:00Z',
).transform((value) => new Date(value).toISOString().replace('.000Z', 'Z'));
export const amount = whole(0);
export const key = matching(/^[\w./-]+$/, 'a key of letters, digits, "-", "_", "." and "/"', 317);
const word = matching(/^[\w.-]*$/, 'a value of letters, digits, "-", "_" and "."');
const words = maybe(list(word));

export const labels = z.record(
  key,
  z.preprocess((input) => input ?? '', word),
);
export const quantities = z.record(
  key,
  z.preprocess(
    (input) => (typeof input === 'number' ? String(input) : input),
    matching(/^\+?[\d.]+([eE][+-]?\d+|[a-zA-Z]{1,2})?$/, 'a quantity such as 500m or 2Gi', 40),
  ),
);
export const numberOrShare = z.union([amount, matching(/^\d+%$/, 'a number or a percentage', 5)]);

/** The annotations that noderoll acts on, each with the values that mean something. */
const ANNOTATIONS: Record<string, RegExp> = {
  'karpenter.sh/do-not-disrupt': /^true$/,
  'cyclops.atlassian.com/do-not-disrupt': /^true$/,
  'cluster-autoscaler.kubernetes.io/safe-to-evict': /^false$/,
  'noderoll.dev/drain-order': /^-?\d{1,10}$/,
  'noderoll.dev/do-not-replace-unhealthy': /^(true|false)$/,
  [SURGE_ANNOTATION]: /^(true|false)$/i,
};

export const annotations = z.unknown().transform((all) => {
  const kept = Object.entries(ANNOTATIONS).flatMap(([name, pattern]) => {
    const value = verbatim.safeParse(isMapping(all) ? all[name] : undefined).data;
    return value !== undefined && pattern.test(value) ? [[name, value] as const] : [];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
});

export const taint = z.object({
  key,
  value: maybe(word),
  effect: oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
});

const requirements = maybe(list(z.object({ key, operator: word, values: words })));
export const selector = z.object({ matchLabels: maybe(labels), matchExpressions: requirements });
const nodeTerm = z.object({ matchExpressions: requirements, matchFields: requirements });
export const nodeSelector = z.object({ nodeSelectorTerms: list(nodeTerm) });

interface KeyedTerm {
  labelSelector?: z.output<typeof selector>;
  matchLabelKeys?: string[];
  mismatchLabelKeys?: string[];
}

/** The API server adds a requirement for each of these keys to a new pod, and refuses one that has it already. */
function asSubmitted<T extends KeyedTerm>(term: T): T {
  const keys = [...(term.matchLabelKeys ?? []), ...(term.mismatchLabelKeys ?? [])];
  const matchExpressions = term.labelSelector?.matchExpressions?.filter((each) => !keys.includes(each.key));
  return matchExpressions ? { ...term, labelSelector: { ...term.labelSelector, matchExpressions } } : term;
}

const keyedTerm = { topologyKey: key, labelSelector: maybe(selector), matchLabelKeys: maybe(list(key)) };

const podTerm = z
  .object({ ...keyedTerm, mismatchLabelKeys: maybe(list(key)), namespaces: words, namespaceSelector: maybe(selector) })
  .transform(asSubmitted);

const podAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: maybe(list(podTerm)),
  preferredDuringSchedulingIgnoredDuringExecution: maybe(list(z.object({ weight: amount, podAffinityTerm: podTerm }))),
});

const nodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: maybe(nodeSelector),
  preferredDuringSchedulingIgnoredDuringExecution: maybe(list(z.object({ weight: amount, preference: nodeTerm }))),
});

const spread = z
  .object({
    ...keyedTerm,
    maxSkew: amount,
    whenUnsatisfiable: word,
    minDomains: maybe(amount),
    nodeAffinityPolicy: maybe(word),
    nodeTaintsPolicy: maybe(word),
  })
  .transform(asSubmitted);

const toleration = z.object({
  key: maybe(z.union([z.literal(''), key])),
  operator: maybe(word),
  value: maybe(word),
  effect: maybe(word),
  tolerationSeconds: maybe(whole(-Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER)),
});

/** A list without the items that decide nothing. */
const only = <T extends z.ZodType>(item: T, matters: (item: z.output<T>) => unknown) =>
  maybe(list(item).transform((all) => (all.some(matters) ? all.filter(matters) : undefined)));

const resources = maybe(z.object({ requests: maybe(quantities), limits: maybe(quantities) }));

const container = z.object({
  name: objectName,
  resources,
  /** An init container with `Always` runs beside the others, and so adds to their requests. */
  restartPolicy: maybe(word),
  ports: only(
    z.object({ containerPort: amount, hostPort: maybe(amount), protocol: maybe(word) }),
    ({ hostPort }) => hostPort,
  ),
});

const volume = z.object({
  name: objectName,
  persistentVolumeClaim: maybe(z.object({ claimName: objectName })),
  emptyDir: maybe(z.object({})),
});

export const podSpec = z.object({
  nodeName: maybe(word),
  nodeSelector: maybe(labels),
  affinity: maybe(
    z.object({
      nodeAffinity: maybe(nodeAffinity),
      podAffinity: maybe(podAffinity),
      podAntiAffinity: maybe(podAffinity),
    }),
  ),
  topologySpreadConstraints: maybe(list(spread)),
  tolerations: maybe(list(toleration)),
  schedulingGates: maybe(list(z.object({ name: key }))),
  priorityClassName: maybe(word),
  hostNetwork: maybe(flag),
  restartPolicy: maybe(word),
  terminationGracePeriodSeconds: maybe(whole(0, Number.MAX_SAFE_INTEGER)),
  resources,
  initContainers: maybe(list(container)),
  containers: list(container),
  volumes: only(volume, (each) => each.persistentVolumeClaim ?? each.emptyDir),
});

export type PodSpec = z.output<typeof podSpec>;

export const strategy = z.object({
  type: maybe(word),
  rollingUpdate: maybe(z.object({ maxSurge: maybe(numberOrShare), maxUnavailable: maybe(numberOrShare) })),
});

export const budgetSpec = z.object({
  selector: maybe(selector),
  minAvailable: maybe(numberOrShare),
  maxUnavailable: maybe(numberOrShare),
  unhealthyPodEvictionPolicy: maybe(word),
});

/** The limits that can keep a pod from being made. The others count objects that a snapshot does not hold. */
const POD_QUOTA = /^((count\/)?pods|cpu|memory|ephemeral-storage|hugepages-.*|(requests|limits)\.(?!storage$).*)$/;

export const quotaSpec = z.object({
  hard: maybe(
    quantities.transform((all) => Object.fromEntries(Object.entries(all).filter(([k]) => POD_QUOTA.test(k)))),
  ),
  scopes: words,
  scopeSelector: maybe(
    z.object({ matchExpressions: maybe(list(z.object({ scopeName: word, operator: word, values: words }))) }),
  ),
});

export const preemptionPolicy = maybe(oneOf('Never', 'PreemptLowerPriority'));
export const priority = whole(-(2 ** 31));

export const condition = z.object({
  type: key,
  status: oneOf('True', 'False', 'Unknown'),
  lastTransitionTime: maybe(time),
});
