import type { KubernetesObject, V1Node } from '@kubernetes/client-node';
import type { Node, Pod } from '../../model/cluster';
import type { NodeEdit } from '../../model/marks';
import type { InstanceRef } from '../../model/reports';
import { Batcher } from '../batcher';
import { toAttachment, toBudget, toController, toDaemonSet, toNode, toPod } from './convert';
import { Mirror } from './mirror';
import { failedWith, Transport } from './transport';

const MANY_PODS = 1000;

const nodePath = (name: string) => `/api/v1/nodes/${encodeURIComponent(name)}`;

/** What a waiter returns to go on waiting: until one of `keys` changes, or `atLatest` comes. */
export class Again {
  constructor(
    readonly keys: string[],
    readonly atLatest?: number,
  ) {}
}

/**
 * The cluster, as the activities see it: watched mirrors for waiting, and direct reads for what must be certain.
 * Mirrors are keyed by node name, instance id, namespace and UID; these cannot be mistaken for each other in practice,
 * and a clash would only wake a waiter for nothing.
 */
export class Cluster {
  readonly api: Transport;
  readonly nodes;
  readonly pods;
  readonly budgets;
  readonly attachments;
  readonly daemonSets;
  readonly replicaSets;
  readonly statefulSets;

  private readonly mirrors: { close(): void }[] = [];
  private readonly listeners = new Set<(keys?: string[]) => void>();
  private readonly nodeLists = new Batcher<null, Node[]>({ lanes: 1 });

  constructor(kubeconfig?: string) {
    this.api = new Transport(kubeconfig);
    this.nodes = this.mirror('/api/v1/nodes', toNode, (node) => [node.name, node.instanceId]);
    this.pods = this.mirror('/api/v1/pods', toPod, (pod) => [pod.nodeName, pod.owner?.uid]);
    this.budgets = this.mirror('/apis/policy/v1/poddisruptionbudgets', toBudget, (budget) => [budget.namespace]);
    this.attachments = this.mirror('/apis/storage.k8s.io/v1/volumeattachments', toAttachment, (a) => [a.nodeName]);
    this.daemonSets = this.mirror('/apis/apps/v1/daemonsets', toDaemonSet, () => []);
    this.replicaSets = this.mirror('/apis/apps/v1/replicasets', toController, ({ uid }) => [uid]);
    this.statefulSets = this.mirror('/apis/apps/v1/statefulsets', toController, ({ uid }) => [uid]);
  }

  /** Runs `look` again after each change that it asks for, until it has an answer. No change is missed in between. */
  async until<T>(signal: AbortSignal, look: () => Promise<T | Again>): Promise<T> {
    const changed = new Set<string | undefined>();
    let wake: () => void = () => undefined;
    const listener = (keys: (string | undefined)[] = [undefined]) => {
      for (const key of keys) changed.add(key);
      wake();
    };
    const onAbort = () => listener();
    this.listeners.add(listener);
    signal.addEventListener('abort', onAbort);
    try {
      for (;;) {
        signal.throwIfAborted();
        changed.clear();
        const answer = await look();
        if (!(answer instanceof Again)) return answer;
        const wanted = new Set([undefined, ...answer.keys]);
        const timer = setTimeout(onAbort, Math.min(60_000, (answer.atLatest ?? Infinity) - Date.now()));
        await new Promise<void>((resolve) => {
          wake = () => {
            if ([...changed].some((key) => wanted.has(key))) setImmediate(resolve);
            changed.clear();
          };
          wake();
        });
        clearTimeout(timer);
      }
    } finally {
      this.listeners.delete(listener);
      signal.removeEventListener('abort', onAbort);
    }
  }

  /** Tells how many replicas a ReplicaSet or StatefulSet wants, by its UID. */
  async replicas(): Promise<(uid: string) => number | undefined> {
    const kinds = await Promise.all([this.replicaSets.view(), this.statefulSets.view()]);
    return (uid) => kinds.flatMap((kind) => kind.at(uid))[0]?.replicas;
  }

  /** Asks the API server. Callers at the same moment share one list. */
  listNodes(): Promise<Node[]> {
    return this.nodeLists.ask('all', null, async () => (await this.api.list('/api/v1/nodes', toNode)).items);
  }

  /**
   * Asks the API server. Before Kubernetes 1.31, or on an old etcd, it answers a consistent read by decoding every pod
   * of the cluster. So among many pods, unless the answer has to be `consistent`, its cache is asked for nothing older
   * than our mirror.
   */
  async listPodsOn(nodeName: string, { consistent = false } = {}): Promise<Pod[]> {
    const { size, latestChange: resourceVersion } = this.pods;
    const cached = !consistent &&
      size >= MANY_PODS &&
      resourceVersion && { resourceVersion, resourceVersionMatch: 'NotOlderThan' };
    const query = { fieldSelector: `spec.nodeName=${nodeName}`, ...cached };
    return (await this.api.list('/api/v1/pods', toPod, query)).items;
  }

  /** The instance's Node as the API server has it now. Names are reused, so the provider id decides. */
  async nodeOf({ instanceId, nodeName }: InstanceRef): Promise<Node | undefined> {
    const name = (await this.nodes.view()).at(instanceId)[0]?.name ?? nodeName;
    if (name === undefined) return (await this.listNodes()).find((node) => node.instanceId === instanceId);
    const raw = await this.api.find<V1Node>(nodePath(name));
    const node = raw && toNode(raw);
    return node?.instanceId === instanceId ? node : undefined;
  }

  /** Applies an edit under an optimistic lock, working it out afresh after each conflict. */
  async editNode(node: Node, edit: (node: Node) => NodeEdit | undefined, signal: AbortSignal): Promise<void> {
    for (let current = node; current.uid === node.uid;) {
      const change = edit(current);
      if (!change) return;
      const { annotations, labels, taints, unschedulable } = change;
      const patch = {
        metadata: { resourceVersion: current.version, annotations, labels },
        spec: { taints, unschedulable },
      };
      try {
        await this.api.send('PATCH', nodePath(node.name), patch, signal);
        return;
      } catch (error) {
        if (!failedWith(error, 404, 409)) throw error;
      }
      const raw = await this.api.find<V1Node>(nodePath(node.name));
      if (!raw) return;
      current = toNode(raw);
    }
  }

  async deleteNode({ name, uid }: Node, signal: AbortSignal): Promise<void> {
    try {
      await this.api.send('DELETE', nodePath(name), { preconditions: { uid } }, signal);
    } catch (error) {
      if (!failedWith(error, 404, 409)) throw error;
    }
  }

  close(): void {
    for (const mirror of this.mirrors) mirror.close();
    this.api.close();
  }

  private mirror<Raw extends KubernetesObject, T>(
    path: string,
    convert: (raw: Raw) => T,
    keys: (item: T) => (string | undefined)[],
  ) {
    const onChange = (changed?: string[]) => this.listeners.forEach((listener) => listener(changed));
    const mirror = new Mirror(this.api, { path, convert, keys, onChange });
    this.mirrors.push(mirror);
    return mirror;
  }
}
