import { isDueForRebalancing } from './autoscaling/scaler';
import { describeAction, isListedInPool, type Group } from './autoscaling/state';
import { targetsOf } from './balancers/balancer';
import { viewMachine } from './ec2/machines';
import type { Machine } from './ec2/state';
import { refuse } from './errors';
import type { Queue } from './sqs/queue';
import type { AwsViews, GroupView } from './types';
import type { World } from './world';

export function viewsOf(world: World): AwsViews {
  return {
    group: (name) => viewGroup(world, groupNamed(world, name)),
    groups: () => [...world.groups.values()].map((group) => viewGroup(world, group)),
    instance: (id) => viewMachine(world, machineNamed(world, id)),
    instances: () => [...world.machines.values()].map((machine) => viewMachine(world, machine)),
    messages: (queue) => queueNamed(world, queue).view(),
    targets: () => targetsOf(world),
    waitingHooks: () => [...world.lifecycleActions.values()].map(describeAction),
  };
}

function viewGroup(world: World, group: Group): GroupView {
  const members = [...group.members.values()];
  return {
    name: group.name,
    min: group.min,
    max: group.max,
    desired: group.desired,
    zones: [...group.zones],
    suspendedProcesses: [...group.suspended.keys()],
    tags: Object.fromEntries([...group.tags].map(([key, { value }]) => [key, value])),
    instances: members.filter((member) => !isListedInPool(member)).map(({ machine }) => viewMachine(world, machine)),
    warmPool: members.filter(isListedInPool).map(({ machine }) => viewMachine(world, machine)),
    willRebalance: isDueForRebalancing(world, group),
  };
}

export function groupNamed(world: World, name: string): Group {
  return world.groups.get(name) ?? refuse(new Error(`The simulator has no group ${name}`));
}

export function machineNamed(world: World, id: string): Machine {
  return world.machines.get(id) ?? refuse(new Error(`The simulator has no instance ${id}`));
}

export function queueNamed(world: World, nameOrUrl: string): Queue {
  const name = nameOrUrl.slice(nameOrUrl.lastIndexOf('/') + 1);
  return world.queues.get(name) ?? refuse(new Error(`The simulator has no queue ${name}`));
}
