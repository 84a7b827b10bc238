import type { Aws } from './aws';
import type { Kube } from './kubernetes/client';
import type { Cluster } from './kubernetes/cluster';

export const DEFAULT_CLUSTER_NAME = 'sandbox';

/** The two systems that builders write to and the audit reads. */
export interface Systems {
  aws: Aws;
  kube: Kube;
  cluster: Cluster;
  /** As in the groups' tags. */
  clusterName: string;
}
