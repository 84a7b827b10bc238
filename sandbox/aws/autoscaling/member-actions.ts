import type * as As from '@aws-sdk/client-auto-scaling';
import type { Machine } from '../ec2/state';
import { AwsError, invalid, noLongerThan, refuse, required } from '../errors';
import type { Actions, Account } from '../account';
import { at, endActivity, startActivity } from './activities';
import { describeMember, pageOf } from './describe';
import { attach, detach, enterStandby, exitStandby, terminate } from './lifecycle';
import { findGroup, findMember, isTerminating, isWarm, type Group, type Member } from './state';

export const memberActions = {
  /** Unknown ids are silently left out. */
  DescribeAutoScalingInstances(account, input: As.DescribeAutoScalingInstancesType): As.AutoScalingInstancesType {
    const ids = new Set(input.InstanceIds);
    if (ids.size > 50) throw invalid('The number of instance ids that may be passed in is limited to 50');
    const found = [...account.groups.values()].flatMap((group) =>
      [...group.members.values()]
        .filter(({ machine }) => ids.size === 0 || ids.has(machine.id))
        .map((member) => ({ group, member })),
    );
    const [members, NextToken] = pageOf(found, input, 50, 50);
    const AutoScalingInstances = members.map(({ group, member }) => {
      const instance = describeMember(account, group, member);
      return { ...instance, AutoScalingGroupName: group.name, HealthStatus: instance.HealthStatus?.toUpperCase() };
    });
    return { AutoScalingInstances, NextToken };
  },

  /** It takes no token. What a repeat does is up to a switch. */
  TerminateInstanceInAutoScalingGroup(account, input: As.TerminateInstanceInAutoScalingGroupType): As.ActivityType {
    const decrement = required(input.ShouldDecrementDesiredCapacity, 'shouldDecrementDesiredCapacity');
    const ids = noLongerThan(input.InstanceIds ?? [required(input.InstanceId, 'instanceId')], 'instanceIds', 100);
    if (input.InstanceIds) membersOf(findGroup(account, input.AutoScalingGroupName), ids);
    const found = [...new Set(ids)].map((id) => findMember(account, id));
    const decrements = (group: Group, member: Member) =>
      decrement && !(isBeingTerminated(member) && account.switches.get('repeatedTerminate', group.name) === 'ignored');
    for (const { group, member } of found) {
      if (isWarm(member))
        throw invalid(`The instance ${member.machine.id} is in a warm pool and cannot be terminated by this call.`);
      checkTerminable(account, group, member);
      if (decrements(group, member) && group.desired - found.length < group.min) {
        throw invalid(
          `Currently, desiredSize equals minSize (${group.min}). Terminating instance without replacement will violate ` +
            "group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.",
        );
      }
    }
    const activities = found.map(({ group, member }) => {
      const cause = removalCause(group, member, 'taken out of service', decrements(group, member));
      if (!isBeingTerminated(member)) return terminate(account, group, member, cause);
      const repeat = startActivity(group, `Terminating EC2 instance: ${member.machine.id}`, cause, member.machine.zone);
      endActivity(repeat, 'Successful');
      return repeat;
    });
    return input.InstanceIds ? { Activities: activities } : { Activity: activities[0] };
  },

  DetachInstances(account, input: As.DetachInstancesQuery): As.DetachInstancesAnswer {
    const group = findGroup(account, input.AutoScalingGroupName);
    const decrement = required(input.ShouldDecrementDesiredCapacity, 'shouldDecrementDesiredCapacity');
    const { InstanceIds: ids = [] } = input;
    if (ids.length > 20)
      throw invalid(`The number of instances, ${ids.length}, exceeds the maximum number of instances to detach, 20.`);
    const members = membersOf(group, ids);
    for (const { state, machine } of members) {
      if (state !== 'InService' && state !== 'Standby' && (state !== 'Terminating:Retained' || decrement)) {
        throw invalid(`The instance ${machine.id} is not in InService or Standby.`);
      }
    }
    if (decrement && group.desired - members.length < group.min) throw wrongSizes(group, 'detach', members.length);
    return {
      Activities: members.map((member) =>
        detach(account, group, member, removalCause(group, member, 'detached', decrement)),
      ),
    };
  },

  /** It always raises desired capacity. */
  AttachInstances(account, input: As.AttachInstancesQuery): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    const ids = [...new Set(input.InstanceIds)];
    if (ids.length > 20)
      throw invalid(`The number of instances, ${ids.length}, exceeds the maximum number of instances to attach, 20.`);
    if (group.suspended.has('Launch')) throw invalid('Cannot attach instances while the Launch process is suspended.');
    const machines = ids.map((id) => attachable(account, group, id));
    if (group.desired + machines.length > group.max) throw wrongSizes(group, 'attach', machines.length);
    group.desired += machines.length;
    const cause = at(
      `an instance was added in response to user request. Keeping the capacity at the new ${group.desired}`,
    );
    for (const machine of machines) void attach(account, group, machine, cause);
  },

  EnterStandby(account, input: As.EnterStandbyQuery): As.EnterStandbyAnswer {
    const group = findGroup(account, input.AutoScalingGroupName);
    const decrement = required(input.ShouldDecrementDesiredCapacity, 'shouldDecrementDesiredCapacity');
    const members = membersIn('InService', group, input.InstanceIds);
    if (decrement && group.desired - members.length < group.min)
      throw wrongSizes(group, 'place into standby', members.length);
    return {
      Activities: members.map((member) =>
        enterStandby(account, group, member, removalCause(group, member, 'moved to standby', decrement)),
      ),
    };
  },

  /** It always raises desired capacity. */
  ExitStandby(account, input: As.ExitStandbyQuery): As.ExitStandbyAnswer {
    const group = findGroup(account, input.AutoScalingGroupName);
    const members = membersIn('Standby', group, input.InstanceIds);
    if (group.suspended.has('Launch')) throw invalid('Cannot exit standby while the Launch process is suspended.');
    if (group.desired + members.length > group.max) throw wrongSizes(group, 'move out of standby', members.length);
    return {
      Activities: members.map((member) => {
        group.desired += 1;
        const moved = `instance ${member.machine.id} was moved out of standby in response to a user request`;
        const cause = at(`${moved}, increasing the capacity from ${group.desired - 1} to ${group.desired}`);
        return exitStandby(account, group, member, cause);
      }),
    };
  },

  SetInstanceProtection(account, input: As.SetInstanceProtectionQuery): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    const protect = required(input.ProtectedFromScaleIn, 'protectedFromScaleIn');
    const members = membersOf(group, noLongerThan(required(input.InstanceIds, 'instanceIds'), 'instanceIds', 50));
    const unfit = members.find(({ state }) => state !== 'InService' && !state.endsWith('Standby'));
    if (unfit) throw invalid(`The instance ${unfit.machine.id} is not in InService or EnteringStandby or Standby.`);
    for (const member of members) member.protected = protect;
  },

  SetInstanceHealth(account, input: As.SetInstanceHealthQuery): void {
    const { member } = findMember(account, required(input.InstanceId, 'instanceId'));
    if (input.HealthStatus !== 'Healthy' && input.HealthStatus !== 'Unhealthy') {
      throw invalid('Valid instance health states are: [Healthy, Unhealthy]');
    }
    member.markedUnhealthy = input.HealthStatus === 'Unhealthy';
  },
} satisfies Actions;

function isBeingTerminated(member: Member): boolean {
  return isTerminating(member) && member.activity !== undefined;
}

function checkTerminable({ switches }: Account, group: Group, member: Member): void {
  if (group.suspended.has('Terminate') && switches.get('terminateWhileSuspended', group.name) === 'refused')
    throw invalid('Cannot terminate instances while the Terminate process is suspended.');
  const isBusy = {
    launched: false,
    hook: member.state === 'Pending' || member.state === 'EnteringStandby',
    'in-service': member.state.startsWith('Pending') || member.state === 'EnteringStandby',
  }[switches.get('terminateRefusedUntil', group.name)];
  if (isBusy || (isBeingTerminated(member) && switches.get('repeatedTerminate', group.name) === 'refused'))
    throw new AwsError('ScalingActivityInProgress', `Activity ${member.activity?.ActivityId ?? ''} is in progress.`);
}

/** One bad id fails the whole call. */
function membersOf(group: Group, ids: string[]): Member[] {
  return [...new Set(ids)].map(
    (id) =>
      group.members.get(id) ?? refuse(invalid(`The instance ${id} is not part of Auto Scaling group ${group.name}.`)),
  );
}

function membersIn(state: Member['state'], group: Group, ids: string[] = []): Member[] {
  const members = membersOf(group, noLongerThan(ids, 'instanceIds', 20));
  const unfit = members.find((member) => member.state !== state);
  if (unfit) throw invalid(`The instance ${unfit.machine.id} is not in ${state}.`);
  return members;
}

/** Applies the decrement, if there is one, and words the cause accordingly. */
function removalCause(group: Group, member: Member, verb: string, decrement: boolean): string {
  const removal = `instance ${member.machine.id} was ${verb} in response to a user request`;
  if (!decrement) return at(removal);
  group.desired -= 1;
  return at(`${removal}, shrinking the capacity from ${group.desired + 1} to ${group.desired}`);
}

function attachable(account: Account, group: Group, id: string): Machine {
  const machine = account.machines.get(id) ?? refuse(invalid(`Invalid Instance ID(s): [${id}] specified.`));
  if (machine.group !== undefined)
    throw invalid(`The instance ${id} is already part of AutoScalingGroup:${machine.group}`);
  if (machine.state !== 'running')
    throw invalid(`Instance ${id} is not in correct state. Instance(s) must be in 'running' state.`);
  if (!group.zones.includes(machine.zone)) {
    throw invalid(
      `Instance ${id} is in ${machine.zone}, which is not an Availability Zone of AutoScalingGroup ${group.name}.`,
    );
  }
  if (account.deregisteredImages.has(machine.image))
    throw invalid(`The AMI ${machine.image} of instance ${id} no longer exists.`);
  return machine;
}

function wrongSizes({ name, min, max, desired }: Group, verb: string, count: number): Error {
  return invalid(
    `AutoScalingGroup ${name} has min-size=${min}, max-size=${max}, and desired-size=${desired}. ` +
      `To ${verb} ${count} instance${count === 1 ? '' : 's'}, please update the AutoScalingGroup sizes appropriately.`,
  );
}
