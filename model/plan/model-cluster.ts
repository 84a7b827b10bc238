import { type Budget, nameOf, type Node, type Pod, type Volume } from '../clients/kubernetes';
import { selects } from '../clients/label-selector';
import { admits, tolerates } from '../cycle/placement';
import { lastingTaints } from '../cycle/readiness';
import { RETIRING_TAINT } from '../retirement/marks';
import { belongsToNode, budgetsOver, CORDON, isFinished, isServing, podsUnder } from '../retirement/pods';
import { groupBy, sumBy } from '../runtime/lists';

/** A full cluster of thousands of nodes would take minutes. After so many looks at a node, room is taken for granted. */
const MOST_LOOKS = 2_000_000;
const ELSEWHERE = '(elsewhere)';

export interface ClusterState {
  nodes: Node[];
  pods: Pod[];
  budgets: Budget[];
  volumes: Volume[];
  /** The UIDs of the StatefulSets that make a pod only while those before it are Ready. */
  ordered?: ReadonlySet<string>;
}

/**
 * A copy of a quiet cluster, on which a plan plays its evictions. Controllers, the scheduler and the disruption
 * controller act at once. The scheduler knows selectors, taints, CPU, memory, preemption, volumes and anti-affinity.
 */
export class ModelCluster {
  private readonly nodes: Map<string, Node>;
  /** In the order in which the scheduler tries them. */
  private hosts: Node[];
  private readonly index = new Map<string, Set<Pod>>();
  private readonly budgets: Map<string, Budget[]>;
  private readonly volumes: Map<string | undefined, Volume>;
  /** The pods that wait for room, with what each will be once it has some. */
  private readonly waiting = new Map<Pod, Pod>();
  private readonly ordered;
  private looks = 0;

  /** The scheduler avoids the nodes that are `leaving`. */
  constructor({ nodes, pods, budgets, volumes, ordered }: ClusterState, leaving: ReadonlySet<string>) {
    this.ordered = ordered;
    this.nodes = new Map(nodes.map((node) => [node.name, node]));
    this.hosts = nodes.toSorted((a, b) => Number(leaving.has(a.name)) - Number(leaving.has(b.name)));
    this.volumes = new Map(volumes.map((volume) => [volume.claim, volume]));
    // A status that is merely late will be there by the time of the drain, and what it will say is not known.
    const known = budgets.filter(({ stale, failure }) => !stale || failure !== undefined);
    this.budgets = groupBy(structuredClone(known), ({ namespace }) => namespace);
    const live = pods.filter((pod) => !isFinished(pod) && !pod.deletion);
    for (const pod of live) this.file(pod);
    // One that fits somewhere already is held back by a rule that is not known here, and that a new node will not lift.
    for (const pod of live.filter((each) => each.trouble === 'Unschedulable' && !this.hostFor(each, this.hosts))) {
      this.waiting.set(pod, started(pod));
    }
  }

  podsOn = (nodeName: string) => [...(this.index.get(`node/${nodeName}`) ?? [])];
  podsOf = (ownerUid: string) => [...(this.index.get(`owner/${ownerUid}`) ?? [])];
  markedOf = (deploymentUid: string) => [...(this.index.get(`surge/${deploymentUid}`) ?? [])];
  covered = (budget: Budget) => podsUnder(budget, this.podsIn(budget.namespace));
  budgetsOver = (pod: Pod) => budgetsOver(pod, this.budgets.get(pod.namespace) ?? []);
  isWaiting = (pod: Pod) => this.waiting.has(pod);

  /** From now on it is tried last, for the pods that tolerate the cordon. */
  cordon(node: Node): void {
    const cordoned = { ...node, unschedulable: true, taints: [...node.taints, RETIRING_TAINT] };
    this.hosts = [...this.hosts.filter(({ name }) => name !== node.name), cordoned];
  }

  /** Returns the successor, if a controller makes one. It is as healthy as the pod was, unless the node was at fault. */
  evict(pod: Pod, from: Node): Pod | undefined {
    this.remove(pod);
    return !pod.owner || belongsToNode(pod) || this.unreadyBefore(pod) ? undefined : this.addSuccessor(pod, from);
  }

  addSuccessor(pod: Pod, from: Node): Pod {
    const next = { ...(from.ready ? pod : started(pod)), uid: `${pod.uid}+`, surge: undefined };
    const nodeName = pod.pinnedBy === 'nodeName' ? from.name : this.hostFor(next, this.hosts);
    if (nodeName !== undefined) return this.add({ ...next, nodeName });
    const pending = this.add({
      ...next,
      nodeName: undefined,
      phase: 'Pending',
      ready: false,
      trouble: 'Unschedulable',
    });
    this.waiting.set(pending, next);
    return pending;
  }

  /** The pod that keeps this one's StatefulSet from making it again. */
  unreadyBefore({ owner, name }: Pod): Pod | undefined {
    if (!owner || !this.ordered?.has(owner.uid)) return undefined;
    const isBefore = (other: Pod) => other.name.localeCompare(name, 'en', { numeric: true }) < 0;
    return this.podsOf(owner.uid).find((other) => isBefore(other) && !other.ready && !this.isWaiting(other));
  }

  /** For a change that leaves the pod as healthy as it was, under the same budgets. */
  update(pod: Pod, changed: Pod): void {
    this.unfile(pod);
    this.file(changed);
  }

  /** Takes a pod off its node as if somebody had mended what kept it there. */
  waive(pod: Pod): void {
    this.update(pod, { ...pod, nodeName: ELSEWHERE, surge: undefined });
  }

  /** Adds a node like `old` in its zone, with its DaemonSet and static pods. The pods that wait for room get it first. */
  addReplacement(old: Node, daemons: Pod[]): void {
    const name = `the replacement of ${old.name}`;
    const lasting = lastingTaints([old]);
    const node: Node = {
      ...old,
      ...{ name, instanceId: undefined, ready: true, unreachable: false, unschedulable: false },
      labels: Object.fromEntries(
        Object.entries(old.labels).map(([key, value]) => [key, value === old.name ? name : value]),
      ),
      taints: old.taints.filter(({ key }) => lasting.includes(key)),
    };
    node.labels['kubernetes.io/hostname'] = name;
    this.nodes.set(name, node);
    this.hosts.unshift(node);
    for (const pod of daemons) this.add({ ...(old.ready ? pod : started(pod)), uid: `${pod.uid}+`, nodeName: name });
    for (const [pending, next] of [...this.waiting].sort(([a], [b]) => (b.priority ?? 0) - (a.priority ?? 0))) {
      const nodeName = this.hostFor(next, [node]);
      if (nodeName === undefined) continue;
      this.waiting.delete(pending);
      this.remove(pending);
      this.add({ ...next, nodeName });
    }
  }

  /** Returns the successors of the pods that stop with it. */
  terminate(node: Node): Pod[] {
    this.hosts = this.hosts.filter(({ name }) => name !== node.name);
    return this.podsOn(node.name).flatMap((pod) => {
      if (pod.pinnedBy !== 'nodeName') return this.evict(pod, node) ?? [];
      this.remove(pod);
      return [];
    });
  }

  private podsIn(namespace: string): Pod[] {
    return [...(this.index.get(`namespace/${namespace}`) ?? [])];
  }

  private hostFor(pod: Pod, hosts: Node[]): string | undefined {
    if (this.looks > MOST_LOOKS) return ELSEWHERE;
    const { placement, namespace } = pod;
    const volumes = pod.claims
      .filter((name) => !pod.ephemeralClaims?.includes(name))
      .flatMap((name) => this.volumes.get(nameOf({ namespace, name })) ?? []);
    const taken = (pod.avoids ?? []).map(({ topologyKey, selector }) => {
      const rivals = this.podsIn(namespace).filter(({ labels }) => selects(selector, labels));
      this.looks += rivals.length;
      const values = rivals.flatMap(({ nodeName = '' }) => this.nodes.get(nodeName)?.labels[topologyKey] ?? []);
      return { topologyKey, values: new Set<string | undefined>(values) };
    });
    return hosts.find((node) => {
      this.looks += 1;
      return (
        node.ready &&
        (!node.unschedulable || tolerates(placement.tolerations, CORDON)) &&
        admits(node, placement) &&
        volumes.every(({ terms }) =>
          admits(node, { nodeSelector: {}, terms, tolerations: [{ operator: 'Exists' }] }),
        ) &&
        taken.every(({ topologyKey, values }) => !values.has(node.labels[topologyKey])) &&
        this.hasRoom(node, pod)
      );
    })?.name;
  }

  /** Pods of a lower priority are preempted. */
  private hasRoom(node: Node, pod: Pod): boolean {
    const pods = [pod, ...this.podsOn(node.name).filter(({ priority = 0 }) => priority >= (pod.priority ?? 0))];
    return (['cpu', 'memory', 'pods'] as const).every(
      (resource) => sumBy(pods, ({ requests }) => requests[resource]) <= node.allocatable[resource],
    );
  }

  private add(pod: Pod): Pod {
    this.file(pod);
    this.count(pod, 1);
    return pod;
  }

  private remove(pod: Pod): void {
    this.unfile(pod);
    this.count(pod, -1);
  }

  private count(pod: Pod, change: number): void {
    for (const budget of isServing(pod) ? this.budgetsOver(pod) : []) {
      if (budget.failure !== undefined) continue;
      budget.healthy += change;
      budget.allowed = budget.expected > 0 ? Math.max(0, budget.healthy - budget.needed) : 0;
    }
  }

  private file(pod: Pod): void {
    for (const key of keysOf(pod)) this.index.set(key, (this.index.get(key) ?? new Set<Pod>()).add(pod));
  }

  private unfile(pod: Pod): void {
    for (const key of keysOf(pod)) this.index.get(key)?.delete(pod);
  }
}

function keysOf({ nodeName = '', owner, namespace, surge }: Pod): string[] {
  const keys = [`node/${nodeName}`, `owner/${owner?.uid ?? ''}`, `namespace/${namespace}`];
  return surge ? [...keys, `surge/${surge.deployment.uid}`] : keys;
}

function started(pod: Pod): Pod {
  return { ...pod, phase: 'Running', ready: true, trouble: undefined, troubleMessage: undefined };
}
