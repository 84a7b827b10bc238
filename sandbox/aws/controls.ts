import type { Interference } from './autoscaling/state';
import { terminateMachine } from './ec2/machines';
import { refuse } from './errors';
import { publish, type EventContent } from './eventbridge/bus';
import { rebalanceEvent, scheduledChangeEvent, spotWarningEvent, stateChangeEvent } from './eventbridge/events';
import { toPolicy } from './policies';
import type { AwsControls, Delivery, Undo } from './types';
import { groupNamed, machineNamed, queueNamed } from './views';
import type { World } from './world';

export function controlsOf(world: World): AwsControls {
  function interfere<Key extends keyof Interference>(group: string, key: Key, value: Interference[Key]): Undo {
    const set = (to: Interference[Key]) =>
      world.interference.set(group, { ...world.interference.get(group), [key]: to });
    set(value);
    return () => void set(undefined);
  }

  function fire(content: EventContent, { queue }: Delivery = {}): void {
    publish(world, content, queue === undefined ? undefined : queueNamed(world, queue));
  }

  return {
    noCapacity: (group) => interfere(group, 'noCapacity', true),
    launchIn: (group, zone) => interfere(group, 'zone', zone),
    bootTime: (group, ms) => interfere(group, 'bootMs', ms),
    crash: (id) => void terminateMachine(world, machineNamed(world, id), 'crash'),
    policy(accessKeyId, allowed) {
      world.policies.set(accessKeyId, toPolicy(allowed));
      return () => void world.policies.delete(accessKeyId);
    },
    shortenHook(group, name, seconds) {
      const hook = groupNamed(world, group).hooks.get(name) ?? refuse(new Error(`Group ${group} has no hook ${name}`));
      hook.heartbeatTimeout = seconds;
    },
    spotInterruption(id, { noticeMs = 120_000, queue } = {}) {
      const machine = machineNamed(world, id);
      fire(spotWarningEvent(machine), { queue });
      world.clock.after(noticeMs, () => void terminateMachine(world, machine, 'spot-reclaim'));
    },
    rebalanceRecommendation: (id, delivery) => fire(rebalanceEvent(machineNamed(world, id)), delivery),
    scheduledMaintenance: (ids, start, delivery) => fire(scheduledChangeEvent(world.region, ids, start), delivery),
    stateChange: (id, state, delivery) => fire(stateChangeEvent(world.region, id, state), delivery),
  };
}
