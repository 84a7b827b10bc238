import type * as As from '@aws-sdk/client-auto-scaling';
import { AwsError, inRange, invalid } from '../errors';
import type { Actions } from '../account';
import { describeMember, pageOf } from './describe';
import { findGroup, isListedInPool, isWarm } from './state';

export const warmPoolActions = {
  PutWarmPool(account, input: As.PutWarmPoolType): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    const {
      MinSize = 0,
      PoolState = 'Stopped',
      MaxGroupPreparedCapacity,
      InstanceReusePolicy,
    } = { ...group.warmPool, ...input };
    if (!['Stopped', 'Running', 'Hibernated'].includes(PoolState)) throw invalid(`Invalid pool state: ${PoolState}`);
    group.warmPool = {
      MinSize: inRange(MinSize, 'minSize', 0, Infinity),
      // -1 clears it, so that the group's maximum counts again.
      MaxGroupPreparedCapacity: MaxGroupPreparedCapacity === -1 ? undefined : MaxGroupPreparedCapacity,
      PoolState,
      InstanceReusePolicy,
    };
  },

  DescribeWarmPool(account, input: As.DescribeWarmPoolType): As.DescribeWarmPoolAnswer {
    const group = findGroup(account, input.AutoScalingGroupName);
    const [members, NextToken] = pageOf([...group.members.values()].filter(isListedInPool), input, 50, 50);
    const Instances = members.map((member) => describeMember(account, group, member));
    return { WarmPoolConfiguration: group.warmPool, Instances, NextToken };
  },

  DeleteWarmPool(account, input: As.DeleteWarmPoolType): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    if (!group.warmPool) throw invalid(`No warm pool found for Auto Scaling group ${group.name}`);
    if (!input.ForceDelete && [...group.members.values()].some(isWarm)) {
      throw new AwsError('ResourceInUse', 'You cannot delete a warm pool while there are instances in it.');
    }
    group.warmPool = { ...group.warmPool, Status: 'PendingDelete', InstanceReusePolicy: undefined };
  },
} satisfies Actions;
