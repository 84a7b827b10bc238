import { type Account, delayOf } from './account';
import { at } from './autoscaling/activities';
import { rebalanceCapacity } from './autoscaling/replacements';
import { replaceRootVolume } from './autoscaling/root-volume';
import { findMember, type Interference } from './autoscaling/state';
import { terminateMachine } from './ec2/machines';
import { scheduleMaintenance } from './ec2/maintenance';
import { refuse } from './errors';
import { publish, type EventContent } from './eventbridge/bus';
import { rebalanceEvent, spotWarningEvent, stateChangeEvent } from './eventbridge/events';
import type { Gateway } from './gateway';
import { toPolicy } from './policies';
import type { AwsControls, Delivery, Undo } from './types';
import { groupNamed, machineNamed, queueNamed } from './views';

export function controlsOf(account: Account, { lag, rateLimits }: Gateway): AwsControls {
  function interfere<Key extends keyof Interference>(group: string, key: Key, value: Interference[Key]): Undo {
    const set = (to: Interference[Key]) =>
      account.interference.set(group, { ...account.interference.get(group), [key]: to });
    set(value);
    return () => void set(undefined);
  }

  function fire(content: EventContent, { queue }: Delivery = {}): void {
    publish(account, content, queue === undefined ? undefined : queueNamed(account, queue));
  }

  return {
    setTimings: (timings, scope) => account.timings.override(timings, scope),
    setSwitches: (switches, scope) => account.switches.override(switches, scope),
    drawDelay: (name, scope) => delayOf(account, name, scope),
    lagReads: (rule) => lag.addRule(typeof rule === 'number' ? () => rule : rule),
    limitRates(speedup) {
      const before = rateLimits.speedup;
      rateLimits.speedup = speedup;
      return () => void (rateLimits.speedup = before);
    },
    noCapacity: (group, zones = account.zones) => interfere(group, 'noCapacity', [zones].flat()),
    zonalShift: (group, zone) => interfere(group, 'shiftedZone', zone),
    launchIn: (group, zone) => interfere(group, 'zone', zone),
    launchType: (group, instanceType) => interfere(group, 'instanceType', instanceType),
    hideInstances: (group) => interfere(group, 'hidden', true),
    replaceRootVolume(id) {
      const { group, member } = findMember(account, id);
      void replaceRootVolume(account, group, member, at('an instance refresh replaced the root volume of an instance'));
    },
    setBackends: (stateOf, balancer) => account.backends.override({ stateOf }, balancer),
    removeLoadBalancer(name) {
      const group =
        [...account.targetGroups.values()].find((each) => each.name === name) ??
        refuse(new Error(`The simulator has no target group ${name}`));
      group.description.LoadBalancerArns = [];
    },
    bootTime: (group, bootMs) => account.timings.override({ bootMs }, group),
    backdate: (id, launched) => void (machineNamed(account, id).launched = launched),
    crash: (id) => void terminateMachine(account, machineNamed(account, id), 'crash'),
    policy(accessKeyId, allowed) {
      account.policies.set(accessKeyId, toPolicy(allowed));
      return () => void account.policies.delete(accessKeyId);
    },
    shortenHook(group, name, seconds) {
      const hook =
        groupNamed(account, group).hooks.get(name) ?? refuse(new Error(`Group ${group} has no hook ${name}`));
      hook.heartbeatTimeout = seconds;
    },
    spotInterruption(id, { noticeMs = 120_000, queue } = {}) {
      const machine = machineNamed(account, id);
      fire(spotWarningEvent(machine), { queue });
      rebalanceCapacity(account, machine);
      account.clock.after(noticeMs, () => void terminateMachine(account, machine, 'spot-reclaim'));
    },
    rebalanceRecommendation(id, delivery) {
      const machine = machineNamed(account, id);
      fire(rebalanceEvent(machine), delivery);
      rebalanceCapacity(account, machine);
    },
    scheduledMaintenance: (ids, start, delivery) =>
      scheduleMaintenance(account, ids, start, (event) => fire(event, delivery)),
    stateChange: (id, state, delivery) => fire(stateChangeEvent(account.region, id, state), delivery),
  };
}
