import type { Brake } from '../../model/broken/brakes';
import type { BrokenNodePolicy } from '../../model/broken/policy';
import { describeSymptom, isBroken } from '../../model/broken/symptoms';
import type { InstanceRef } from '../../model/retirement/reports';
import { pollDelay } from '../../model/runtime/long-wait';
import { waiting } from '../../model/status/progress';
import { isoTime } from '../../model/status/status';
import type { Task } from '../runtime/task';
import { sleep } from '../runtime/time';
import { ClusterHealth } from './cluster-health';
import { askForTurn, recordBrake } from './log';

// A node is looked at again before each thing that is done to it, since it may have recovered, or an outage have begun.

export interface ReviewRequest {
  policy: BrokenNodePolicy;
  groups: string[];
  /** The instances that wait for their turn, and the replacements that none of them has used yet. */
  waiting: string[];
  spares: string[];
}

export interface Review {
  recovered: string[];
  dead: string[];
  brake?: Brake;
  /** A spare that looks broken. Once it `isBroken`, it has for long enough. */
  badSpare?: { name: string; symptom: string; isBroken: boolean };
}

/** For a cycle, before it launches a replacement or starts a node. */
export async function reviewBroken(task: Task, { policy, groups, ...ids }: ReviewRequest): Promise<Review> {
  const health = await ClusterHealth.read(task, groups);
  const { now } = health;
  const hosts = health.diagnose(policy);
  const among = (wanted: string[]) => hosts.filter(({ instanceId = '' }) => wanted.includes(instanceId));
  const [brake] = await health.brakes(groups, policy);
  if (brake) await recordBrake(task, groups);
  // One that does not join has the cycle's own timeout.
  const spare = among(ids.spares).find(({ node, symptom }) => node && symptom);
  const idOf = ({ instanceId = '' }) => instanceId;
  const targets = among(ids.waiting);
  return {
    recovered: targets.filter((host) => !isBroken(host, now) || host.optOut).map(idOf),
    dead: targets.filter((host) => isBroken(host, now) && host.symptom?.dead).map(idOf),
    brake,
    badSpare: spare?.symptom && {
      name: spare.name,
      symptom: describeSymptom(spare.symptom, now),
      isBroken: isBroken(spare, now),
    },
  };
}

export interface Confirmation extends InstanceRef {
  policy: BrokenNodePolicy;
  /** When its replacement was first wanted. */
  askedAt: number;
  /** Its pods have been evicted, or are being, so it goes even if it has recovered. */
  isDraining: boolean;
}

/** For a retirement. Waits until no brake holds and the pace allows, and says how the node is then. */
export async function confirmBroken(task: Task, request: Confirmation): Promise<'recovered' | 'sick' | 'dead'> {
  const { instanceId, nodeName = instanceId, group = '', policy, askedAt } = request;
  for (;;) {
    const health = await ClusterHealth.read(task, [group]);
    const host = health.diagnose(policy).find((each) => each.instanceId === instanceId);
    const symptom = host && isBroken(host, health.now) && !host.optOut ? host.symptom : undefined;
    if (host && !symptom && !request.isDraining) return 'recovered';
    // It is going by itself, so there is nothing to hold back.
    if (!host && (await task.fleet.machine(instanceId))?.state !== 'running') return 'sick';

    const [brake] = await health.brakes([group], policy);
    let wakeAt = Date.now() + pollDelay(task.scheduledAt, task.settings);
    if (brake) {
      await recordBrake(task, [group]);
      task.report({ step: 'Queued', ...waiting({ kind: 'brake', brake }) });
    } else {
      const { paceMs, ignoreBrakes } = policy;
      const times = { askedAt, startedAt: host?.startedAt ?? 0, brokeAt: symptom?.since ?? health.now };
      const turn = { instanceId, name: nodeName, group, launches: await health.launchesOf(group), ...times };
      const notBefore = await task.ifStillWanted(() => askForTurn(task, { ...turn, paceMs, ignoreBrakes }));
      if (notBefore === null) return symptom?.dead ? 'dead' : 'sick';
      task.report({ step: 'Queued', ...waiting({ kind: 'pace', until: isoTime(notBefore) }) });
      wakeAt = Math.min(wakeAt, Math.max(notBefore, Date.now() + task.settings.pollIntervalMs));
    }
    await sleep(wakeAt - Date.now(), task.signal);
  }
}
