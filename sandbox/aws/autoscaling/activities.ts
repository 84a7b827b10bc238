import { randomUUID } from 'node:crypto';
import type { Activity, ScalingActivityStatusCode } from '@aws-sdk/client-auto-scaling';
import { subnetOf, timestamp } from '../names';
import type { Group } from './state';

/** One sentence of a cause. */
export function at(what: string): string {
  return `At ${timestamp()} ${what}.`;
}

/** AWS puts two spaces between the sentences of a cause. */
export function causedByRequests(group: Group, ...sentences: string[]): string {
  return [...group.requests, ...sentences].join('  ');
}

/** Setting desired capacity records no activity by itself: it shows only in the cause of a launch or termination. */
export function requestCapacity(group: Group, desired: number, request: string): void {
  if (desired === group.desired) return;
  group.requests.push(
    at(`a user request ${request} changing the desired capacity from ${group.desired} to ${desired}`),
  );
  group.desired = desired;
  group.retryAt = 0;
}

export function startActivity(group: Group, description: string, cause: string, zone?: string): Activity {
  const activity: Activity = {
    ActivityId: randomUUID(),
    AutoScalingGroupName: group.name,
    AutoScalingGroupARN: group.arn,
    Description: description,
    Cause: cause,
    StartTime: new Date(),
    StatusCode: 'InProgress',
    Progress: 0,
    Details: JSON.stringify(zone ? { 'Subnet ID': subnetOf(zone), 'Availability Zone': zone } : {}),
  };
  group.activities.push(activity);
  return activity;
}

export function endActivity(activity: Activity, status: ScalingActivityStatusCode, message?: string): void {
  Object.assign(activity, { StatusCode: status, StatusMessage: message, Progress: 100, EndTime: new Date() });
}
