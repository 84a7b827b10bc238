import { groupBy } from 'es-toolkit/array/groupBy';
import type { Rehearsal } from '../../client/model';
import { type Departure, workloadKey } from '../../client/rehearsal';
import type { Pod, Sandbox } from '../../sandbox';

const ownerOf = ({ metadata }: Pod) => metadata.ownerReferences?.find(({ controller }) => controller);
const belongsToNode = (pod: Pod) => ['DaemonSet', 'Node'].includes(ownerOf(pod)?.kind ?? '');
const isFinished = ({ status }: Pod) => status.phase === 'Succeeded' || status.phase === 'Failed';
const isServing = ({ metadata, status }: Pod) =>
  !metadata.deletionTimestamp && status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

/** Follows every change to the copy's pods while a cycle runs. */
export class PodWatcher {
  /** How often a pod has come, gone, found a node or changed its readiness. */
  changes = 0;
  readonly departures: Departure[] = [];
  readonly stop: () => void;
  /** By UID, from when a pod was first seen: a surge takes it from its owner. */
  private readonly titles = new Map<string, string>();
  /** The UIDs of each workload's Ready pods. */
  private readonly serving = new Map<string, Set<string>>();
  private readonly down = new Set<string>();
  private readonly completed = new Set<string>();
  private readonly pendingBefore;

  constructor(private readonly sandbox: Pick<Sandbox, 'cluster' | 'kubelets'>) {
    const { pods } = sandbox.cluster;
    for (const pod of pods.all()) this.count(pod, false);
    this.pendingBefore = this.unscheduled();
    this.stop = pods.onChange(({ object: pod, before, gone }) => {
      const stateOf = (each: Pod) => [each.spec.nodeName, isServing(each), each.metadata.deletionTimestamp].join();
      if (gone || !before || stateOf(before) !== stateOf(pod)) this.changes += 1;
      this.count(pod, gone);
      const { namespace = '', labels = {} } = pod.metadata;
      const node = pod.spec.nodeName;
      if (gone && node && !belongsToNode(pod)) this.departures.push({ namespace, labels, node });
    });
  }

  outages(): Rehearsal['outages'] {
    return [...this.down]
      .sort()
      .map((workload) => ({ workload, recovered: Boolean(this.serving.get(workload)?.size) }));
  }

  pending(): Rehearsal['pending'] {
    return Object.entries(this.unscheduled()).map(([workload, pods]) => ({
      workload,
      pods: pods.length,
      before: this.pendingBefore[workload]?.length ?? 0,
      why: pods[0]?.status.conditions?.find(({ type }) => type === 'PodScheduled')?.message ?? 'not scheduled yet',
    }));
  }

  /** Lets the pods of Jobs on these nodes succeed. Returns those Jobs. */
  completeJobsOn(nodes: ReadonlySet<string>): string[] {
    const isRunningJob = (pod: Pod) =>
      nodes.has(pod.spec.nodeName ?? '') && ownerOf(pod)?.kind === 'Job' && !this.completed.has(pod.metadata.uid);
    const pods = this.sandbox.cluster.pods.all().filter(isRunningJob);
    if (pods.length === 0) return [];
    for (const { metadata } of pods) this.completed.add(metadata.uid);
    this.sandbox.kubelets.when(({ metadata }) => this.completed.has(metadata.uid), { state: 'completed' });
    return pods.map((pod) => this.titleOf(pod));
  }

  private unscheduled(): Record<string, Pod[]> {
    const pods = this.sandbox.cluster.pods.all().filter((pod) => !pod.spec.nodeName && !isFinished(pod));
    return groupBy(pods, (pod) => this.titleOf(pod));
  }

  private count(pod: Pod, gone: boolean): void {
    const title = this.titleOf(pod);
    // A Job serves nobody, and the plan's findings say what an eviction costs it.
    if (belongsToNode(pod) || ownerOf(pod)?.kind === 'Job') return;
    const uids = this.serving.get(title) ?? new Set();
    this.serving.set(title, uids);
    if (!gone && isServing(pod)) uids.add(pod.metadata.uid);
    else if (uids.delete(pod.metadata.uid) && uids.size === 0) this.down.add(title);
  }

  private titleOf(pod: Pod): string {
    const { uid, namespace = '', name, labels = {} } = pod.metadata;
    const owner = ownerOf(pod) ?? { kind: 'Pod', name };
    const suffix = `-${labels['pod-template-hash'] ?? ''}`;
    const isOfDeployment = owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
    const workload = isOfDeployment ? { kind: 'Deployment', name: owner.name.slice(0, -suffix.length) } : owner;
    const title = this.titles.get(uid) ?? workloadKey(namespace, workload);
    this.titles.set(uid, title);
    return title;
  }
}
