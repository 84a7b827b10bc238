import type { V1Service } from '@kubernetes/client-node';
import type { Service } from '../../../model/balancers/backends';
import { Denial } from '../../runtime/refusal';
import { Readings } from '../../runtime/readings';
import type { Transport } from './transport';

/** The Services that have node ports. They are listed only when a node is in a load balancer, and not watched. */
export class Services {
  private readonly lists = new Readings<Service[]>({ lanes: 1 });

  constructor(private readonly api: Transport) {}

  /** A list that began after `time`. It is empty under the first release's role, which may not list Services. */
  since(time: number): Promise<Service[]> {
    return this.lists.since('', time, async () => {
      try {
        return (await this.api.list('/api/v1/services', toService)).items.filter(({ nodePorts }) => nodePorts[0]);
      } catch (error) {
        if (error instanceof Denial) return [];
        throw error;
      }
    });
  }
}

function toService({ metadata, spec }: V1Service): Service {
  return {
    namespace: metadata?.namespace ?? '',
    nodePorts: spec?.ports?.flatMap(({ nodePort }) => nodePort ?? []) ?? [],
    local: spec?.externalTrafficPolicy === 'Local',
    selector: spec?.selector,
  };
}
