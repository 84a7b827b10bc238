import type { Machine, ScheduledEvent } from '../ec2/state';
import { arn } from '../names';
import type { InstanceState } from '../types';
import type { EventContent } from './bus';

export function stateChangeEvent(region: string, id: string, state: InstanceState): EventContent {
  return {
    source: 'aws.ec2',
    'detail-type': 'EC2 Instance State-change Notification',
    resources: [arn('ec2', region, `instance/${id}`)],
    detail: { 'instance-id': id, state },
  };
}

export function spotWarningEvent(machine: Machine): EventContent {
  return {
    source: 'aws.ec2',
    'detail-type': 'EC2 Spot Instance Interruption Warning',
    resources: [spotArn(machine)],
    detail: { 'instance-id': machine.id, 'instance-action': 'terminate' },
  };
}

export function rebalanceEvent(machine: Machine): EventContent {
  return {
    source: 'aws.ec2',
    'detail-type': 'EC2 Instance Rebalance Recommendation',
    resources: [spotArn(machine)],
    detail: { 'instance-id': machine.id },
  };
}

export function scheduledChangeEvent(region: string, ids: string[], event: ScheduledEvent): EventContent {
  const code = 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED';
  const isOver = event.outcome !== undefined;
  return {
    source: 'aws.health',
    'detail-type': 'AWS Health Event',
    resources: ids,
    detail: {
      eventArn: `arn:aws:health:${region}::event/EC2/${code}/${code}_${event.id}`,
      service: 'EC2',
      eventTypeCode: code,
      eventTypeCategory: 'scheduledChange',
      statusCode: isOver ? 'closed' : 'upcoming',
      startTime: event.start.toUTCString(),
      endTime: new Date(Number(event.start) + 2 * 3600_000).toUTCString(),
      lastUpdatedTime: new Date().toUTCString(),
      eventDescription: [{ language: 'en_US', latestDescription: 'The instances are scheduled for retirement.' }],
      affectedEntities: ids.map((entityValue) => ({ entityValue, status: isOver ? 'RESOLVED' : 'PENDING' })),
    },
  };
}

/** Spot events name the zone in place of the region, and no account. */
function spotArn({ zone, id }: Machine): string {
  return `arn:aws:ec2:${zone}:instance/${id}`;
}
