import { isIP } from 'node:net';
import type * as Elb from '@aws-sdk/client-elastic-load-balancing-v2';
import { AwsError, inRange, invalid, refuse, required } from '../errors';
import { arn, randomHex, VPC_ID } from '../names';
import { page } from '../paging';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, Account } from '../account';
import { DEREGISTRATION_DELAY, isNetworkProtocol, TargetGroup } from './balancer';

const CHECKED = {
  initial: {
    State: 'initial',
    Reason: 'Elb.RegistrationInProgress',
    Description: 'Target registration is in progress',
  },
  healthy: { State: 'healthy' },
  unhealthy: { State: 'unhealthy', Reason: 'Target.FailedHealthChecks', Description: 'Health checks failed' },
} as const;

/** A new target group is used by a load balancer of the same name, which nobody has to create. */
export const targetGroupActions = {
  /** Safe to repeat with the same settings. */
  CreateTargetGroup(account, input: Elb.CreateTargetGroupInput): Elb.CreateTargetGroupOutput {
    const { Port, Protocol, VpcId, TargetType = 'instance' } = input;
    const name = required(input.Name, 'name');
    if (!/^(?!-)[A-Za-z0-9-]{1,32}(?<!-)$/.test(name)) {
      throw invalid(
        `Target group name '${name}' must have 1 to 32 letters, digits or hyphens, and no hyphen at either end`,
      );
    }
    if (TargetType !== 'lambda') {
      if (Port === undefined) throw invalid('A port must be specified');
      if (Protocol === undefined) throw invalid('A protocol must be specified');
      if (VpcId === undefined) throw invalid('A VPC ID must be specified');
    }
    const settings = { TargetGroupName: name, Port, Protocol, VpcId, TargetType };
    const existing = byName(account, name)?.description;
    if (existing) {
      const same = (Object.keys(settings) as (keyof typeof settings)[]).every((key) => existing[key] === settings[key]);
      if (same) return { TargetGroups: [existing] };
      throw new AwsError(
        'DuplicateTargetGroupName',
        `A target group with the same name '${name}' exists, but with different settings`,
      );
    }
    const TargetGroupArn = arn('elasticloadbalancing', account.region, `targetgroup/${name}/${randomHex(16)}`);
    const balancer = `loadbalancer/${isNetworkProtocol(Protocol) ? 'net' : 'app'}/${name}/${randomHex(16)}`;
    const group = new TargetGroup(account, toTags(input.Tags), {
      ...settings,
      ...healthCheckOf(input),
      TargetGroupArn,
      LoadBalancerArns: [arn('elasticloadbalancing', account.region, balancer)],
    });
    account.targetGroups.set(TargetGroupArn, group);
    return { TargetGroups: [group.description] };
  },

  DeleteTargetGroup(account, input: Elb.DeleteTargetGroupInput): void {
    account.targetGroups.delete(required(input.TargetGroupArn, 'targetGroupArn'));
  },

  DescribeTargetGroups(account, input: Elb.DescribeTargetGroupsInput): Elb.DescribeTargetGroupsOutput {
    const named = [
      ...(input.TargetGroupArns ?? []).map((each) => findTargetGroup(account, each)),
      ...(input.Names ?? []).map((name) => byName(account, name) ?? refuse(notFound())),
    ];
    const size = inRange(input.PageSize ?? 400, 'pageSize', 1, 400);
    const [groups, NextMarker] = page(
      named.length > 0 ? named : [...account.targetGroups.values()],
      size,
      input.Marker,
      'ValidationError',
    );
    return { TargetGroups: groups.map(({ description }) => description), NextMarker };
  },

  DescribeTargetGroupAttributes(
    account,
    input: Elb.DescribeTargetGroupAttributesInput,
  ): Elb.DescribeTargetGroupAttributesOutput {
    return { Attributes: tagList(findTargetGroup(account, input.TargetGroupArn).attributes) };
  },

  ModifyTargetGroupAttributes(
    account,
    input: Elb.ModifyTargetGroupAttributesInput,
  ): Elb.ModifyTargetGroupAttributesOutput {
    const { attributes } = findTargetGroup(account, input.TargetGroupArn);
    const changes = toTags(required(input.Attributes, 'attributes'));
    const delay = changes.get(DEREGISTRATION_DELAY) ?? '0';
    if (!/^\d+$/.test(delay) || Number(delay) > 3600) {
      throw invalid(`'${DEREGISTRATION_DELAY}' value '${delay}' must be between '0-3600' inclusive`);
    }
    addTags(attributes, changes);
    return { Attributes: tagList(attributes) };
  },

  RegisterTargets(account, input: Elb.RegisterTargetsInput): void {
    const group = findTargetGroup(account, input.TargetGroupArn);
    const targets = required(input.Targets, 'targets');
    for (const { Id = '' } of targets) checkRegistrable(account, group, Id);
    for (const { Id = '', Port } of targets) group.register(Id, Port);
  },

  /** It succeeds for a target that is absent, and so for one registered on another port than the one named. */
  DeregisterTargets(account, input: Elb.DeregisterTargetsInput): void {
    const group = findTargetGroup(account, input.TargetGroupArn);
    for (const { Id = '', Port } of required(input.Targets, 'targets')) void group.deregister(Id, Port);
  },

  DescribeTargetHealth(account, input: Elb.DescribeTargetHealthInput): Elb.DescribeTargetHealthOutput {
    const group = findTargetGroup(account, input.TargetGroupArn);
    const asked = input.Targets?.length
      ? input.Targets.map(({ Id = '', Port = group.port }) => ({ id: Id, port: Port }))
      : group.targets();
    const checkPort = group.description.HealthCheckPort;
    return {
      TargetHealthDescriptions: asked.map(({ id, port }) => ({
        Target: { Id: id, Port: port },
        HealthCheckPort: checkPort === 'traffic-port' ? port?.toString() : checkPort,
        TargetHealth: healthOf(account, group, id, port),
      })),
    };
  },

  AddTags(account, input: Elb.AddTagsInput): void {
    const groups = required(input.ResourceArns, 'resourceArns').map((each) => findTargetGroup(account, each));
    for (const { tags } of groups) addTags(tags, toTags(input.Tags));
  },

  DescribeTags(account, input: Elb.DescribeTagsInput): Elb.DescribeTagsOutput {
    const arns = required(input.ResourceArns, 'resourceArns');
    if (arns.length > 20) throw invalid("You can't describe tags for more than 20 resources at a time");
    return {
      TagDescriptions: arns.map((ResourceArn) => ({
        ResourceArn,
        Tags: tagList(findTargetGroup(account, ResourceArn).tags),
      })),
    };
  },
} satisfies Actions;

function healthCheckOf(input: Elb.CreateTargetGroupInput): Elb.TargetGroup {
  const { HealthCheckProtocol = isNetworkProtocol(input.Protocol) ? 'TCP' : 'HTTP' } = input;
  return {
    HealthCheckEnabled: input.HealthCheckEnabled ?? true,
    HealthCheckProtocol,
    HealthCheckPort: input.HealthCheckPort ?? 'traffic-port',
    HealthCheckPath: input.HealthCheckPath ?? (HealthCheckProtocol === 'TCP' ? undefined : '/'),
    HealthCheckIntervalSeconds: input.HealthCheckIntervalSeconds ?? 30,
    HealthyThresholdCount: input.HealthyThresholdCount ?? 5,
    UnhealthyThresholdCount: input.UnhealthyThresholdCount ?? 2,
  };
}

function notFound(): AwsError {
  return new AwsError('TargetGroupNotFound', 'One or more target groups not found');
}

export function findTargetGroup(account: Account, groupArn: string | undefined): TargetGroup {
  return account.targetGroups.get(required(groupArn, 'targetGroupArn')) ?? refuse(notFound());
}

function byName(account: Account, name: string): TargetGroup | undefined {
  return [...account.targetGroups.values()].find((group) => group.name === name);
}

function checkRegistrable(account: Account, group: TargetGroup, id: string): void {
  if (group.targetType === 'ip' && !isIP(id)) throw invalid(`The IP address '${id}' is not a valid IPv4 address`);
  if (group.targetType !== 'instance') return;
  const unfit = (why: string) => new AwsError('InvalidTarget', `The following targets are ${why}: '${id}'`);
  const machine = account.machines.get(id) ?? refuse(unfit('not valid instances'));
  if (machine.state !== 'running') throw unfit('not in a running state and cannot be registered');
  const { VpcId = '' } = group.description;
  if (VpcId !== VPC_ID) throw unfit(`not in the target group VPC '${VpcId}'`);
}

function healthOf(account: Account, group: TargetGroup, id: string, port: number | undefined): Elb.TargetHealth {
  const target = group.find(id, port);
  if (!target)
    return {
      State: 'unused',
      Reason: 'Target.NotRegistered',
      Description: 'Target is not registered to the target group',
    };
  if (target.drained) {
    return {
      State: 'draining',
      Reason: 'Target.DeregistrationInProgress',
      Description: 'Target deregistration is in progress',
    };
  }
  if (group.targetType === 'instance' && account.machines.get(id)?.state !== 'running') {
    return { State: 'unused', Reason: 'Target.InvalidState', Description: 'Target is in the stopped state' };
  }
  if (!group.isInUse) {
    const Description = 'Target group is not configured to receive traffic from the load balancer';
    return { State: 'unused', Reason: 'Target.NotInUse', Description };
  }
  if (!group.description.HealthCheckEnabled)
    return { State: 'unavailable', Reason: 'Target.HealthCheckDisabled', Description: 'Health checks are disabled' };
  return CHECKED[target.health];
}
