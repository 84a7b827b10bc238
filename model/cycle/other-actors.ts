import type { Group } from '../clients/aws';
import type { Finding } from '../plan/plan';
import { some } from '../runtime/text';

/** What AWS has in store for a group. */
export interface Upcoming {
  /** The scheduled actions that are due before the cycle is likely to end. */
  actions: { name: string; at: number }[];
  /** The id of an instance refresh that is under way. */
  refresh?: string;
  /** The autoscaler may shrink it by mistake, and it has no termination hook. */
  isExposedToAutoscaler: boolean;
}

/**
 * The cluster autoscaler adds to the size that it read up to a minute ago. If the group has grown by more since then, its
 * raise lowers desired capacity.
 */
export const mayBeShrunkByAutoscaler = ({ tags }: Group, growth: number) =>
  growth > 1 && Object.keys(tags).some((key) => key.startsWith('k8s.io/cluster-autoscaler/'));

/** Warns of those who may change the group during a cycle. */
export function otherActorsOn(group: Group, { actions, refresh, isExposedToAutoscaler }: Upcoming): Finding[] {
  const { name, members, suspended } = group;
  const findings: Finding[] = [];
  const warn = (kind: string, message: string) => findings.push({ severity: 'warning', kind, message });
  const undrained = 'Only a lifecycle hook drains the nodes that AWS terminates';

  for (const action of suspended.includes('ScheduledActions') ? [] : actions) {
    const when = new Date(action.at).toISOString();
    warn(
      'scheduled-action',
      `Scheduled action ${action.name} sets the size of ${name} at ${when}, without regard to the cycle's extra instances. ` +
        `${undrained}. Cycle at another time, or suspend ScheduledActions`,
    );
  }
  if (refresh !== undefined) {
    warn(
      'instance-refresh',
      `Instance refresh ${refresh} is replacing ${name} too. ${undrained}. Wait for it, or cancel it`,
    );
  }
  if (isExposedToAutoscaler) {
    warn(
      'autoscaler',
      `If the cluster autoscaler scales ${name} up within a minute of a launch, it may write a size that lacks the extra ` +
        `instances, and AWS would then terminate nodes. ${undrained}. Add one with noderoll enroll`,
    );
  }
  if (group.replacesByItself) {
    const why = 'Capacity Rebalancing or a maximum instance lifetime';
    warn('self-replacing', `${name} has ${why}, so AWS may replace nodes during the cycle. ${undrained}`);
  }
  const standby = members.filter(({ state }) => state.endsWith('Standby')).map(({ instanceId }) => instanceId);
  if (standby.length > 0) {
    warn('standby', `${some(standby)}: in Standby, and so not replaced. Take it out of Standby first to include it`);
  }
  return findings;
}
