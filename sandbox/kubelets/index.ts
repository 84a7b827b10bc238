import type { Aws, InstanceView, Undo } from '../aws';
import type { Kube } from '../kubernetes/client';
import type { Cluster } from '../kubernetes/cluster';
import type { Change } from '../kubernetes/informer';
import { paths } from '../kubernetes/objects';
import type { Node, Pod } from '../kubernetes/types';
import type { Background, Cancel } from './background';
import { behaviourIn, override, type PodBehaviour } from './behaviour';
import { Kubelet } from './kubelet';
import { ignoreIfGone, PodWorker, type PodContext } from './pod-worker';
import { mirrorPodManifest, type NodeShape, type StaticPod } from './status';
import { Volumes } from './volumes';

/** An instance of this image boots, but never joins the cluster. */
export const BAD_IMAGE = 'ami-0bad0bad0bad0bad0';
/** An instance of this image joins. Its DaemonSet and static pods run; any other pod becomes Ready, and then crashes. */
export const CRASHING_IMAGE = 'ami-0dead0dead0dead00';
const CRASH_MS = 1000;

/** Matches the pods on instances of an image, but for DaemonSet and static pods, without which no node is ready. */
export const runsOn = (image: string) => (pod: Pod, node: Node) =>
  node.status.nodeInfo?.osImage === image &&
  !pod.metadata.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');

export interface KubeletOptions {
  podStartMs: number;
  podStopMs: number;
}

const DETACH_MS = 200;
const WARM_POOL_POLL_MS = 100;
/** Kubernetes' own collector takes about a minute to remove the pods of a deleted Node. */
const ORPHAN_MS = 1000;

/** The kubelets of all instances, and what a test can make them do. */
export class Kubelets {
  /** Asked once for each instance, when it first boots. */
  shapeOf?: (instance: InstanceView) => NodeShape | undefined;
  private readonly byInstance = new Map<string, Kubelet>();
  private readonly byNode = new Map<string, Kubelet>();
  private readonly booting = new Map<string, Cancel>();
  private readonly workers = new Map<string, PodWorker>();
  private readonly rules = new Set<{ match: (pod: Pod, node: Node) => boolean; behaviour: PodBehaviour }>();
  private readonly staticPods = new Set<{ pod: StaticPod; match: (node: Node) => boolean }>();
  private readonly registrationDelays = new Map<string | undefined, number>();
  private readonly context: PodContext;
  private podsSeen = 0;

  constructor(
    private readonly aws: Aws,
    private readonly kube: Kube,
    private readonly cluster: Cluster,
    private readonly background: Background,
    private readonly options: KubeletOptions,
  ) {
    this.context = {
      kube,
      background: this.background,
      volumes: new Volumes(kube, this.background),
      behaviourOf: (pod) => this.behaviourOf(pod),
      kubeletOf: (pod) => this.byNode.get(pod.spec.nodeName ?? ''),
    };
    this.when(runsOn(CRASHING_IMAGE), { crashMs: CRASH_MS });
    aws.events.on('running', (instance) => this.boot(instance));
    aws.events.on('stopping', ({ instance }) => this.shutDown(instance));
    cluster.nodes.onChange((change) => this.nodeChanged(change));
    cluster.pods.onChange((change) => this.podChanged(change));
    cluster.attachments.onChange(({ object, gone }) => {
      if (gone) this.context.volumes.detached(object.metadata.name);
    });
  }

  /** Matching pods, running or yet to come, behave this way until it is undone. Later rules win, and beat annotations. */
  when(match: (pod: Pod, node: Node) => boolean, behaviour: PodBehaviour): Undo {
    const rule = { match, behaviour };
    this.rules.add(rule);
    this.syncPods();
    return () => {
      this.rules.delete(rule);
      this.syncPods();
    };
  }

  /** The node becomes unreachable: Ready is Unknown, its pods are unready, and none of them starts or finishes stopping. */
  async freeze(node: string): Promise<void> {
    await this.named(node).setFrozen(true);
    this.syncPods(node);
  }

  async thaw(node: string): Promise<void> {
    await this.named(node).setFrozen(false);
    this.syncPods(node);
  }

  /** Reports a condition of the node, as a monitoring agent on it would. */
  async setCondition(node: string, type: string, status: 'True' | 'False' | 'Unknown'): Promise<void> {
    const conditions = [{ type, status, lastTransitionTime: new Date().toISOString() }];
    await this.kube.patch(`${paths.node(node)}/status`, { status: { conditions } }, 'strategic');
  }

  /** The group's instances that boot from now on register this much later. Undoing it does not hurry those that have. */
  delayRegistration(group: string, ms: number): Undo {
    this.registrationDelays.set(group, ms);
    return () => void this.registrationDelays.delete(group);
  }

  /** Registers a running instance now, however long it was meant to take. */
  async register(instanceId: string): Promise<void> {
    const instance = this.aws.instance(instanceId);
    if (instance.state !== 'running') throw new Error(`${instanceId} cannot register: it is ${instance.state}`);
    this.booting.get(instanceId)?.();
    const kubelet = this.kubeletFor(instance);
    this.byNode.set(kubelet.name, kubelet);
    await kubelet.start();
    this.syncPods(kubelet.name);
  }

  removeStartupTaints(node: string): Promise<void> {
    return this.named(node).removeStartupTaints();
  }

  /** Every matching node, present or yet to come, runs this static pod and shows it as a mirror pod. */
  async addStaticPod(pod: StaticPod, match: (node: Node) => boolean): Promise<void> {
    this.staticPods.add({ pod, match });
    const nodes = this.cluster.nodes.all().filter(match);
    await Promise.all(nodes.map((node) => this.createMirrorPod(pod, node)));
  }

  isRunning(instanceId: string): boolean {
    return this.byInstance.get(instanceId)?.running ?? false;
  }

  private boot(instance: InstanceView): void {
    if (instance.image === BAD_IMAGE) return;
    const delay =
      this.registrationDelays.get(instance.group) ??
      this.kubeletFor(instance).bootstrap.registerMs ??
      this.aws.drawDelay('joinMs', instance.group);
    const tryAfter = (ms: number) => this.booting.set(instance.id, this.background.after(ms, join));
    const join = () => {
      const { state, lifecycleState } = this.aws.instance(instance.id);
      if (state !== 'running') return;
      // As on EKS, an instance joins only once it has left the warm pool.
      if (lifecycleState?.startsWith('Warmed:')) tryAfter(WARM_POOL_POLL_MS);
      else void this.register(instance.id);
    };
    tryAfter(delay);
  }

  private shutDown({ id }: InstanceView): void {
    this.booting.get(id)?.();
    const kubelet = this.byInstance.get(id);
    if (!kubelet?.running) return;
    void kubelet.stop();
    this.syncPods(kubelet.name);
    this.collectOrphans(kubelet.name);
  }

  private nodeChanged({ object: node, before, gone }: Change<Node>): void {
    if (gone) {
      this.collectOrphans(node.metadata.name);
      return;
    }
    if (before) return;
    for (const { pod, match } of this.staticPods) {
      if (match(node)) void this.createMirrorPod(pod, node);
    }
  }

  private podChanged({ object: pod, gone }: Change<Pod>): void {
    const { uid } = pod.metadata;
    if (gone) {
      this.workers.get(uid)?.forget();
      this.workers.delete(uid);
    } else if (pod.spec.nodeName) {
      const worker = this.workers.get(uid) ?? new PodWorker(pod, podAddress(++this.podsSeen), this.context);
      this.workers.set(uid, worker);
      worker.sync(pod);
    }
  }

  /** Only when both the machine and its Node have gone: until then, what was left on it stays to be seen. */
  private collectOrphans(node: string): void {
    this.background.after(ORPHAN_MS, () => {
      if (this.cluster.nodes.get(node) || this.byNode.get(node)?.running) return;
      this.context.volumes.detachAllFrom(node);
      for (const { pod } of this.workersOn(node)) {
        const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
        const remove = () => this.kube.delete(paths.pod(pod), options).catch(ignoreIfGone);
        void this.background.persist(`remove pod ${pod.metadata.name}`, remove);
      }
    });
  }

  private createMirrorPod(pod: StaticPod, node: Node): Promise<void> {
    const path = `/api/v1/namespaces/${pod.namespace ?? 'kube-system'}/pods`;
    return this.background.persist(`mirror ${pod.name}`, () => this.kube.create(path, mirrorPodManifest(pod, node)));
  }

  private behaviourOf(pod: Pod): Required<PodBehaviour> {
    const { podStartMs: startMs, podStopMs: stopMs } = this.options;
    const node = this.cluster.nodes.get(pod.spec.nodeName ?? '');
    const ruled = [...this.rules].filter(({ match }) => node && match(pod, node)).map((rule) => rule.behaviour);
    const defaults: Required<PodBehaviour> = {
      state: 'ready',
      startMs,
      crashMs: Infinity,
      restarts: 0,
      stopMs,
      detachMs: DETACH_MS,
    };
    return [behaviourIn(pod.metadata.annotations), ...ruled].reduce(override, defaults);
  }

  private kubeletFor(instance: InstanceView): Kubelet {
    const kubelet =
      this.byInstance.get(instance.id) ?? new Kubelet(instance, this.kube, this.background, this.shapeOf?.(instance));
    this.byInstance.set(instance.id, kubelet);
    return kubelet;
  }

  private named(node: string): Kubelet {
    const kubelet = this.byNode.get(node);
    if (!kubelet) throw new Error(`No instance has registered a node called ${node}`);
    return kubelet;
  }

  private workersOn(node: string | undefined): PodWorker[] {
    return [...this.workers.values()].filter(({ pod }) => node === undefined || pod.spec.nodeName === node);
  }

  private syncPods(node?: string): void {
    for (const worker of this.workersOn(node)) worker.sync();
  }
}

function podAddress(serial: number): string {
  return `100.${64 + ((serial >> 16) & 63)}.${(serial >> 8) & 255}.${serial & 255}`;
}
