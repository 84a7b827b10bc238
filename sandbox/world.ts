import type { Aws } from './aws';
import type { Kube } from './kubernetes/client';
import type { Cluster } from './kubernetes/cluster';

export const CLUSTER_NAME = 'sandbox';

/** The two systems that builders write to and the audit reads. */
export interface World {
  aws: Aws;
  kube: Kube;
  cluster: Cluster;
}
