import { isDueForRebalancing } from './autoscaling/scaler';
import { describeAction, isListedInPool, type Group } from './autoscaling/state';
import { targetsOf } from './balancers/balancer';
import { viewMachine } from './ec2/machines';
import type { Machine } from './ec2/state';
import { refuse } from './errors';
import type { Queue } from './sqs/queue';
import type { AwsViews, GroupView } from './types';
import type { Account } from './account';

export function viewsOf(account: Account): AwsViews {
  return {
    group: (name) => viewGroup(account, groupNamed(account, name)),
    hasGroup: (name) => account.groups.has(name),
    groups: () => [...account.groups.values()].map((group) => viewGroup(account, group)),
    instance: (id) => viewMachine(account, machineNamed(account, id)),
    instances: () => [...account.machines.values()].map((machine) => viewMachine(account, machine)),
    messages: (queue) => queueNamed(account, queue).view(),
    targets: () => targetsOf(account),
    waitingHooks: () => [...account.lifecycleActions.values()].map(describeAction),
  };
}

function viewGroup(account: Account, group: Group): GroupView {
  const members = [...group.members.values()];
  return {
    name: group.name,
    min: group.min,
    max: group.max,
    desired: group.desired,
    zones: [...group.zones],
    suspendedProcesses: [...group.suspended.keys()],
    tags: Object.fromEntries([...group.tags].map(([key, { value }]) => [key, value])),
    instances: members.filter((member) => !isListedInPool(member)).map(({ machine }) => viewMachine(account, machine)),
    warmPool: members.filter(isListedInPool).map(({ machine }) => viewMachine(account, machine)),
    willRebalance: isDueForRebalancing(account, group),
  };
}

export function groupNamed(account: Account, name: string): Group {
  return account.groups.get(name) ?? refuse(new Error(`The simulator has no group ${name}`));
}

export function machineNamed(account: Account, id: string): Machine {
  return account.machines.get(id) ?? refuse(new Error(`The simulator has no instance ${id}`));
}

export function queueNamed(account: Account, nameOrUrl: string): Queue {
  const name = nameOrUrl.slice(nameOrUrl.lastIndexOf('/') + 1);
  return account.queues.get(name) ?? refuse(new Error(`The simulator has no queue ${name}`));
}
