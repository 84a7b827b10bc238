import type { ResponseLaunchTemplateData } from '@aws-sdk/client-ec2';
import type { Tags } from '../tags';
import type { InstanceState } from '../types';

/** What an instance is made from. */
export interface LaunchSpec {
  image: string;
  instanceType: string;
  /** In base64. */
  userData: string;
  spot: boolean;
  tags: Tags;
}

/** An instance as EC2 sees it. What Auto Scaling knows of it is in its `Member`. */
export interface Machine extends LaunchSpec {
  id: string;
  reservationId: string;
  zone: string;
  privateIp: string;
  privateDnsName: string;
  launched: Date;
  state: InstanceState;
  group: string | undefined;
  /** The group that it is in, or was in last. Its timings and switches are that group's. */
  lastGroup: string | undefined;
  /** When a group's health check finds that it has gone. */
  missedAt: number;
  scheduledEvents: ScheduledEvent[];
}

export interface ScheduledEvent {
  id: string;
  start: Date;
  outcome: 'Canceled' | 'Completed' | undefined;
}

/** The address of a terminated instance, which a later launch of the same group in the same zone can get. */
export interface FreeAddress {
  privateIp: string;
  zone: string;
  group: string | undefined;
  from: number;
}

export interface TemplateVersion {
  number: number;
  description: string | undefined;
  created: Date;
  data: ResponseLaunchTemplateData;
}

export interface Template {
  id: string;
  name: string;
  created: Date;
  defaultVersion: number;
  /** Oldest first, without those that were deleted. */
  versions: TemplateVersion[];
  /** The number of a deleted version is not given again. */
  lastNumber: number;
  tags: Tags;
}

export interface Volume {
  id: string;
  zone: string;
  size: number;
  type: string;
  created: Date;
  tags: Tags;
  attachment: { instanceId: string; device: string; since: Date } | undefined;
}

export function isGone({ state }: Machine): boolean {
  return state === 'shutting-down' || state === 'terminated';
}
