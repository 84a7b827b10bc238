import { nameOf, type Node } from '../../model/clients/kubernetes';
import type { Leftover } from '../../model/repair/repair';
import { retirementId } from '../../model/runtime/ids';
import type { Clients } from '../clients';

/** The nodes with pods that their retirement has marked for a surge. If that has ended, the pods are `leftovers`. */
export async function findSurged({ cluster, settings }: Pick<Clients, 'cluster' | 'settings'>, nodes: Node[]) {
  const pods = await cluster.pods.view();
  return nodes.flatMap(({ name: nodeName, instanceId = '' }) => {
    const owner = retirementId(settings.cluster, instanceId);
    const leftovers = pods.at(nodeName).flatMap(({ surge, deletion, ...pod }): Leftover[] => {
      if (surge?.workflow !== owner || deletion) return [];
      const [found, undo] = surge.released
        ? [
            'is out of its ReplicaSet for a surge, and misses rollouts',
            'give it back, so that the ReplicaSet deletes the spare pod',
          ]
        : ["is queued for a surge, and holds up its Deployment's others", 'remove the annotation'];
      return [{ owner, subject: nameOf(pod), found, undo }];
    });
    return leftovers.length > 0 ? { instanceId, nodeName, owner, leftovers } : [];
  });
}
