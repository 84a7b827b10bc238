import { nameOf, type Pod } from '../../model/clients/kubernetes';
import { HASH_LABEL, type Owner, SURGE_MARK, type SurgeMark } from '../../model/pod-surge/mark';
import type { SurgeChange } from '../../model/pod-surge/steps';
import { failedWith } from '../clients/kubernetes/transport';
import { podPath } from '../retirement/evict';
import { Denial } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';
import { surgeCounts } from './counts';

const reference = (kind: string, { name, uid }: Owner) => ({ apiVersion: 'apps/v1', kind, name, uid });
const without = ({ uid }: Owner) => ({ $patch: 'delete', uid });
const marked = (mark: SurgeMark | undefined) => ({ [SURGE_MARK]: mark ? JSON.stringify(mark) : null });

/** Each change is one patch with the annotation that records it. */
function metadataFor(change: SurgeChange, workflow: string): object {
  const { uid, surge, owner } = change.pod;
  if (change.is === 'queue') {
    const { deployment, replicaSet } = change;
    return { annotations: marked({ version: 1, workflow, pod: uid, deployment, replicaSet }) };
  }
  if (!surge) return {};
  if (change.is === 'release') {
    return {
      annotations: marked({ ...surge, released: change.release }),
      labels: { [HASH_LABEL]: null },
      // With the Deployment as an owner, the pod is collected with it, and Argo CD does not prune it.
      ownerReferences: [without(surge.replicaSet), reference('Deployment', surge.deployment)],
    };
  }
  // The ReplicaSet then deletes the pod that it has too many. If a rollout has removed it, this pod is collected.
  const controller = owner ? [] : [{ ...reference('ReplicaSet', surge.replicaSet), controller: true }];
  return {
    annotations: marked(undefined),
    labels: surge.released && { [HASH_LABEL]: surge.released.hash },
    ownerReferences: [without(surge.deployment), ...controller],
  };
}

/** Returns false if the pod has changed or gone since it was read. Nothing is changed then. */
export async function changePod(task: Task, change: SurgeChange): Promise<boolean> {
  const { pod } = change;
  const metadata = { resourceVersion: pod.version, ...metadataFor(change, task.workflowId) };
  try {
    await task.cluster.api.patchStrategically(podPath(pod), { metadata }, task.signal);
  } catch (error) {
    if (failedWith(error, 404, 409)) return false;
    throw error;
  }
  if (change.is === 'release') surgeCounts.started += 1;
  if (change.is === 'undo' && pod.surge?.released && !pod.deletion) surgeCounts.undone += 1;
  return true;
}

/** Gives the pods on a node that the task's workflow has marked back to their ReplicaSets. */
export async function undoSurges(task: Task, nodeName: string): Promise<void> {
  const isOurs = ({ surge }: Pod) => surge?.workflow === task.workflowId;
  for (let missed = 1; missed > 0;) {
    missed = 0;
    await inParallel((await task.cluster.listPodsOn(nodeName)).filter(isOurs), 16, async (pod) => {
      try {
        if (!(await changePod(task, { is: 'undo', pod }))) missed += 1;
      } catch (error) {
        if (!failedWith(error, 400, 403, 422)) throw error;
        throw new Denial(
          `The surge of ${nameOf(pod)} is not undone. Mend this, and run noderoll repair: ${error.message}`,
        );
      }
    });
  }
}
