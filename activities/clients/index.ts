import type { GateSource } from '../../model/input/gate-sources';
import type { Settings } from '../../model/settings';
import { Balancers } from './aws/balancers';
import { type AwsClients, type AwsOptions, createAwsClients } from './aws/clients';
import { Fleet } from './aws/fleet';
import { createChecker } from './http/checker';
import { Sources } from './http/sources';
import { Cluster } from './kubernetes/cluster';
import { Services } from './kubernetes/services';

/** Everything outside the process that activities act on. A worker has one, which they all share. */
export interface Clients {
  settings: Settings;
  cluster: Cluster;
  services: Services;
  aws: AwsClients;
  fleet: Fleet;
  balancers: Balancers;
  checker: ReturnType<typeof createChecker>;
  sources: Sources;
}

export interface ClientsOptions {
  settings: Settings;
  /** Default: `KUBECONFIG`, the user's file, or the pod's service account. */
  kubeconfig?: string;
  /** Default: the kubeconfig's current one. */
  context?: string;
  aws: AwsOptions;
  /** Hosts that HTTP checks may call, besides node addresses and in-cluster services. */
  allowedHosts: string[];
  /** For one request of an HTTP check. */
  checkTimeoutMs?: number;
  /** Where health gates are read, by name. Default: nowhere. */
  sources?: Record<string, GateSource>;
}

export function createClients({ settings, kubeconfig, allowedHosts, ...options }: ClientsOptions): Clients {
  const aws = createAwsClients(options.aws);
  const cluster = new Cluster(kubeconfig, options.context);
  return {
    settings,
    aws,
    cluster,
    services: new Services(cluster.api),
    fleet: new Fleet(aws),
    balancers: new Balancers(aws),
    checker: createChecker({ allowedHosts, env: process.env, timeoutMs: options.checkTimeoutMs }),
    sources: new Sources(options.sources ?? {}, process.env, aws),
  };
}
