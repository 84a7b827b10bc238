import type { ResponseLaunchTemplateData } from '@aws-sdk/client-ec2';
import type { Tags } from '../tags';
import type { InstanceState } from '../types';

/** What an instance is made from. */
export interface Blueprint {
  image: string;
  instanceType: string;
  /** In base64. */
  userData: string;
  spot: boolean;
  tags: Tags;
}

/** An instance as EC2 sees it. What Auto Scaling knows of it is in its `Member`. */
export interface Machine extends Blueprint {
  id: string;
  reservationId: string;
  zone: string;
  privateIp: string;
  privateDnsName: string;
  launched: Date;
  state: InstanceState;
  group: string | undefined;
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
  /** Oldest first: version N is at index N - 1. */
  versions: TemplateVersion[];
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
