import { arn, matchesWildcard } from './names';
import type { AwsCall, Policy, Statement } from './types';
import { PROTOCOLS } from './wire/protocols';
import type { Account } from './account';

/** Something that a call acts on. A call is allowed only if it is allowed on each of them. */
interface Subject {
  arn: string;
  tag?: (key: string) => string | undefined;
}

type Params = Partial<
  Record<'AutoScalingGroupName' | 'InstanceId' | 'QueueUrl' | 'QueueName' | 'RoleName', string> &
    Record<'Name' | 'Rule' | 'ResourceARN', string> &
    Record<'InstanceIds' | 'Resources' | 'Names', string[]> & { Tags: { Key: string; ResourceId?: string }[] }
>;

const matchesAny = (patterns: string | string[], text: string) =>
  [patterns].flat().some((pattern) => matchesWildcard(pattern, text));

const OPERATORS: Record<string, (wanted: string | string[], values: string[]) => boolean> = {
  Null: (wanted, values) => wanted === String(values.length === 0),
  StringEquals: (wanted, values) => values.some((value) => [wanted].flat().includes(value)),
  'ForAllValues:StringLike': (wanted, values) => values.every((value) => matchesAny(wanted, value)),
};

export function toPolicy(allowed: readonly string[] | Policy): Policy {
  return 'Statement' in allowed ? allowed : { Statement: [{ Effect: 'Allow', Action: [...allowed], Resource: '*' }] };
}

/** GetCallerIdentity needs no permission. */
export function isAllowed(account: Account, call: AwsCall): boolean {
  const policy = account.policies.get(call.accessKeyId);
  if (!policy || call.action === 'GetCallerIdentity') return true;
  return permits(policy, permissionFor(call), subjectsOf(account, call), call.params);
}

export function isAllowedOn(account: Account, accessKeyId: string, action: string, resource: string): boolean {
  const policy = account.policies.get(accessKeyId);
  return !policy || permits(policy, action, [{ arn: resource }], {});
}

/** IAM compares actions without regard to case. */
function permits(policy: Policy, action: string, subjects: Subject[], params: Params): boolean {
  const statements = policy.Statement.filter(({ Action }) =>
    [Action].flat().some((pattern) => matchesWildcard(pattern.toLowerCase(), action.toLowerCase())),
  );
  const isPermittedOn = (subject: Subject) => {
    const effects = statements.filter((each) => applies(each, subject, params)).map(({ Effect }) => Effect);
    return effects.includes('Allow') && !effects.includes('Deny');
  };
  return statements.length > 0 && subjects.every(isPermittedOn);
}

/** SQS's batch actions have no permissions of their own. */
export function permissionFor({ service, action }: AwsCall): string {
  return `${PROTOCOLS[service].prefix}:${service === 'sqs' ? action.replace(/Batch$/, '') : action}`;
}

function applies({ Resource, Condition = {} }: Statement, subject: Subject, params: Params): boolean {
  const valuesOf = (key: string): string[] => {
    if (key === 'aws:TagKeys') return (params.Tags ?? []).map(({ Key }) => Key);
    if (key === 'iam:PassedToService') return ['ec2.amazonaws.com'];
    // Only the call that creates a resource has it, and the simulator does not check the tags of those.
    if (key === 'ec2:CreateAction') return [];
    const [, tag] = /^(?:aws|autoscaling|ec2):ResourceTag\/(.+)$/.exec(key) ?? [];
    if (tag === undefined) throw new Error(`It does not know the condition key ${key}`);
    const value = subject.tag?.(tag);
    return value === undefined ? [] : [value];
  };
  const holds = ([operator, tests]: [string, Record<string, string | string[]>]) => {
    const test = OPERATORS[operator];
    if (!test) throw new Error(`It does not know the condition operator ${operator}`);
    return Object.entries(tests).every(([key, wanted]) => test(wanted, valuesOf(key)));
  };
  return matchesAny(Resource, subject.arn) && Object.entries(Condition).every(holds);
}

/** A group or instance that does not exist is left out, so that the action itself says so. */
function subjectsOf(account: Account, { service, action, ...call }: AwsCall): Subject[] {
  const params: Params = call.params;
  const named = (resource: string) => ({ arn: arn(service, service === 'iam' ? '' : account.region, resource) });
  if (service === 'sqs') return [named(params.QueueName ?? params.QueueUrl?.split('/').at(-1) ?? '*')];
  if (service === 'ssm' && params.Names)
    return params.Names.map((name) => named(`parameter/${name.replace(/^\//, '')}`));
  if (service === 'iam') return [named(`role/${params.RoleName ?? '*'}`)];
  if (service === 'events')
    return [params.ResourceARN ? { arn: params.ResourceARN } : named(`rule/${params.Name ?? params.Rule ?? '*'}`)];
  if (action.startsWith('Describe')) return [{ arn: '*' }];

  const instances = params.InstanceIds ?? params.Resources;
  if (service === 'ec2' && instances?.every((id) => id.startsWith('i-'))) {
    const machines = instances.flatMap((id) => account.machines.get(id) ?? []);
    return machines.map(({ id, tags }) => ({ ...named(`instance/${id}`), tag: (key) => tags.get(key) }));
  }
  if (service !== 'autoscaling' || action.endsWith('LaunchConfiguration') || action === 'CreateAutoScalingGroup')
    return [{ arn: '*' }];
  const name = params.AutoScalingGroupName ?? account.machines.get(params.InstanceId ?? '')?.group;
  const names = params.Tags?.map(({ ResourceId }) => ResourceId) ?? [name];
  const groups = names.flatMap((each) => account.groups.get(each ?? '') ?? []);
  return groups.map((group) => ({ arn: group.arn, tag: (key) => group.tags.get(key)?.value }));
}
