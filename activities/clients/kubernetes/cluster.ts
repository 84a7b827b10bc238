import type { KubernetesObject, V1Node } from '@kubernetes/client-node';
import type { Node, Pod } from '../../../model/clients/kubernetes';
import type { NodeEdit } from '../../../model/retirement/marks';
import type { InstanceRef } from '../../../model/retirement/reports';
import { Batcher } from '../../runtime/batcher';
import { toAttachment, toBudget, toController, toDaemonSet, toNode, toPod, toReplicaSet } from './convert';
import { Informer } from './informer';
import { failedWith, Transport } from './transport';

const PODS = '/api/v1/pods';
const MANY_PODS = 1000;

const nodePath = (name: string) => `/api/v1/nodes/${encodeURIComponent(name)}`;

/** The key of a namespace's pods. It is not the bare name, which wakes those who wait for a budget. */
export const podsIn = (namespace: string) => `${namespace}/pods`;

/** The keys of a Deployment's ReplicaSets, and of its pods that are being surged. */
export const replicaSetsOf = (deploymentUid: string) => `${deploymentUid}/replicasets`;
export const podsSurgedFor = (deploymentUid: string) => `${deploymentUid}/surged`;

/** What a waiter returns to go on waiting: until one of `keys` changes, or `atLatest` comes. */
export class Recheck {
  constructor(
    readonly keys: string[],
    readonly atLatest?: number,
  ) {}
}

/**
 * The cluster, as the activities see it: watched informers for waiting, and direct reads for what must be certain.
 * Informers are keyed by node name, instance id, namespace and UID; these cannot be mistaken for each other in practice,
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

  private readonly informers: { close(): void }[] = [];
  private readonly listeners = new Set<(keys?: string[]) => void>();
  private readonly nodeLists = new Batcher<null, Node[]>({ lanes: 1 });

  constructor(kubeconfig?: string, context?: string) {
    this.api = new Transport(kubeconfig, context);
    this.nodes = this.informer('/api/v1/nodes', toNode, (node) => [node.name, node.instanceId]);
    this.pods = this.informer(PODS, toPod, (pod) => [
      pod.nodeName,
      pod.owner?.uid,
      podsIn(pod.namespace),
      pod.surge && podsSurgedFor(pod.surge.deployment.uid),
    ]);
    this.budgets = this.informer('/apis/policy/v1/poddisruptionbudgets', toBudget, (budget) => [budget.namespace]);
    this.attachments = this.informer('/apis/storage.k8s.io/v1/volumeattachments', toAttachment, (a) => [a.nodeName]);
    this.daemonSets = this.informer('/apis/apps/v1/daemonsets', toDaemonSet, () => []);
    this.replicaSets = this.informer('/apis/apps/v1/replicasets', toReplicaSet, ({ uid, deployment }) => [
      uid,
      deployment && replicaSetsOf(deployment.uid),
    ]);
    this.statefulSets = this.informer('/apis/apps/v1/statefulsets', toController, ({ uid }) => [uid]);
  }

  /** Starts the informers that every drain needs, and waits until each has its first list or has failed. */
  async warmUp(): Promise<void> {
    await Promise.allSettled([this.nodes.view(), this.pods.view(), this.budgets.view(), this.replicaSets.view()]);
  }

  /** Runs `look` again after each change that it asks for, until it has an answer. No change is missed in between. */
  async until<T>(signal: AbortSignal, look: () => Promise<T | Recheck>): Promise<T> {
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
        if (!(answer instanceof Recheck)) return answer;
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
   * Asks the API server, for an answer that misses no pod bound before the call. With `mayLag` it is only certain to be
   * no older than our informer.
   *
   * Before Kubernetes 1.31, or on an old etcd, the server answers a plain list by decoding every pod of the cluster. So
   * among many pods we ask its cache instead, and name the oldest version that will do.
   */
  async listPodsOn(nodeName: string, { mayLag = false } = {}): Promise<Pod[]> {
    const list = async (query = {}) =>
      (await this.api.list(PODS, toPod, { fieldSelector: `spec.nodeName=${nodeName}`, ...query })).items;
    if (this.pods.size < MANY_PODS) return list();
    const resourceVersion = (mayLag && this.pods.latestChange) || (await this.api.currentVersion(PODS));
    try {
      return await list({ resourceVersion, resourceVersionMatch: 'NotOlderThan' });
    } catch (error) {
      // Such a server's cache advances only when a pod changes, and it waits three seconds for that.
      if (!failedWith(error, 504)) throw error;
      return list();
    }
  }

  /** The instance's Node as the API server has it now. Names are reused, so the provider id decides. */
  async nodeOf({ instanceId, nodeName }: InstanceRef): Promise<Node | undefined> {
    const name = (await this.nodes.view()).at(instanceId)[0]?.name ?? nodeName;
    if (name === undefined) return (await this.listNodes()).find((node) => node.instanceId === instanceId);
    const raw = await this.api.find<V1Node>(nodePath(name));
    const node = raw && toNode(raw);
    return node?.instanceId === instanceId ? node : undefined;
  }

  /** Whether the Node of that name is another instance's, as are then the pods that name it. */
  async isNameTaken({ instanceId, nodeName }: InstanceRef): Promise<boolean> {
    const raw = nodeName === undefined ? undefined : await this.api.find<V1Node>(nodePath(nodeName));
    return raw !== undefined && toNode(raw).instanceId !== instanceId;
  }

  /** Applies an edit under an optimistic lock, working it out afresh after each conflict. */
  async editNode(node: Node, edit: (node: Node) => NodeEdit | undefined, signal: AbortSignal): Promise<void> {
    for (let current = node; current.uid === node.uid;) {
      const change = edit(current);
      if (!change) return;
      const { annotations, labels, taints, unschedulable } = change;
      const patch = {
        metadata: { uid: node.uid, resourceVersion: current.version, annotations, labels },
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
    for (const informer of this.informers) informer.close();
    this.api.close();
  }

  private informer<Raw extends KubernetesObject, T>(
    path: string,
    convert: (raw: Raw) => T,
    keys: (item: T) => (string | undefined)[],
  ) {
    const onChange = (changed?: string[]) => this.listeners.forEach((listener) => listener(changed));
    const informer = new Informer(this.api, { path, convert, keys, onChange });
    this.informers.push(informer);
    return informer;
  }
}
