import { z } from 'zod';
import { flag, list, verbatim } from '../input/values';
import { isMapping } from '../runtime/mapping';
import * as allowed from './allowlist';
import { amount, maybe, objectName, time } from './allowlist';

// Kubernetes' objects, cut down to what a snapshot is made from, whether they come from the API server or a file.

const owner = z.object({ apiVersion: verbatim, kind: allowed.kindName, name: verbatim, controller: maybe(flag) });

const metadata = z.object({
  name: objectName,
  namespace: objectName.default('default'),
  labels: maybe(allowed.labels),
  annotations: maybe(allowed.annotations),
  ownerReferences: maybe(list(owner)),
  creationTimestamp: maybe(time),
  deletionTimestamp: maybe(time),
});

/** Also has one annotation that is not kept, but says something about the object. */
const metadataWith = (annotation: string) =>
  z.preprocess(
    (input) =>
      isMapping(input) && isMapping(input.annotations) ? { ...input, noted: input.annotations[annotation] } : input,
    metadata.extend({ noted: maybe(verbatim) }),
  );

const template = z.object({
  metadata: maybe(z.object({ labels: maybe(allowed.labels), annotations: maybe(allowed.annotations) })),
  spec: allowed.podSpec,
});

const workload = z.object({
  metadata: metadataWith('deployment.kubernetes.io/revision'),
  spec: z.object({
    replicas: maybe(amount),
    selector: maybe(allowed.selector),
    template,
    podManagementPolicy: maybe(z.enum(['OrderedReady', 'Parallel'])),
    ordinals: maybe(z.object({ start: maybe(amount) })),
    volumeClaimTemplates: maybe(list(z.object({ metadata: z.object({ name: objectName }) }))),
    backoffLimit: maybe(amount),
  }),
  status: maybe(z.object({ failed: maybe(amount) })),
});

const containerStatus = z.object({
  restartCount: maybe(amount),
  state: maybe(z.object({ waiting: maybe(z.object({ reason: maybe(verbatim) })) })),
});

const pod = z.object({
  metadata: metadataWith('karpenter.sh/do-not-disrupt'),
  spec: allowed.podSpec.extend({
    priority: maybe(allowed.priority),
    preemptionPolicy: allowed.preemptionPolicy,
    overhead: maybe(allowed.quantities),
    schedulerName: maybe(verbatim),
    resourceClaims: maybe(list(z.object({}))),
  }),
  status: maybe(
    z.object({
      phase: maybe(verbatim),
      conditions: maybe(list(allowed.condition)),
      containerStatuses: maybe(list(containerStatus)),
    }),
  ),
});

const node = z.object({
  metadata,
  spec: maybe(
    z.object({ providerID: maybe(verbatim), unschedulable: maybe(flag), taints: maybe(list(allowed.taint)) }),
  ),
  status: z.object({ allocatable: allowed.quantities, conditions: maybe(list(allowed.condition)) }),
});

const volume = z.object({
  metadata,
  spec: z.object({
    accessModes: maybe(list(verbatim)),
    claimRef: maybe(z.object({ namespace: maybe(objectName), name: maybe(objectName) })),
    nodeAffinity: maybe(z.object({ required: maybe(allowed.nodeSelector) })),
  }),
  status: maybe(z.object({ phase: maybe(verbatim) })),
});

const budget = z.object({
  metadata,
  spec: allowed.budgetSpec,
  status: maybe(
    z.object({
      disruptionsAllowed: maybe(amount),
      desiredHealthy: maybe(amount),
      expectedPods: maybe(amount),
      conditions: maybe(list(z.object({ reason: maybe(verbatim) }))),
    }),
  ),
});

const deployment = z.object({
  metadata,
  spec: z.object({
    replicas: maybe(amount),
    selector: allowed.selector,
    strategy: maybe(allowed.strategy),
    paused: maybe(flag),
  }),
});

const webhooks = z.object({
  metadata: z.object({ name: verbatim }),
  webhooks: maybe(list(z.object({ rules: maybe(list(z.object({ resources: maybe(list(verbatim)) }))) }))),
});

const ADMISSION = 'admissionregistration.k8s.io/v1';

const kind = <Schema extends z.ZodType>(apiVersion: string, resource: string, schema: Schema) => ({
  apiVersion,
  resource,
  schema,
});

/** All that is read of a cluster. */
export const KINDS = {
  Node: kind('v1', 'nodes', node),
  Pod: kind('v1', 'pods', pod),
  Namespace: kind('v1', 'namespaces', z.object({ metadata })),
  PersistentVolume: kind('v1', 'persistentvolumes', volume),
  ResourceQuota: kind('v1', 'resourcequotas', z.object({ metadata, spec: maybe(allowed.quotaSpec) })),
  Deployment: kind('apps/v1', 'deployments', deployment),
  ReplicaSet: kind('apps/v1', 'replicasets', workload),
  StatefulSet: kind('apps/v1', 'statefulsets', workload),
  DaemonSet: kind('apps/v1', 'daemonsets', workload),
  Job: kind('batch/v1', 'jobs', workload),
  PodDisruptionBudget: kind('policy/v1', 'poddisruptionbudgets', budget),
  ValidatingWebhookConfiguration: kind(ADMISSION, 'validatingwebhookconfigurations', webhooks),
  MutatingWebhookConfiguration: kind(ADMISSION, 'mutatingwebhookconfigurations', webhooks),
};

export type Kind = keyof typeof KINDS;
export type ObjectOf<K extends Kind> = z.output<(typeof KINDS)[K]['schema']>;
export type Objects = { [K in Kind]: ObjectOf<K>[] };

export const KIND_NAMES = Object.keys(KINDS) as Kind[];
export const isKind = (name: unknown): name is Kind => typeof name === 'string' && Object.hasOwn(KINDS, name);
export const noObjects = () => Object.fromEntries(KIND_NAMES.map((name) => [name, []])) as unknown as Objects;

/** Prints everything that `--from` can use. */
export const KUBECTL_COMMAND = `kubectl get -A -o yaml ${KIND_NAMES.map((name) => KINDS[name].resource).join(',')}`;

export const hasFinished = ({ status }: ObjectOf<'Pod'>) => status?.phase === 'Succeeded' || status?.phase === 'Failed';
export const controllerOf = ({ metadata: { ownerReferences } }: Pick<ObjectOf<'Pod'>, 'metadata'>) =>
  ownerReferences?.find(({ controller }) => controller);
