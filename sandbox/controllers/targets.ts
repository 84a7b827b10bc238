import { instanceIdOf, isHealthy, isReady } from '../kubernetes/objects';
import type { Node } from '../kubernetes/types';
import type { Backend } from '../aws';
import type { Systems } from '../systems';

const EXCLUSION_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';

/**
 * As a load balancer controller does, it registers each Node of the group once that is Ready, and deregisters one that
 * gets the exclusion label or is deleted. It acts only on such changes, and so does not undo what others have done.
 */
export function controlTargets(
  { aws, cluster }: Systems,
  { group, obeysExclusion }: { group: string; obeysExclusion: boolean },
  change: (verb: 'Register' | 'Deregister', instanceId: string) => Promise<unknown>,
): void {
  const registered = new Set<string>();
  // The target group may have been deleted.
  const attempt = (...args: Parameters<typeof change>) => void change(...args).catch(() => undefined);
  function sync(node: Node, gone: boolean): void {
    const id = instanceIdOf(node);
    if (id === undefined || node.metadata.labels?.role !== group) return;
    if (gone || (obeysExclusion && node.metadata.labels[EXCLUSION_LABEL] !== undefined)) {
      if (registered.delete(id)) attempt('Deregister', id);
    } else if (!registered.has(id) && isReady(node) && aws.instance(id).state === 'running') {
      registered.add(id);
      attempt('Register', id);
    }
  }
  for (const node of cluster.nodes.all()) sync(node, false);
  cluster.nodes.onChange(({ object, gone }) => sync(object, gone));
}

/** Under `externalTrafficPolicy: Local`, kube-proxy passes a request only to a pod on its own node. */
export function localBackend({ cluster }: Systems, namespace: string, app: string, instanceId: string): Backend {
  const node = cluster.nodes.all().find((each) => instanceIdOf(each) === instanceId);
  const pods = cluster.pods
    .all()
    .filter(({ metadata }) => metadata.namespace === namespace && metadata.labels?.app === app)
    .filter((pod) => node && pod.spec.nodeName === node.metadata.name && isReady(pod));
  if (pods.some(isHealthy)) return 'ready';
  return pods.length > 0 ? 'terminating' : 'down';
}
