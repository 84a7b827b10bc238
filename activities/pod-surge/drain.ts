import { nameOf, type Pod } from '../../model/clients/kubernetes';
import { ownersOf, type SurgeAttempt, type SurgeFacts } from '../../model/pod-surge/facts';
import { changesOf, cutOffOf } from '../../model/pod-surge/steps';
import type { Pass } from '../../model/retirement/drain';
import type { DrainRules } from '../../model/retirement/drain-facts';
import { earliest, unique } from '../../model/runtime/lists';
import { truncate } from '../../model/runtime/text';
import { podsSurgedFor, replicaSetsOf } from '../clients/kubernetes/cluster';
import { KubernetesError } from '../clients/kubernetes/transport';
import { Denial } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { backoff, inParallel } from '../runtime/time';
import { changePod } from './changes';
import { surgeCounts } from './counts';
import { FRESH_MS, SurgeReader } from './reader';

const FIRST_RETRY_MS = 250;

/** The part of one attempt at a drain that reads and writes for pod surge. */
export class DrainSurges {
  readonly attempts = new Map<string, SurgeAttempt>();
  /** The pods that left for a deadline, before their successors were available. */
  cutShort?: string[];
  private readonly counted = new Set<string>();
  private readonly reader: SurgeReader;

  constructor(
    private readonly task: Task,
    private readonly rules: DrainRules,
  ) {
    this.reader = new SurgeReader(task.cluster);
  }

  /** `undefined` for a node that has nothing to surge. */
  async factsFor(here: Pod[]): Promise<SurgeFacts | undefined> {
    if (!here.some(({ owner, surge }) => surge ?? owner?.kind === 'ReplicaSet')) return undefined;
    return this.reader.factsFor(here, this.rules.policy.podSurge ?? this.task.settings.podSurge);
  }

  /** A pod that cannot be patched, as under an admission policy, must not keep the others from leaving. */
  async carryOut({ surge }: Pass): Promise<void> {
    const changes = changesOf(surge);
    if (changes.length > 0) await this.task.keepActive();
    await inParallel(changes, 16, async (change) => {
      const { uid, version } = change.pod;
      try {
        await changePod(this.task, change);
        this.attempts.set(uid, { version });
      } catch (error) {
        if (!(error instanceof Denial || error instanceof KubernetesError)) throw error;
        const times = (this.attempts.get(uid)?.failure?.times ?? 0) + 1;
        const retryAt = Date.now() + backoff(times, FIRST_RETRY_MS, FRESH_MS);
        this.attempts.set(uid, { version, failure: { message: truncate(error.message, 400), times, retryAt } });
      }
    });
  }

  /** Takes note of the pods that this pass has evicted or deleted. */
  record({ surge }: Pass, moved: Pod[]): void {
    for (const pod of moved.filter(({ uid }) => !this.counted.has(uid))) {
      const step = surge.get(pod.uid);
      this.counted.add(pod.uid);
      if (step?.is === 'cut-short' && pod.surge) (this.cutShort ??= []).push(nameOf(pod));
      if (pod.surge?.released) surgeCounts[step?.is === 'evict' && pod.ready ? 'completed' : 'incomplete'] += 1;
    }
  }

  /** When the drain has to look again, and from when it may not be idle. */
  waitsOf({ surge, obstacles }: Pass, facts: SurgeFacts | undefined) {
    // An annotation on its Deployment may yet free a pod that its budget holds.
    const held = obstacles.flatMap(({ kind, pod }) => (kind === 'budget' ? pod : []));
    const waiting = obstacles.flatMap(({ pod }) => (surge.get(pod.uid)?.is === 'wait' ? pod : []));
    const deploymentsOf = (pods: Pod[]) =>
      unique(pods.flatMap((pod) => (facts && ownersOf(pod, facts)?.deployment.uid) ?? []));
    const keys = [
      ...deploymentsOf([...held, ...waiting]).map(replicaSetsOf),
      ...deploymentsOf(waiting).flatMap((uid) => [
        podsSurgedFor(uid),
        ...(facts?.replicaSetsOf(uid) ?? []).map((each) => each.uid),
      ]),
    ];
    const retries = [...this.attempts.values()].map(({ failure }) => failure?.retryAt);
    return {
      keys,
      lookAt: earliest([
        waiting.length > 0 ? Date.now() + FRESH_MS : undefined,
        ...retries.filter((at = 0) => at > Date.now()),
      ]),
      activeFrom: earliest(waiting.map((pod) => cutOffOf(pod, this.rules))),
    };
  }
}
