import { randomInt } from 'node:crypto';
import { targetsOf } from '../balancers/balancer';
import { publish } from '../eventbridge/bus';
import { stateChangeEvent } from '../eventbridge/events';
import { newId } from '../names';
import type { InstanceState, InstanceView, StopCause } from '../types';
import type { World } from '../world';
import { isGone, type Blueprint, type Machine } from './state';

/** Simulators run side by side and their instances may listen on their addresses, so each starts somewhere else. */
let nextAddress = randomInt(1, 200) * 250 * 250;

export function createMachine(world: World, blueprint: Blueprint, zone: string): Machine {
  const address = nextAddress++;
  const octets = [127, Math.floor(address / 250 / 250), Math.floor(address / 250) % 250, (address % 250) + 1];
  const domain = world.region === 'us-east-1' ? 'ec2.internal' : `${world.region}.compute.internal`;
  const machine: Machine = {
    ...blueprint,
    tags: new Map(blueprint.tags),
    id: newId('i'),
    reservationId: newId('r'),
    zone,
    privateIp: octets.join('.'),
    privateDnsName: `ip-${octets.join('-')}.${domain}`,
    launched: new Date(),
    state: 'pending',
    group: undefined,
  };
  world.machines.set(machine.id, machine);
  return machine;
}

/** Starts a new or stopped machine. It never resolves if the machine is terminated before it is up. */
export function bootMachine(world: World, machine: Machine, bootMs = world.bootMs): Promise<void> {
  machine.launched = new Date();
  enter(world, machine, 'pending');
  return new Promise((resolve) => {
    world.clock.after(bootMs, () => {
      if (machine.state !== 'pending') return;
      enter(world, machine, 'running');
      world.events.emit('running', viewMachine(world, machine));
      resolve();
    });
  });
}

export async function stopMachine(world: World, machine: Machine, cause: StopCause): Promise<void> {
  if (machine.state === 'running') goDown(world, machine, 'stopping', cause);
  await world.clock.sleep(world.shutdownMs);
  if (machine.state === 'stopping') enter(world, machine, 'stopped');
}

/** The machine goes down before this returns. It resolves when the machine has terminated, and is safe to repeat. */
export function terminateMachine(world: World, machine: Machine, cause: StopCause): Promise<void> {
  if (machine.state === 'terminated') return Promise.resolve();
  if (!isGone(machine)) goDown(world, machine, 'shutting-down', cause);
  return world.clock.sleep(world.shutdownMs).then(() => {
    if (machine.state === 'terminated') return;
    for (const volume of world.volumes.values()) {
      if (volume.attachment?.instanceId === machine.id) volume.attachment = undefined;
    }
    for (const balancer of [...world.targetGroups.values(), ...world.classicBalancers.values()]) {
      balancer.forget(machine.id);
    }
    enter(world, machine, 'terminated');
  });
}

function goDown(world: World, machine: Machine, state: InstanceState, cause: StopCause): void {
  const wasUp = machine.state === 'running';
  enter(world, machine, state);
  if (!wasUp) return;
  const instance = viewMachine(world, machine);
  world.events.emit('stopping', { instance, cause, targets: targetsOf(world, machine.id) });
}

function enter(world: World, machine: Machine, state: InstanceState): void {
  machine.state = state;
  publish(world, stateChangeEvent(world.region, machine.id, state));
}

export function viewMachine(world: World, machine: Machine): InstanceView {
  const { id, zone, image, instanceType, privateIp, privateDnsName, state, group } = machine;
  const member = group === undefined ? undefined : world.groups.get(group)?.members.get(id);
  return {
    id,
    zone,
    image,
    instanceType,
    privateIp,
    privateDnsName,
    userData: Buffer.from(machine.userData, 'base64').toString(),
    tags: Object.fromEntries(machine.tags),
    state,
    group,
    lifecycleState: member?.state,
    protectedFromScaleIn: member?.protected ?? false,
  };
}
