import type { KubernetesObject } from '@kubernetes/client-node';
import type { Node } from '../../model/clients/kubernetes';
import { CYCLE_ANNOTATION, CYCLOPS_API } from '../../model/input/schema';
import { CYCLOPS_LABEL, otherToolsOn } from '../../model/plan/other-tools';
import type { Finding } from '../../model/plan/plan';
import { hasEnded } from '../../model/status/status';
import { failedWith } from '../clients/kubernetes/transport';
import { Denial } from '../runtime/refusal';
import type { Task } from '../runtime/task';

/** A blocker for each other tool that is taking one of these nodes out. */
export async function findOtherTools(task: Task, nodes: Node[]): Promise<Finding[]> {
  const mayAsk = task.settings.serveCyclops && nodes.some(({ labels }) => CYCLOPS_LABEL in labels);
  return otherToolsOn(nodes, mayAsk ? await unfinishedRequests(task) : undefined);
}

/** Not those that noderoll runs: one of them may have the name of the failed request that left the label. */
async function unfinishedRequests({ cluster }: Task): Promise<string[] | undefined> {
  const nameIfUnfinished = ({ metadata, status }: KubernetesObject & { status?: { phase?: string } }) =>
    !status?.phase || hasEnded(status.phase) || metadata?.annotations?.[CYCLE_ANNOTATION] ? [] : [metadata?.name ?? ''];
  try {
    return (await cluster.api.list(`/apis/${CYCLOPS_API}/cyclenoderequests`, nameIfUnfinished)).items.flat();
  } catch (error) {
    if (failedWith(error, 404)) return [];
    if (error instanceof Denial) return undefined;
    throw error;
  }
}
