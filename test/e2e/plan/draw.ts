import { omit } from 'es-toolkit';
import { Random } from '../../../sandbox/random';

const LIMITS = [
  ...[0, 1, 1, 1, '50%', '100%'].map((maxUnavailable) => ({ maxUnavailable })),
  ...[0, 1, 1, 2, '50%'].map((minAvailable) => ({ minAvailable })),
];
const WORK = [
  ...Array(3).fill({ action: 'drain' }),
  ...Array(2).fill({ action: 'retire', shrink: true }),
  { action: 'retire' },
  ...['Surge', 'Surge', 'TerminateFirst'].map((strategy) => ({ action: 'cycle', strategy })),
];
/** Each is drawn for one workload at most: the plan does not promise which of two would get the last room. */
const QUIRKS = ['big', 'apart', 'tolerant', 'pinned', 'protected', 'important'];

/** A small cluster, and what to do to its first node or, for a cycle, to its group. */
export function draw(seed: number) {
  const random = new Random(seed, 'plan');
  const chance = (percent) => random.between(1, 100) <= percent;
  const budget = () => ({
    ...random.pick(LIMITS),
    unhealthyPodEvictionPolicy: random.pick([undefined, 'IfHealthyBudget', 'AlwaysAllow']),
  });
  const podSurge = new Random(seed, 'pod-surge').pick([undefined, true]);
  const work = { ...random.pick(WORK), podSurge };
  const quirks = [...QUIRKS];
  const workloads = Array.from({ length: random.between(1, 3) }, (_, at) => {
    const kind = random.pick([...Array(4).fill('Deployment'), 'StatefulSet', 'StatefulSet', 'Pod', 'Job', 'DaemonSet']);
    const isReplicated = kind === 'Deployment' || kind === 'StatefulSet';
    return {
      name: `app${at}`,
      kind,
      replicas: isReplicated ? random.between(1, 3) : 1,
      state: random.pick([
        ...Array(9).fill('ready'),
        'unready',
        'crashing',
        'pending',
        ...(kind === 'Pod' ? ['completed'] : []),
      ]),
      crowded: chance(50),
      volumes: kind === 'StatefulSet' && chance(50),
      quirk:
        kind === 'Deployment' && chance(60) ? quirks.splice(random.between(0, quirks.length - 1), 1)[0] : undefined,
      budget: chance(60) ? budget() : undefined,
    };
  });
  return {
    work,
    nodes: work.action === 'cycle' ? 2 : random.between(2, 3),
    zones: chance(40) ? ['us-east-1a', 'us-east-1b'] : ['us-east-1a'],
    /** What keeps new pods off the last node. */
    lastNode: work.action === 'cycle' ? undefined : random.pick([undefined, undefined, undefined, 'taint', 'cordon']),
    workloads,
    budgetOverAll: chance(15) ? budget() : undefined,
  };
}

function specOf({ name, quirk }, node) {
  const rival = { labelSelector: { matchLabels: { app: name } }, topologyKey: 'kubernetes.io/hostname' };
  return {
    big: { spec: { containers: [{ name: 'main', image: name, resources: { requests: { cpu: '9' } } }] } },
    apart: { spec: { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [rival] } } } },
    // The sandbox's scheduler lets a preferred node outweigh a taint, as a real one does not.
    tolerant: { on: undefined, spec: { tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }] } },
    pinned: { spec: { nodeName: node.name } },
    protected: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
    important: { spec: { priorityClassName: 'system-cluster-critical' } },
  }[quirk];
}

export function jobManifest(stage, name, spec = {}, state = 'ready') {
  const template = {
    metadata: { labels: { app: name }, annotations: { 'sandbox.test/state': state } },
    spec: { restartPolicy: 'Never', nodeSelector: { role: stage.name }, containers: [{ name: 'main', image: name }] },
  };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, namespace: stage.name },
    spec: { template, ...spec },
  };
}

/** Makes the drawn cluster on a stage, and waits until it is quiet. */
export async function build({ sandbox }, stage, { workloads, lastNode, budgetOverAll }) {
  const [first] = stage.nodes;
  await Promise.all(
    workloads.map(({ kind, crowded, quirk, ...drawn }) => {
      const fields = omit(drawn, ['budget']);
      if (kind === 'Job') return sandbox.kube.apply(jobManifest(stage, fields.name, {}, fields.state));
      const on = crowded && kind !== 'DaemonSet' ? first.name : undefined;
      return sandbox[`add${kind}`]({
        ...stage.here,
        ...fields,
        on,
        wait: false,
        ...specOf({ ...fields, quirk }, first),
      });
    }),
  );
  const pods = workloads.reduce(
    (sum, { kind, replicas }) => sum + (kind === 'DaemonSet' ? stage.nodes.length : replicas),
    0,
  );
  await stage.until('its pods have settled', () => stage.pods().length === pods && stage.pods().every(hasSettled));

  const taints = [{ key: 'dedicated', effect: 'NoSchedule' }];
  if (lastNode)
    await stage.patchNode(stage.nodes.at(-1), { spec: lastNode === 'taint' ? { taints } : { unschedulable: true } });
  const budgets = [
    ...workloads.flatMap(({ name, budget }) =>
      budget ? { name, selector: { matchLabels: { app: name } }, ...budget } : [],
    ),
    ...(budgetOverAll ? [{ name: 'all', selector: {}, ...budgetOverAll }] : []),
  ];
  await Promise.all(budgets.map((budget) => addAnyBudget(sandbox, stage, budget)));
}

/** Unlike the sandbox's builder, it also takes a budget that Kubernetes cannot compute. */
export async function addAnyBudget(sandbox, stage, { name, ownerReferences = undefined, ...spec }) {
  const metadata = { name, namespace: stage.name, ownerReferences };
  await sandbox.kube.apply({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec });
  await stage.until(
    `budget ${name} has a status`,
    () => sandbox.cluster.budgets.get(`${stage.name}/${name}`)?.status.conditions,
  );
}

export function hasSettled({ metadata, spec, status }) {
  if (metadata.deletionTimestamp) return false;
  return spec.nodeName ? status.startTime : status.conditions?.some(({ reason }) => reason === 'Unschedulable');
}
