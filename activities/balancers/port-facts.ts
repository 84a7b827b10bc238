import type { PortFacts } from '../../model/balancers/backends';
import type { Clients } from '../clients';

/** `instanceIds` are the nodes that are leaving. The Services are from a list that began after `notBefore`. */
export async function readPortFacts(
  { cluster, services }: Clients,
  instanceIds: string[],
  notBefore: number,
): Promise<PortFacts> {
  const [known, nodes, pods] = await Promise.all([
    services.since(notBefore),
    cluster.nodes.view(),
    cluster.pods.view(),
  ]);
  return { services: known, pods: instanceIds.flatMap((id) => nodes.at(id)).flatMap(({ name }) => pods.at(name)) };
}
