import type { Pod } from '../clients/kubernetes';
import { type Labels, selects } from '../clients/label-selector';
import type { Balancer, Target } from './balancer';

/** kube-proxy answers there for the node as a whole. */
const KUBE_PROXY_HEALTH_PORT = 10256;

/** A Service that has node ports. */
export interface Service {
  namespace: string;
  nodePorts: number[];
  /** Its `externalTrafficPolicy` is `Local`. */
  local: boolean;
  selector?: Labels;
}

/** What the cluster says about the ports that load balancers send to. Both are empty where it cannot be read. */
export interface PortFacts {
  services: Service[];
  /** Those of the nodes that are leaving. */
  pods: Pod[];
}

/** A node answers on the port only from pods of its own. `includes` is unset if nothing tells which pods those are. */
export interface LocalBackends {
  includes?: (pod: Pod) => boolean;
}

const portsOf = (balancer: Balancer, { port }: Target) => (port === undefined ? balancer.ports : [port]);

export function serviceOf(balancer: Balancer, target: Target, services: Service[]): Service | undefined {
  const ports = portsOf(balancer, target);
  return services.find(({ nodePorts }) => nodePorts.some((port) => ports.includes(port)));
}

/** `undefined` if every node forwards the target's port to pods anywhere. */
export function localBackendsOf(balancer: Balancer, target: Target, facts: PortFacts): LocalBackends | undefined {
  const ports = portsOf(balancer, target);
  const service = serviceOf(balancer, target, facts.services);
  if (service) {
    const { local, namespace, selector: matchLabels } = service;
    const includes = (pod: Pod) => pod.namespace === namespace && selects({ matchLabels }, pod.labels);
    return local ? { includes: matchLabels && includes } : undefined;
  }
  const listens = ({ hostPorts = [] }: Pod) => hostPorts.some((port) => ports.includes(port));
  if (facts.pods.some(listens)) return { includes: listens };
  // This is how the controllers have a `Local` Service checked: on its healthCheckNodePort.
  const { path, port = KUBE_PROXY_HEALTH_PORT } = balancer.healthCheck ?? {};
  return path === '/healthz' && port !== KUBE_PROXY_HEALTH_PORT && !ports.includes(port) ? {} : undefined;
}
