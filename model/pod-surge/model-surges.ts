import type { Node, Pod } from '../clients/kubernetes';
import type { ModelCluster } from '../plan/model-cluster';
import type { SurgeFacts } from './facts';
import { HASH_LABEL, withoutHash } from './mark';
import { type Quota, quotaAgainst } from './quota';
import type { SurgeChange } from './steps';

/** Plays a drain's surges on a plan's copy of the cluster, as the API server and the ReplicaSets would. */
export class ModelSurges {
  readonly facts: SurgeFacts;
  /** The pods that were released, as they were before. */
  readonly released: Pod[] = [];
  /** Why a ReplicaSet could make no pod, by its UID. */
  private readonly failures = new Map<string, string>();
  /** Later than any real one. */
  private version = 2n ** 64n;

  constructor(
    private readonly cluster: ModelCluster,
    real: SurgeFacts,
    private readonly quotas: readonly Quota[] = [],
  ) {
    this.facts = {
      ...real,
      markedOf: cluster.markedOf,
      // No time passes in the model.
      deployment(uid) {
        const deployment = real.deployment(uid);
        return deployment && { ...deployment, minReadyMs: 0 };
      },
      replicaSetsOf: (uid) =>
        real.replicaSetsOf(uid).map((each) => ({ ...each, failure: this.failures.get(each.uid) ?? each.failure })),
    };
  }

  apply(change: SurgeChange, node: Node): void {
    const { pod } = change;
    const { surge } = pod;
    const update = (fields: Partial<Pod>) =>
      this.cluster.update(pod, { ...pod, ...fields, version: String(++this.version) });
    if (change.is === 'queue') {
      const { deployment, replicaSet } = change;
      update({ surge: { version: 1, workflow: '', pod: pod.uid, deployment, replicaSet } });
    } else if (change.is === 'release' && surge) {
      update({ owner: undefined, labels: withoutHash(pod.labels), surge: { ...surge, released: change.release } });
      this.released.push(pod);
      const failure = quotaAgainst(pod, this.quotas);
      if (failure === undefined) this.cluster.addSuccessor(pod, node);
      else this.failures.set(surge.replicaSet.uid, failure);
    } else if (surge) {
      const labels = { ...pod.labels, ...(surge.released && { [HASH_LABEL]: surge.released.hash }) };
      update({ surge: undefined, owner: { kind: 'ReplicaSet', ...surge.replicaSet }, labels });
    }
  }
}
