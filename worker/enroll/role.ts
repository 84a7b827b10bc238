import { ConfigError } from '../config';
import { type Account, type Change, ENROLLED_TAGS, isTagged, policyOf, unlessMissing } from './account';
import { requireQueue } from './queue';

const TRUST = policyOf({
  Effect: 'Allow',
  Principal: { Service: 'autoscaling.amazonaws.com' },
  Action: 'sts:AssumeRole',
});

/** Roles span regions, and one may serve several queues, so it has a policy for each. */
const policyNameOf = ({ region }: Account, queue: string) => `noderoll-${region}-${queue}`;

export async function findRole({ iam }: Account, RoleName: string) {
  return (await unlessMissing(iam.getRole({ RoleName })))?.Role;
}

/** The role with which Auto Scaling sends notices. It may write to the one queue, and do nothing else. */
export async function addRole(
  account: Account,
  { role: RoleName, queue, overwrite }: { role: string; queue: string; overwrite: boolean },
): Promise<Change[]> {
  const { iam } = account;
  const role = await findRole(account, RoleName);
  if (role && !isTagged(role.Tags)) {
    if (overwrite) return [{ action: 'keep', what: `role ${RoleName}, which enroll did not make` }];
    throw new ConfigError([
      `Role ${RoleName} exists, and enroll did not make it. Pass --overwrite to use it as it is, or name another.`,
    ]);
  }
  const policy = { RoleName, PolicyName: policyNameOf(account, queue) };
  if (role && (await unlessMissing(iam.getRolePolicy(policy)))) return [{ action: 'keep', what: `role ${RoleName}` }];
  const apply = async () => {
    if (!role) await iam.createRole({ RoleName, AssumeRolePolicyDocument: TRUST, Tags: ENROLLED_TAGS });
    const { arn } = await requireQueue(account, queue);
    const PolicyDocument = policyOf({ Effect: 'Allow', Action: ['sqs:SendMessage', 'sqs:GetQueueUrl'], Resource: arn });
    await iam.putRolePolicy({ ...policy, PolicyDocument });
  };
  return [{ action: role ? 'update' : 'create', what: `role ${RoleName}`, apply }];
}

/** Takes the queues' policies off the role, and deletes it if nothing else is on it. */
export async function removeRole(account: Account, RoleName: string, queues: string[]): Promise<Change[]> {
  const { iam } = account;
  const role = await findRole(account, RoleName);
  if (!role) return [];
  if (!isTagged(role.Tags)) return [{ action: 'keep', what: `role ${RoleName}, which enroll did not make` }];
  const { PolicyNames = [] } = await iam.listRolePolicies({ RoleName });
  const { AttachedPolicies = [] } = await iam.listAttachedRolePolicies({ RoleName });
  const ours = PolicyNames.filter((name) => queues.some((queue) => policyNameOf(account, queue) === name));
  const inUse = PolicyNames.length + AttachedPolicies.length > ours.length;
  if (inUse && ours.length === 0) return [{ action: 'keep', what: `role ${RoleName}, which is still in use` }];
  const apply = async () => {
    for (const PolicyName of ours) await unlessMissing(iam.deleteRolePolicy({ RoleName, PolicyName }));
    if (!inUse) await unlessMissing(iam.deleteRole({ RoleName }));
  };
  return [{ action: inUse ? 'update' : 'delete', what: `role ${RoleName}`, apply }];
}
