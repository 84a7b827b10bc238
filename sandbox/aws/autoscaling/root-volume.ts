import type { Account } from '../account';
import { rebootOnto } from '../ec2/machines';
import { AwsError } from '../errors';
import type { Route } from './hooks';
import { nextLaunch } from './launch-source';
import { enterService, shutDown, startUp } from './lifecycle';
import { MemberActivity } from './member-activity';
import type { Group, Member } from './state';

const ROUTE: Route = { Origin: 'AutoScalingGroup', Destination: 'AutoScalingGroup', Action: 'ReplaceRootVolume' };

/** The terminate hooks fire, although the instance stays: it reboots, with its id and addresses. A failure terminates it. */
export async function replaceRootVolume(account: Account, group: Group, member: Member, cause: string): Promise<void> {
  const activity = new MemberActivity(account, group, member, 'Replacing root volume of EC2 instance', cause);
  activity.enter('ReplacingRootVolume');
  await activity.leaveBalancers();
  const result = await activity.passHooks('terminate', 'ReplacingRootVolume', ROUTE);
  const next = result === 'CONTINUE' ? launchFor(account, group, member) : undefined;
  if (!next) return shutDown(activity, 'Terminating');

  await activity.wait(rebootOnto(account, member.machine, next.spec.image));
  member.source = { ...next.source, ImageId: next.spec.image };
  activity.enter('RootVolumeReplaced');
  if (await startUp(activity, 'Pending', ROUTE)) enterService(activity);
}

/** What the group would launch in the member's place. Undefined means that the template or the image has gone. */
export function launchFor(account: Account, group: Group, { machine }: Member) {
  try {
    return nextLaunch(account, group, machine.instanceType);
  } catch (error) {
    if (error instanceof AwsError) return undefined;
    throw error;
  }
}
