import type * as Iam from '@aws-sdk/client-iam';
import { AwsError, noLongerThan, refuse, required, violation } from '../errors';
import { ACCOUNT_ID, arn, callerArn, randomHex } from '../names';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, Role, Account } from '../account';

/** Roles are kept, and grant nothing. IAM returns policy documents URL-encoded. */
export const roleActions = {
  CreateRole(account, input: Iam.CreateRoleRequest): Iam.CreateRoleResponse {
    const name = noLongerThan(required(input.RoleName, 'roleName'), 'roleName', 64);
    if (!/^[\w+=,.@-]+$/.test(name))
      throw violation('roleName', name, 'satisfy regular expression pattern: [\\w+=,.@-]+');
    if (account.roles.has(name))
      throw new AwsError('EntityAlreadyExists', `Role with name ${name} already exists.`, 409);
    const role: Role = {
      id: `AROA${randomHex(17).toUpperCase()}`,
      name,
      path: input.Path ?? '/',
      description: input.Description,
      trustPolicy: checkDocument(required(input.AssumeRolePolicyDocument, 'assumeRolePolicyDocument')),
      created: new Date(),
      tags: toTags(input.Tags),
      attachedPolicies: new Set(),
      inlinePolicies: new Map(),
    };
    account.roles.set(name, role);
    return { Role: describeRole(role) };
  },

  GetRole(account, input: Iam.GetRoleRequest): Iam.GetRoleResponse {
    return { Role: describeRole(findRole(account, input)) };
  },

  ListRoles(account): Iam.ListRolesResponse {
    return {
      Roles: [...account.roles.values()].map((role) => ({ ...describeRole(role), Tags: undefined })),
      IsTruncated: false,
    };
  },

  DeleteRole(account, input: Iam.DeleteRoleRequest): void {
    const role = findRole(account, input);
    const conflict = (what: string) => new AwsError('DeleteConflict', `Cannot delete entity, must ${what} first.`, 409);
    if (role.attachedPolicies.size > 0) throw conflict('detach all policies');
    if (role.inlinePolicies.size > 0) throw conflict('delete policies');
    account.roles.delete(role.name);
  },

  TagRole(account, input: Iam.TagRoleRequest): void {
    addTags(findRole(account, input).tags, toTags(input.Tags));
  },

  ListRoleTags(account, input: Iam.ListRoleTagsRequest): Iam.ListRoleTagsResponse {
    return { Tags: tagList(findRole(account, input).tags), IsTruncated: false };
  },

  AttachRolePolicy(account, input: Iam.AttachRolePolicyRequest): void {
    findRole(account, input).attachedPolicies.add(required(input.PolicyArn, 'policyArn'));
  },

  DetachRolePolicy(account, input: Iam.DetachRolePolicyRequest): void {
    const policy = required(input.PolicyArn, 'policyArn');
    if (!findRole(account, input).attachedPolicies.delete(policy))
      throw noSuchEntity(`Policy ${policy} was not found.`);
  },

  ListAttachedRolePolicies(account, input: Iam.ListAttachedRolePoliciesRequest): Iam.ListAttachedRolePoliciesResponse {
    const arns = [...findRole(account, input).attachedPolicies];
    return {
      AttachedPolicies: arns.map((PolicyArn) => ({ PolicyArn, PolicyName: PolicyArn.split('/').at(-1) })),
      IsTruncated: false,
    };
  },

  PutRolePolicy(account, input: Iam.PutRolePolicyRequest): void {
    const document = checkDocument(required(input.PolicyDocument, 'policyDocument'));
    findRole(account, input).inlinePolicies.set(required(input.PolicyName, 'policyName'), document);
  },

  GetRolePolicy(account, input: Iam.GetRolePolicyRequest): Iam.GetRolePolicyResponse {
    const { RoleName, PolicyName = '' } = input;
    const document = findRole(account, input).inlinePolicies.get(PolicyName) ?? refuse(noSuchPolicy(PolicyName));
    return { RoleName, PolicyName, PolicyDocument: encodeURIComponent(document) };
  },

  ListRolePolicies(account, input: Iam.ListRolePoliciesRequest): Iam.ListRolePoliciesResponse {
    return { PolicyNames: [...findRole(account, input).inlinePolicies.keys()], IsTruncated: false };
  },

  DeleteRolePolicy(account, input: Iam.DeleteRolePolicyRequest): void {
    const name = required(input.PolicyName, 'policyName');
    if (!findRole(account, input).inlinePolicies.delete(name)) throw noSuchPolicy(name);
  },
} satisfies Actions;

/** STS. Every access key belongs to a user of the same name. */
export const identityActions = {
  GetCallerIdentity(_world, _input: object, { accessKeyId }) {
    return { Account: ACCOUNT_ID, Arn: callerArn(accessKeyId), UserId: accessKeyId };
  },
} satisfies Actions;

function noSuchEntity(message: string): AwsError {
  return new AwsError('NoSuchEntity', message, 404);
}

function noSuchPolicy(name: string): AwsError {
  return noSuchEntity(`The role policy with name ${name} cannot be found.`);
}

function findRole(account: Account, input: { RoleName: string | undefined }): Role {
  const name = required(input.RoleName, 'roleName');
  return account.roles.get(name) ?? refuse(noSuchEntity(`The role with name ${name} cannot be found.`));
}

function checkDocument(document: string): string {
  try {
    JSON.parse(document);
    return document;
  } catch {
    throw new AwsError('MalformedPolicyDocument', 'This policy contains invalid Json');
  }
}

function describeRole(role: Role): Iam.Role {
  return {
    RoleId: role.id,
    RoleName: role.name,
    Path: role.path,
    Arn: arn('iam', '', `role${role.path}${role.name}`),
    Description: role.description,
    AssumeRolePolicyDocument: encodeURIComponent(role.trustPolicy),
    CreateDate: role.created,
    Tags: role.tags.size > 0 ? tagList(role.tags) : undefined,
  };
}
