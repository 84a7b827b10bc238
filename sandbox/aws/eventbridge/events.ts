import { randomUUID } from 'node:crypto';
import type { Machine } from '../ec2/state';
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

export function scheduledChangeEvent(region: string, ids: string[], start: Date): EventContent {
  const code = 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED';
  return {
    source: 'aws.health',
    'detail-type': 'AWS Health Event',
    resources: ids,
    detail: {
      eventArn: `arn:aws:health:${region}::event/EC2/${code}/${code}_${randomUUID()}`,
      service: 'EC2',
      eventTypeCode: code,
      eventTypeCategory: 'scheduledChange',
      startTime: start.toUTCString(),
      eventDescription: [{ language: 'en_US', latestDescription: 'The instances are scheduled for retirement.' }],
      affectedEntities: ids.map((entityValue) => ({ entityValue })),
    },
  };
}

/** Spot events name the zone in place of the region, and no account. */
function spotArn({ zone, id }: Machine): string {
  return `arn:aws:ec2:${zone}:instance/${id}`;
}
