import type * as Iam from '@aws-sdk/client-iam';
import { AwsError, noLongerThan, refuse, required, violation } from '../errors';
import { ACCOUNT, arn, callerArn, randomHex } from '../names';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, Role, World } from '../world';

/** Roles are kept, and grant nothing. IAM returns policy documents URL-encoded. */
export const roleActions = {
  CreateRole(world, input: Iam.CreateRoleRequest): Iam.CreateRoleResponse {
    const name = noLongerThan(required(input.RoleName, 'roleName'), 'roleName', 64);
    if (!/^[\w+=,.@-]+$/.test(name))
      throw violation('roleName', name, 'satisfy regular expression pattern: [\\w+=,.@-]+');
    if (world.roles.has(name)) throw new AwsError('EntityAlreadyExists', `Role with name ${name} already exists.`, 409);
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
    world.roles.set(name, role);
    return { Role: describeRole(role) };
  },

  GetRole(world, input: Iam.GetRoleRequest): Iam.GetRoleResponse {
    return { Role: describeRole(findRole(world, input)) };
  },

  ListRoles(world): Iam.ListRolesResponse {
    return {
      Roles: [...world.roles.values()].map((role) => ({ ...describeRole(role), Tags: undefined })),
      IsTruncated: false,
    };
  },

  DeleteRole(world, input: Iam.DeleteRoleRequest): void {
    const role = findRole(world, input);
    const conflict = (what: string) => new AwsError('DeleteConflict', `Cannot delete entity, must ${what} first.`, 409);
    if (role.attachedPolicies.size > 0) throw conflict('detach all policies');
    if (role.inlinePolicies.size > 0) throw conflict('delete policies');
    world.roles.delete(role.name);
  },

  TagRole(world, input: Iam.TagRoleRequest): void {
    addTags(findRole(world, input).tags, toTags(input.Tags));
  },

  ListRoleTags(world, input: Iam.ListRoleTagsRequest): Iam.ListRoleTagsResponse {
    return { Tags: tagList(findRole(world, input).tags), IsTruncated: false };
  },

  AttachRolePolicy(world, input: Iam.AttachRolePolicyRequest): void {
    findRole(world, input).attachedPolicies.add(required(input.PolicyArn, 'policyArn'));
  },

  DetachRolePolicy(world, input: Iam.DetachRolePolicyRequest): void {
    const policy = required(input.PolicyArn, 'policyArn');
    if (!findRole(world, input).attachedPolicies.delete(policy)) throw noSuchEntity(`Policy ${policy} was not found.`);
  },

  ListAttachedRolePolicies(world, input: Iam.ListAttachedRolePoliciesRequest): Iam.ListAttachedRolePoliciesResponse {
    const arns = [...findRole(world, input).attachedPolicies];
    return {
      AttachedPolicies: arns.map((PolicyArn) => ({ PolicyArn, PolicyName: PolicyArn.split('/').at(-1) })),
      IsTruncated: false,
    };
  },

  PutRolePolicy(world, input: Iam.PutRolePolicyRequest): void {
    const document = checkDocument(required(input.PolicyDocument, 'policyDocument'));
    findRole(world, input).inlinePolicies.set(required(input.PolicyName, 'policyName'), document);
  },

  GetRolePolicy(world, input: Iam.GetRolePolicyRequest): Iam.GetRolePolicyResponse {
    const { RoleName, PolicyName = '' } = input;
    const document = findRole(world, input).inlinePolicies.get(PolicyName) ?? refuse(noSuchPolicy(PolicyName));
    return { RoleName, PolicyName, PolicyDocument: encodeURIComponent(document) };
  },

  ListRolePolicies(world, input: Iam.ListRolePoliciesRequest): Iam.ListRolePoliciesResponse {
    return { PolicyNames: [...findRole(world, input).inlinePolicies.keys()], IsTruncated: false };
  },

  DeleteRolePolicy(world, input: Iam.DeleteRolePolicyRequest): void {
    const name = required(input.PolicyName, 'policyName');
    if (!findRole(world, input).inlinePolicies.delete(name)) throw noSuchPolicy(name);
  },
} satisfies Actions;

/** STS. Every access key belongs to a user of the same name. */
export const identityActions = {
  GetCallerIdentity(_world, _input: object, { accessKeyId }) {
    return { Account: ACCOUNT, Arn: callerArn(accessKeyId), UserId: accessKeyId };
  },
} satisfies Actions;

function noSuchEntity(message: string): AwsError {
  return new AwsError('NoSuchEntity', message, 404);
}

function noSuchPolicy(name: string): AwsError {
  return noSuchEntity(`The role policy with name ${name} cannot be found.`);
}

function findRole(world: World, input: { RoleName: string | undefined }): Role {
  const name = required(input.RoleName, 'roleName');
  return world.roles.get(name) ?? refuse(noSuchEntity(`The role with name ${name} cannot be found.`));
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
