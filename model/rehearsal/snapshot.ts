import { z } from 'zod';
import { InputError } from '../input/errors';
import { NODEROLL_API } from '../input/schema';
import { flag, list, matching, oneOf } from '../input/values';
import * as allowed from './allowlist';
import { amount, maybe, objectName } from './allowlist';
import { OMISSION_KINDS } from './omissions';

// The stored form of a cluster. The sandbox reads it too, as a scenario, with a schema of its own.

export const SNAPSHOT_VERSION = 1;

/** What a rehearsal's control plane is asked to hold at most. */
export const SNAPSHOT_LIMITS = {
  nodes: 250,
  pods: 7500,
  DaemonSets: 100,
  /** Of any other one kind. */
  objects: 10_000,
  /** Of a file. What kubectl prints is about twenty times the size of its snapshot. */
  bytes: 128 * 2 ** 20,
  /** Of what is kept of a file, as JSON. Aliases can make that larger than the file. */
  keptBytes: 48 * 2 ** 20,
} as const;

export function refuseBeyondLimits(counts: Record<string, number>, source?: string): void {
  for (const [what, found] of Object.entries(counts)) {
    const limit =
      what === 'nodes' || what === 'pods' || what === 'DaemonSets' ? SNAPSHOT_LIMITS[what] : SNAPSHOT_LIMITS.objects;
    if (found <= limit) continue;
    const message = `has more than ${limit} ${what}, which is the most that a rehearsal takes. Use noderoll plan, or give --from the objects of fewer nodes`;
    throw new InputError([{ message }], source ?? 'The cluster');
  }
}

const groupName = matching(/^[^\p{C}]+$/u, 'the name of an Auto Scaling group', 255);
const named = { namespace: objectName, name: objectName };
const marked = { labels: maybe(allowed.labels), annotations: maybe(allowed.annotations) };
const machine = {
  labels: allowed.labels,
  taints: maybe(list(allowed.taint)),
  allocatable: allowed.quantities,
};
/** Default: Ready. */
const state = maybe(oneOf('unready', 'crashing', 'pending', 'completed', 'failed'));

const group = z.strictObject({
  name: groupName,
  min: amount,
  max: amount,
  zones: list(allowed.zoneName).min(1).max(20),
  suspended: maybe(list(allowed.kindName)),
  /** AWS chooses the zones of its new instances, as with a warm pool, mixed markets or a launch configuration. */
  choosesZones: maybe(flag),
  weighted: maybe(flag),
  /** What its new nodes are like. Each gets its own host name and zone. */
  newNodes: z.strictObject(machine),
});

const node = z.strictObject({
  name: objectName,
  instanceId: maybe(allowed.instanceId),
  group: maybe(groupName),
  zone: allowed.zoneName,
  /** It is not what its group would launch now. */
  stale: maybe(flag),
  createdAt: maybe(allowed.time),
  unschedulable: maybe(flag),
  annotations: marked.annotations,
  ...machine,
  conditions: maybe(list(allowed.condition)),
});

const workload = z.strictObject({
  kind: oneOf('ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job'),
  ...named,
  annotations: marked.annotations,
  replicas: maybe(amount),
  selector: maybe(allowed.selector),
  /** Of a ReplicaSet: its Deployment, and its place among that one's revisions. */
  deployment: maybe(objectName),
  revision: maybe(amount),
  /** Of a StatefulSet. */
  podManagementPolicy: maybe(oneOf('OrderedReady', 'Parallel')),
  firstOrdinal: maybe(amount),
  claimTemplates: maybe(list(objectName)),
  /** Of a Job: the retries that it has left. */
  backoffLimit: maybe(amount),
  template: z.strictObject({ ...marked, state, spec: allowed.podSpec }),
});

const deployment = z.strictObject({
  ...named,
  annotations: marked.annotations,
  replicas: amount,
  selector: allowed.selector,
  strategy: maybe(allowed.strategy),
  paused: maybe(flag),
});

const pod = z.strictObject({
  ...named,
  node: maybe(objectName),
  /** A workload of the snapshot; `Node`, for a static pod; or, with `operator`, any other controller. */
  owner: maybe(z.strictObject({ kind: allowed.kindName, name: objectName, operator: maybe(flag) })),
  state,
  /** From its creation until it was Ready, where that is known. */
  startSeconds: maybe(amount),
  /** Each of these three defaults to that of its workload's template. */
  ...marked,
  spec: maybe(allowed.podSpec),
});

/** The lists of a snapshot, with the schema of an item of each. */
export const SNAPSHOT_LISTS = {
  groups: group,
  nodes: node,
  namespaces: z.strictObject({ name: objectName, ...marked }),
  priorityClasses: z.strictObject({
    name: objectName,
    value: allowed.priority,
    preemptionPolicy: allowed.preemptionPolicy,
  }),
  /** Each is a claim together with the PersistentVolume that it is bound to. */
  volumes: z.strictObject({
    namespace: objectName,
    claim: objectName,
    name: objectName,
    labels: marked.labels,
    /** Several nodes can use it at once. */
    shared: maybe(flag),
    nodeAffinity: maybe(allowed.nodeSelector),
  }),
  deployments: deployment,
  workloads: workload,
  pods: pod,
  budgets: z.strictObject({
    ...named,
    spec: allowed.budgetSpec,
    operator: maybe(z.strictObject({ kind: allowed.kindName, name: objectName })),
    /** How many disruptions it allowed. The copy is checked against that. */
    allowed: maybe(amount),
  }),
  quotas: z.strictObject({ ...named, spec: allowed.quotaSpec }),
  notModelled: z.strictObject({
    kind: oneOf(...OMISSION_KINDS),
    names: list(matching(/^[^\p{C}]+$/u, 'a name', 600)),
  }),
};

export const snapshotHeader = z.strictObject({
  apiVersion: z.literal(NODEROLL_API),
  kind: z.literal('Snapshot'),
  version: amount.pipe(z.literal(SNAPSHOT_VERSION)),
  takenAt: maybe(allowed.time),
  region: matching(/^[a-z]{2,}(-[a-z]+)+-\d+$/, 'the name of a region', 32),
});

export type ListName = keyof typeof SNAPSHOT_LISTS;
export type Item<Name extends ListName> = z.output<(typeof SNAPSHOT_LISTS)[Name]>;
export type Snapshot = z.output<typeof snapshotHeader> & { [Name in ListName]: Item<Name>[] };

export const workloadKey = (namespace: string, { kind, name }: { kind: string; name: string }) =>
  `${kind} ${namespace}/${name}`;

/** Refuses a snapshot whose parts do not fit together, or whose controllers would make more pods than the limit. */
export function checkSnapshot(snapshot: Snapshot, source?: string): Snapshot {
  const { groups, nodes, pods, workloads, deployments } = snapshot;
  const total = (all: { replicas?: number }[]) => all.reduce((sum, { replicas = 0 }) => sum + replicas, 0);
  const standalone = workloads.filter((each) => each.deployment === undefined);
  const wanted = Math.max(pods.length, total(workloads), total(standalone) + total(deployments));
  const daemonSets = workloads.filter(({ kind }) => kind === 'DaemonSet').length;
  refuseBeyondLimits({ nodes: nodes.length, pods: wanted, DaemonSets: daemonSets }, source);

  const zones = new Map(groups.map(({ name, zones: own }) => [name, own]));
  const nodeNames = new Set(nodes.map(({ name }) => name));
  const owners = new Set(workloads.map((each) => workloadKey(each.namespace, each)));
  const messages = [
    nodes.length === 0 && 'holds no node',
    zones.size < groups.length && 'has two groups of one name',
    nodeNames.size < nodes.length && 'has two nodes of one name',
    ...nodes.map(
      ({ name, group: own, zone }) =>
        own !== undefined &&
        !zones.get(own)?.includes(zone) &&
        `node ${name} is in group ${own} and zone ${zone}, but no group of that name has that zone`,
    ),
    ...pods.map(({ namespace, name, node: host, owner, spec }) => {
      const what = `pod ${namespace}/${name}`;
      if (host !== undefined && !nodeNames.has(host)) return `${what} is on node ${host}, which is not among the nodes`;
      if (owner && !owner.operator && owner.kind !== 'Node')
        return !owners.has(workloadKey(namespace, owner)) && `${what} has an owner that is not among the workloads`;
      return !spec && `${what} has no spec, and no workload to take one from`;
    }),
  ].filter((message) => message !== false);
  if (messages.length === 0) return snapshot;
  throw new InputError(
    messages.map((message) => ({ message })),
    source,
  );
}
