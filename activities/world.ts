import type { Settings } from '../model/settings';
import { Balancers } from './aws/balancers';
import { type AwsClients, type AwsOptions, createAwsClients } from './aws/clients';
import { Fleet } from './aws/fleet';
import { createChecker } from './checks';
import { Cluster } from './kubernetes/cluster';

/** Everything outside the process that activities act on. A worker has one, which they all share. */
export interface World {
  settings: Settings;
  cluster: Cluster;
  aws: AwsClients;
  fleet: Fleet;
  balancers: Balancers;
  checker: ReturnType<typeof createChecker>;
}

export interface WorldOptions {
  settings: Settings;
  /** Default: `KUBECONFIG`, the user's file, or the pod's service account. */
  kubeconfig?: string;
  aws: AwsOptions;
  /** Hosts that HTTP checks may call, besides node addresses and in-cluster services. */
  allowedHosts: string[];
}

export function createWorld({ settings, kubeconfig, allowedHosts, ...options }: WorldOptions): World {
  const aws = createAwsClients(options.aws);
  return {
    settings,
    aws,
    cluster: new Cluster(kubeconfig),
    fleet: new Fleet(aws),
    balancers: new Balancers(aws),
    checker: createChecker({ allowedHosts, env: process.env }),
  };
}
