import { randomInt } from 'node:crypto';
import { balancersOf, targetsOf } from '../balancers/balancer';
import { publish } from '../eventbridge/bus';
import { stateChangeEvent } from '../eventbridge/events';
import { newId } from '../names';
import type { InstanceState, InstanceView, StopCause } from '../types';
import { type Account, delayOf } from '../account';
import { isGone, type LaunchSpec, type Machine } from './state';

/** Simulators run side by side and their instances may listen on their addresses, so each starts somewhere else. */
let nextAddress = randomInt(1, 200) * 250 * 250;

function takeAddress({ freeAddresses }: Account, zone: string, group: string | undefined): string {
  const at = freeAddresses.findIndex((free) => free.zone === zone && free.group === group && Date.now() >= free.from);
  const [reused] = at < 0 ? [] : freeAddresses.splice(at, 1);
  if (reused) return reused.privateIp;
  const address = nextAddress++;
  return [127, Math.floor(address / 250 / 250), Math.floor(address / 250) % 250, (address % 250) + 1].join('.');
}

export function createMachine(account: Account, spec: LaunchSpec, zone: string, group?: string): Machine {
  const privateIp = takeAddress(account, zone, group);
  const domain = account.region === 'us-east-1' ? 'ec2.internal' : `${account.region}.compute.internal`;
  const machine: Machine = {
    ...spec,
    tags: new Map(spec.tags),
    id: newId('i'),
    reservationId: newId('r'),
    zone,
    privateIp,
    privateDnsName: `ip-${privateIp.replaceAll('.', '-')}.${domain}`,
    launched: new Date(),
    state: 'pending',
    group: undefined,
    lastGroup: undefined,
    missedAt: Infinity,
    scheduledEvents: [],
  };
  account.machines.set(machine.id, machine);
  return machine;
}

/** Starts a new or stopped machine. It never resolves if the machine is terminated before it is up. */
export function bootMachine(account: Account, machine: Machine): Promise<void> {
  machine.launched = new Date();
  enter(account, machine, 'pending');
  return new Promise((resolve) => {
    account.clock.after(delayOf(account, 'bootMs', machine.lastGroup), () => {
      if (machine.state !== 'pending') return;
      enter(account, machine, 'running');
      account.events.emit('running', viewMachine(account, machine));
      resolve();
    });
  });
}

/** EC2 shows the instance as running throughout. */
export async function rebootOnto(account: Account, machine: Machine, image: string): Promise<void> {
  if (machine.state !== 'running') return;
  announceStop(account, machine, 'root-volume');
  await account.clock.sleep(delayOf(account, 'bootMs', machine.lastGroup));
  if (isGone(machine)) return;
  machine.image = image;
  account.events.emit('running', viewMachine(account, machine));
}

export async function stopMachine(account: Account, machine: Machine, cause: StopCause): Promise<void> {
  if (machine.state === 'running') goDown(account, machine, 'stopping', cause);
  await account.clock.sleep(delayOf(account, 'shutdownMs', machine.lastGroup));
  if (machine.state === 'stopping') enter(account, machine, 'stopped');
}

/** The machine goes down before this returns. It resolves when the machine has terminated, and is safe to repeat. */
export function terminateMachine(account: Account, machine: Machine, cause: StopCause): Promise<void> {
  if (machine.state === 'terminated') return Promise.resolve();
  if (!isGone(machine)) {
    machine.missedAt = Date.now() + delayOf(account, 'healthCheckMs', machine.lastGroup);
    goDown(account, machine, 'shutting-down', cause);
  }
  return account.clock.sleep(delayOf(account, 'shutdownMs', machine.lastGroup)).then(() => {
    if (machine.state === 'terminated') return;
    for (const volume of account.volumes.values()) {
      if (volume.attachment?.instanceId === machine.id) volume.attachment = undefined;
    }
    for (const balancer of balancersOf(account)) balancer.forget(machine.id);
    enter(account, machine, 'terminated');
    const { privateIp, zone, lastGroup: group } = machine;
    const from = Date.now() + delayOf(account, 'addressReuseMs', group);
    if (from < Infinity) account.freeAddresses.push({ privateIp, zone, group, from });
    account.events.emit('terminated', viewMachine(account, machine));
  });
}

function goDown(account: Account, machine: Machine, state: InstanceState, cause: StopCause): void {
  const wasUp = machine.state === 'running';
  enter(account, machine, state);
  if (wasUp) announceStop(account, machine, cause);
}

function announceStop(account: Account, machine: Machine, cause: StopCause): void {
  const instance = viewMachine(account, machine);
  account.events.emit('stopping', { instance, cause, targets: targetsOf(account, machine.id) });
}

function enter(account: Account, machine: Machine, state: InstanceState): void {
  machine.state = state;
  publish(account, stateChangeEvent(account.region, machine.id, state));
}

export function viewMachine(account: Account, machine: Machine): InstanceView {
  const { id, zone, image, instanceType, privateIp, privateDnsName, state, group } = machine;
  const member = group === undefined ? undefined : account.groups.get(group)?.members.get(id);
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
