import { randomBytes } from 'node:crypto';

export const ACCOUNT_ID = '123456789012';
export const VPC_ID = 'vpc-00000000000000001';

export function randomHex(length: number): string {
  return randomBytes(length).toString('hex').slice(0, length);
}

/** An id in EC2's form, such as `i-0aaa1111bbbb2222c`. */
export function newId(prefix: string): string {
  return `${prefix}-0${randomHex(16)}`;
}

export function arn(service: string, region: string, resource: string): string {
  return `arn:aws:${service}:${region}:${ACCOUNT_ID}:${resource}`;
}

export function callerArn(accessKeyId: string): string {
  return arn('iam', '', `user/${accessKeyId}`);
}

/** Each zone has one subnet, whose id ends in the zone's letter. */
export function subnetOf(zone: string): string {
  return `subnet-0000000000000000${zone.slice(-1)}`;
}

/** A time as scaling activities and events give it: to the second. */
export function timestamp(time = new Date()): string {
  return time.toISOString().replace(/\.\d+Z$/, 'Z');
}

/** Matches with `*` and `?`, as in EC2's filters and IAM's actions. */
export function matchesWildcard(pattern: string, text: string): boolean {
  if (!/[*?]/.test(pattern)) return pattern === text;
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('*', '.*').replaceAll('?', '.')}$`, 's').test(text);
}

/** Such as `use1-az1` for `us-east-1a`. */
export function zoneIdOf(zone: string): string {
  const [area = '', direction = '', rest = ''] = zone.split('-');
  return `${area}${direction.charAt(0)}${rest.slice(0, -1)}-az${'abcdefgh'.indexOf(zone.slice(-1)) + 1}`;
}
