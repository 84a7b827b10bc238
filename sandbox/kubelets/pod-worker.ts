import { hasStatus, type Kube } from '../kubernetes/client';
import { isFinished, isReady, keyOf, paths } from '../kubernetes/objects';
import type { Pod } from '../kubernetes/types';
import type { Background, Cancel } from './background';
import type { PodBehaviour, PodState } from './behaviour';
import { podStatusPatch } from './status';
import type { Volumes } from './volumes';

export interface PodContext {
  kube: Kube;
  background: Background;
  volumes: Volumes;
  behaviourOf(pod: Pod): Required<PodBehaviour>;
  /** The kubelet of the pod's node. Undefined for a Node that belongs to no instance. */
  kubeletOf(pod: Pod): { responsive: boolean; address: string } | undefined;
}

const ATTACH_RETRY_MS = 100;

/** Takes one bound pod from start to stop, one write at a time. */
export class PodWorker {
  private readonly boundAt = Date.now();
  private deletedAt: number | undefined;
  private killAt = Infinity;
  private reported: PodState | undefined;
  private reportedRestarts = 0;
  private readyAt: number | undefined;
  private stopped = false;
  private gone = false;
  private busy = false;
  private stale = false;
  private cancelWakeUp: Cancel | undefined;

  constructor(
    public pod: Pod,
    private readonly podIP: string,
    private readonly context: PodContext,
  ) {}

  /** Called when the pod, its kubelet or a rule has changed. */
  sync(pod = this.pod): void {
    this.pod = pod;
    if (pod.metadata.deletionTimestamp) {
      this.deletedAt ??= Date.now();
      // A second deletion can shorten the grace period, which then counts from that moment.
      this.killAt = Math.min(this.killAt, Date.now() + (pod.metadata.deletionGracePeriodSeconds ?? 0) * 1000);
    }
    this.stale = true;
    if (!this.busy) void this.work();
  }

  forget(): void {
    this.gone = true;
    this.cancelWakeUp?.();
    this.releaseVolumes();
  }

  private async work(): Promise<void> {
    this.busy = true;
    while (this.stale) {
      this.stale = false;
      await this.context.background.persist(`run pod ${keyOf(this.pod)}`, () => this.step().catch(ignoreIfGone));
    }
    this.busy = false;
  }

  private async step(): Promise<void> {
    this.cancelWakeUp?.();
    const kubelet = this.context.kubeletOf(this.pod);
    if (this.gone || this.stopped || !kubelet) return;
    if (!kubelet.responsive) {
      // The node controller does this in a real cluster.
      if (this.reported === 'ready') await this.report('unready', kubelet.address);
      return;
    }

    const { state: meant, startMs, stopMs, crashMs, restarts } = this.context.behaviourOf(this.pod);
    if (this.deletedAt !== undefined) {
      if (this.hasCome(Math.min(this.deletedAt + stopMs, this.killAt))) await this.stop(kubelet.address);
    } else if (!this.hasFinished() && this.hasCome(this.boundAt + startMs) && (await this.hasVolumes())) {
      if (meant === 'ready') this.readyAt ??= Date.now();
      const state = meant === 'ready' && this.hasCome((this.readyAt ?? 0) + crashMs) ? 'crashing' : meant;
      // The node controller, which looks only every few seconds, may mark a pod unready after its kubelet is back.
      const overruled = state === 'ready' && !isReady(this.pod);
      const isNews = state !== this.reported || restarts !== this.reportedRestarts;
      if (isNews || overruled) await this.report(state, kubelet.address);
    }
  }

  /** If the time has not come, the worker wakes when it does. */
  private hasCome(time: number): boolean {
    const left = time - Date.now();
    if (left > 0) this.cancelWakeUp = this.context.background.after(left, () => this.sync());
    return left <= 0;
  }

  private hasFinished(): boolean {
    return isFinished(this.pod) || this.reported === 'completed' || this.reported === 'failed';
  }

  private async hasVolumes(): Promise<boolean> {
    if (this.reported) return true;
    const attached = await this.context.volumes.attach(this.pod);
    // The pod may have gone while its volumes were being attached.
    if (this.gone) this.releaseVolumes();
    else if (!attached) this.cancelWakeUp = this.context.background.after(ATTACH_RETRY_MS, () => this.sync());
    return attached && !this.gone;
  }

  private releaseVolumes(): void {
    this.context.volumes.release(this.pod, this.context.behaviourOf(this.pod).detachMs);
  }

  private async report(state: PodState, hostIP: string): Promise<void> {
    const { restarts } = this.context.behaviourOf(this.pod);
    const addresses = { hostIP, podIP: this.pod.spec.hostNetwork ? hostIP : this.podIP };
    const patch = podStatusPatch(this.pod, state, addresses, restarts);
    const updated = await this.context.kube.patch<Pod>(`${paths.pod(this.pod)}/status`, patch, 'strategic');
    if (Number(updated.metadata.resourceVersion) > Number(this.pod.metadata.resourceVersion)) this.pod = updated;
    this.reported = state;
    this.reportedRestarts = restarts;
    if (this.hasFinished()) this.releaseVolumes();
  }

  private async stop(hostIP: string): Promise<void> {
    const { uid, finalizers = [] } = this.pod.metadata;
    // A finalizer keeps the object, which must then show that its containers have ended.
    if (finalizers.length > 0 && !this.hasFinished()) await this.report('failed', hostIP);
    await this.context.kube.delete(paths.pod(this.pod), { gracePeriodSeconds: 0, preconditions: { uid } });
    this.stopped = true;
  }
}

export function ignoreIfGone(error: unknown): void {
  if (!hasStatus(error, 404, 409)) throw error;
}
