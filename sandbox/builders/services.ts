import { STAYS_UP_LABEL } from '../audit/endpoints';
import type { Labels } from '../kubernetes/types';
import type { Systems } from '../systems';
import { until } from '../until';

export interface ServiceSpec {
  name: string;
  /** Default `default`. */
  namespace?: string;
  /** Default: the pods of the workload of the same name. */
  selector?: Labels;
}

/** A Service that the audit expects to stay up. It waits until that has a ready endpoint. */
export async function addService({ kube, cluster }: Systems, spec: ServiceSpec): Promise<void> {
  const { name, namespace = 'default', selector = { app: name } } = spec;
  const metadata = { name, namespace, labels: { [STAYS_UP_LABEL]: 'true' } };
  await kube.apply({ apiVersion: 'v1', kind: 'Service', metadata, spec: { selector, ports: [{ port: 80 }] } });
  await until(`Service ${namespace}/${name} has a ready endpoint`, () =>
    cluster.endpointSlices
      .all()
      .filter(({ metadata: slice }) => slice.namespace === namespace && slice.ownerReferences?.[0]?.name === name)
      .some(({ endpoints }) => endpoints?.some(({ conditions }) => conditions.ready)),
  );
}
