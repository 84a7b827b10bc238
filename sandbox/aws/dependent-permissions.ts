import type * as As from '@aws-sdk/client-auto-scaling';
import type { Account } from './account';
import { templateOf } from './autoscaling/launch-source';
import type { LaunchSource } from './autoscaling/state';
import { findTemplate, findVersion } from './ec2/templates';
import { AwsError } from './errors';
import { arn } from './names';
import { isAllowedOn } from './policies';
import { notAuthorized } from './refusals';
import type { AwsCall } from './types';

type Permission = [action: string, resource: string];

/** Auto Scaling uses a launch template in the caller's name, so some of its actions need EC2's and IAM's too. */
export function checkDependentPermissions(account: Account, { service, action, params, accessKeyId }: AwsCall): void {
  if (!account.policies.has(accessKeyId)) return;
  const input = params as Partial<As.UpdateAutoScalingGroupType>;
  const lacks = ([needed, resource]: Permission) => !isAllowedOn(account, accessKeyId, needed, resource);
  if (action === 'RunInstances' && input.LaunchTemplate && templateUse(account, input)?.passRole.some(lacks))
    throw new AwsError('UnauthorizedOperation', notAuthorized(accessKeyId, 'iam:PassRole'), 403);
  const group = account.groups.get(input.AutoScalingGroupName ?? '');
  if (service !== 'autoscaling' || !group) return;
  const inEc2 = (resource: string) => arn('ec2', account.region, resource);

  if (action === 'LaunchInstances') {
    const needsRole = account.switches.get('launchNeedsPassRole', group.name) === 'yes';
    const needed: Permission[] = [
      ['ec2:CreateFleet', inEc2('fleet/*')],
      ['ec2:DescribeLaunchTemplateVersions', '*'],
      ...(needsRole ? (templateUse(account, group.source)?.passRole ?? []) : []),
    ];
    const [missing] = needed.find(lacks) ?? [];
    if (missing !== undefined) throw new AwsError('AccessDenied', notAuthorized(accessKeyId, missing), 403);
  }

  if (action === 'UpdateAutoScalingGroup') {
    const resizes = input.MaxSize !== undefined && account.switches.get('resizeNeedsPassRole', group.name) === 'yes';
    const use = templateUse(account, input) ?? (resizes ? templateUse(account, group.source) : undefined);
    if (use && [['ec2:RunInstances', inEc2(`launch-template/${use.id}`)] as Permission, ...use.passRole].some(lacks))
      throw new AwsError('AccessDenied', `You are not authorized to use launch template: ${use.id}`, 403);
  }
}

/** An instance profile holds the role of the same name. A template that does not exist is for the action to report. */
function templateUse(account: Account, source: LaunchSource): { id: string; passRole: Permission[] } | undefined {
  const specification = templateOf(source);
  try {
    const template = findTemplate(account, specification);
    const profile = findVersion(template, specification.Version).data.IamInstanceProfile;
    const role = profile?.Name ?? profile?.Arn?.split('/').at(-1);
    return { id: template.id, passRole: role === undefined ? [] : [['iam:PassRole', arn('iam', '', `role/${role}`)]] };
  } catch (error) {
    if (error instanceof AwsError) return undefined;
    throw error;
  }
}
