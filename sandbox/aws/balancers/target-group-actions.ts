import { isIP } from 'node:net';
import type * as Elb from '@aws-sdk/client-elastic-load-balancing-v2';
import { AwsError, inRange, invalid, refuse, required } from '../errors';
import { arn, randomHex, VPC_ID } from '../names';
import { page } from '../paging';
import { addTags, tagList, toTags } from '../tags';
import type { Actions, World } from '../world';
import { DEREGISTRATION_DELAY, TargetGroup } from './balancer';

/** Every target group behaves as if a load balancer used it, and a running target passes its health check at once. */
export const targetGroupActions = {
  /** Safe to repeat with the same settings. */
  CreateTargetGroup(world, input: Elb.CreateTargetGroupInput): Elb.CreateTargetGroupOutput {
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
    const existing = byName(world, name)?.description;
    if (existing) {
      const same = (Object.keys(settings) as (keyof typeof settings)[]).every((key) => existing[key] === settings[key]);
      if (same) return { TargetGroups: [existing] };
      throw new AwsError(
        'DuplicateTargetGroupName',
        `A target group with the same name '${name}' exists, but with different settings`,
      );
    }
    const TargetGroupArn = arn('elasticloadbalancing', world.region, `targetgroup/${name}/${randomHex(16)}`);
    const group = new TargetGroup(world.clock, toTags(input.Tags), {
      ...settings,
      TargetGroupArn,
      LoadBalancerArns: [],
    });
    world.targetGroups.set(TargetGroupArn, group);
    return { TargetGroups: [group.description] };
  },

  DeleteTargetGroup(world, input: Elb.DeleteTargetGroupInput): void {
    world.targetGroups.delete(required(input.TargetGroupArn, 'targetGroupArn'));
  },

  DescribeTargetGroups(world, input: Elb.DescribeTargetGroupsInput): Elb.DescribeTargetGroupsOutput {
    const named = [
      ...(input.TargetGroupArns ?? []).map((each) => findTargetGroup(world, each)),
      ...(input.Names ?? []).map((name) => byName(world, name) ?? refuse(notFound())),
    ];
    const size = inRange(input.PageSize ?? 400, 'pageSize', 1, 400);
    const [groups, NextMarker] = page(
      named.length > 0 ? named : [...world.targetGroups.values()],
      size,
      input.Marker,
      'ValidationError',
    );
    return { TargetGroups: groups.map(({ description }) => description), NextMarker };
  },

  DescribeTargetGroupAttributes(
    world,
    input: Elb.DescribeTargetGroupAttributesInput,
  ): Elb.DescribeTargetGroupAttributesOutput {
    return { Attributes: tagList(findTargetGroup(world, input.TargetGroupArn).attributes) };
  },

  ModifyTargetGroupAttributes(
    world,
    input: Elb.ModifyTargetGroupAttributesInput,
  ): Elb.ModifyTargetGroupAttributesOutput {
    const { attributes } = findTargetGroup(world, input.TargetGroupArn);
    const changes = toTags(required(input.Attributes, 'attributes'));
    const delay = changes.get(DEREGISTRATION_DELAY) ?? '0';
    if (!/^\d+$/.test(delay) || Number(delay) > 3600) {
      throw invalid(`'${DEREGISTRATION_DELAY}' value '${delay}' must be between '0-3600' inclusive`);
    }
    addTags(attributes, changes);
    return { Attributes: tagList(attributes) };
  },

  RegisterTargets(world, input: Elb.RegisterTargetsInput): void {
    const group = findTargetGroup(world, input.TargetGroupArn);
    const targets = required(input.Targets, 'targets');
    for (const { Id = '' } of targets) checkRegistrable(world, group, Id);
    for (const { Id = '', Port } of targets) group.register(Id, Port);
  },

  /** It succeeds for a target that is absent, and so for one registered on another port than the one named. */
  DeregisterTargets(world, input: Elb.DeregisterTargetsInput): void {
    const group = findTargetGroup(world, input.TargetGroupArn);
    for (const { Id = '', Port } of required(input.Targets, 'targets')) void group.deregister(Id, Port);
  },

  DescribeTargetHealth(world, input: Elb.DescribeTargetHealthInput): Elb.DescribeTargetHealthOutput {
    const group = findTargetGroup(world, input.TargetGroupArn);
    const asked = input.Targets?.length
      ? input.Targets.map(({ Id = '', Port = group.port }) => ({ id: Id, port: Port }))
      : group.targets();
    return {
      TargetHealthDescriptions: asked.map(({ id, port }) => ({
        Target: { Id: id, Port: port },
        HealthCheckPort: port?.toString(),
        TargetHealth: healthOf(world, group, id, port),
      })),
    };
  },

  AddTags(world, input: Elb.AddTagsInput): void {
    const groups = required(input.ResourceArns, 'resourceArns').map((each) => findTargetGroup(world, each));
    for (const { tags } of groups) addTags(tags, toTags(input.Tags));
  },

  DescribeTags(world, input: Elb.DescribeTagsInput): Elb.DescribeTagsOutput {
    const arns = required(input.ResourceArns, 'resourceArns');
    if (arns.length > 20) throw invalid("You can't describe tags for more than 20 resources at a time");
    return {
      TagDescriptions: arns.map((ResourceArn) => ({
        ResourceArn,
        Tags: tagList(findTargetGroup(world, ResourceArn).tags),
      })),
    };
  },
} satisfies Actions;

function notFound(): AwsError {
  return new AwsError('TargetGroupNotFound', 'One or more target groups not found');
}

function findTargetGroup(world: World, groupArn: string | undefined): TargetGroup {
  return world.targetGroups.get(required(groupArn, 'targetGroupArn')) ?? refuse(notFound());
}

function byName(world: World, name: string): TargetGroup | undefined {
  return [...world.targetGroups.values()].find((group) => group.name === name);
}

function checkRegistrable(world: World, group: TargetGroup, id: string): void {
  if (group.targetType === 'ip' && !isIP(id)) throw invalid(`The IP address '${id}' is not a valid IPv4 address`);
  if (group.targetType !== 'instance') return;
  const unfit = (why: string) => new AwsError('InvalidTarget', `The following targets are ${why}: '${id}'`);
  const machine = world.machines.get(id) ?? refuse(unfit('not valid instances'));
  if (machine.state !== 'running') throw unfit('not in a running state and cannot be registered');
  const { VpcId = '' } = group.description;
  if (VpcId !== VPC_ID) throw unfit(`not in the target group VPC '${VpcId}'`);
}

function healthOf(world: World, group: TargetGroup, id: string, port: number | undefined): Elb.TargetHealth {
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
  if (group.targetType === 'instance' && world.machines.get(id)?.state !== 'running') {
    return { State: 'unused', Reason: 'Target.InvalidState', Description: 'Target is in the stopped state' };
  }
  return { State: 'healthy' };
}
