import type { GroupOutline, Registration } from '../clients/aws';

/** A target group of type `instance`, or a classic load balancer. */
export interface Balancer {
  /** Without a port. */
  place: Registration;
  /** A network load balancer uses it. */
  isNetwork: boolean;
  /** The ports of the instances that a classic load balancer forwards to. A target group's are on its targets. */
  ports: number[];
  /** Set if its health check is an HTTP request to a port of its own. */
  healthCheck?: { port: number; path: string };
}

export interface Target {
  instanceId: string;
  port?: number;
  /** `unchecked` gets traffic with no health check. `unused` gets none: its zone, or its whole group, is not in use. */
  state: 'initial' | 'healthy' | 'unhealthy' | 'unchecked' | 'unused' | 'draining';
  /** Why it is in that state, in AWS' words. */
  why?: string;
}

export interface BalancerReading extends Balancer {
  targets: Target[];
}

/** A place that a leaving instance has to get out of. Histories hold these fields. */
export interface Found {
  place: Registration;
  /** Somebody else has deregistered it already: it is awaited, but never registered again. */
  draining: boolean;
  /** It goes on getting new flows for a while after its deregistration. */
  lags?: true;
  /** When somebody else deregistered it, at the latest. */
  deregisteredAt?: number;
  /** The node answers there only while pods that a drain would evict are running on it. */
  needsOwnPods?: true;
}

export const keyOf = (place: Registration) => (place.type === 'target-group' ? place.arn : place.name);

export const placeOf = ({ place }: Balancer, port: number | undefined): Registration =>
  place.type === 'target-group' ? { ...place, port } : place;

/** Auto Scaling itself registers and deregisters the group's instances there. */
export const isAttached = (place: Registration, group: GroupOutline | undefined) =>
  (place.type === 'target-group' ? group?.targetGroups : group?.classicBalancers)?.includes(keyOf(place)) ?? false;

export function titleOf(place: Registration): string {
  if (place.type === 'classic-elb') return `load balancer ${place.name}`;
  return `target group ${place.arn.split('/')[1] ?? place.arn}${place.port === undefined ? '' : `:${place.port}`}`;
}
