import { z } from 'zod';

// The scenario that `noderoll snapshot` writes. It may come from a stranger, so it holds no manifests: each object is
// built here from named fields, and is of a kind that makes no controller call an address or read a file.

const name = z.string().regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, 'must be the name of a Kubernetes object');
const count = z.int().min(0);
const labels = z.record(z.string(), z.string());
/** Left to the API server to check. */
const fields = z.record(z.string(), z.unknown());
const state = z.enum(['unready', 'crashing', 'pending', 'completed', 'failed']).optional();
const named = { namespace: name, name };
const marked = { labels: labels.optional(), annotations: labels.optional() };
const podSpec = z.looseObject({
  nodeName: z.string().optional(),
  containers: z.array(fields),
  initContainers: z.array(fields).optional(),
});
const machine = {
  labels,
  taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })).optional(),
  allocatable: labels,
};
const listOf = <Shape extends z.ZodRawShape>(shape: Shape) => z.array(z.object(shape)).default([]);

export const snapshotSchema = z.object({
  kind: z.literal('Snapshot'),
  version: z.literal(1, 'must be 1; a later snapshot needs a later noderoll'),
  region: z.string().regex(/^[a-z]{2,}(-[a-z]+)+-\d+$/, 'must be like us-east-1'),
  groups: listOf({
    name: z.string(),
    min: count,
    max: count,
    zones: z.array(name),
    suspended: z.array(z.string()).optional(),
    choosesZones: z.boolean().optional(),
    weighted: z.boolean().optional(),
    newNodes: z.object(machine),
  }),
  nodes: listOf({
    name,
    group: z.string().optional(),
    zone: name,
    stale: z.boolean().optional(),
    createdAt: z.string().optional(),
    unschedulable: z.boolean().optional(),
    annotations: marked.annotations,
    ...machine,
    conditions: z.array(z.looseObject({ type: z.string(), status: z.string() })).optional(),
  }),
  namespaces: listOf({ name, ...marked }),
  priorityClasses: listOf({ name, value: z.int(), preemptionPolicy: z.string().optional() }),
  volumes: listOf({
    ...named,
    claim: name,
    labels: marked.labels,
    shared: z.boolean().optional(),
    nodeAffinity: fields.optional(),
  }),
  deployments: listOf({
    ...named,
    annotations: marked.annotations,
    replicas: count,
    selector: fields,
    strategy: z
      .looseObject({
        type: z.string().optional(),
        rollingUpdate: z.looseObject({ maxSurge: z.union([count, z.string()]).optional() }).optional(),
      })
      .optional(),
    paused: z.boolean().optional(),
  }),
  workloads: listOf({
    kind: z.enum(['ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job']),
    ...named,
    annotations: marked.annotations,
    replicas: count.optional(),
    selector: fields.optional(),
    deployment: name.optional(),
    revision: count.optional(),
    podManagementPolicy: z.string().optional(),
    firstOrdinal: count.optional(),
    claimTemplates: z.array(name).optional(),
    backoffLimit: count.optional(),
    template: z.object({ ...marked, state, spec: podSpec }),
  }),
  pods: listOf({
    ...named,
    node: name.optional(),
    owner: z.object({ kind: z.string(), name, operator: z.boolean().optional() }).optional(),
    state,
    ...marked,
    spec: podSpec.optional(),
  }),
  budgets: listOf({ ...named, spec: fields, operator: z.object({ kind: z.string(), name }).optional() }),
  quotas: listOf({ ...named, spec: fields }),
});

export type Snapshot = z.output<typeof snapshotSchema>;
export type Item<List extends keyof Snapshot> = Snapshot[List] extends (infer Each)[] ? Each : never;

export const zonesOf = ({ groups, nodes }: Snapshot) =>
  [...new Set([...groups.flatMap(({ zones }) => zones), ...nodes.map(({ zone }) => zone)])].sort();
