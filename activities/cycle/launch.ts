import { createHash } from 'node:crypto';
import type { GroupChanges } from '../../model/cycle/ledger-tag';
import { chunks, groupBy } from '../../model/runtime/lists';
import { reasonOf, truncate } from '../../model/runtime/text';
import { isRejection } from '../clients/aws/clients';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { recordIntent, recordChanges } from './claim';
import { ensureCounted, type GroupBeforeLaunch } from './launch-counting';
import { raiseMax } from './resize';

/** AWS' limit. */
const LAUNCHED_AT_ONCE = 100;

export interface ZonalLaunch extends GroupBeforeLaunch {
  group: string;
  /** One for each instance. */
  zones: string[];
  /** With the cycle's id and start, it makes the idempotency tokens. */
  serial: number;
  startedAt: number;
  /** An earlier launch has been seen to raise desired capacity. */
  raisesDesired?: boolean;
}

export interface Launched {
  instances: { instanceId: string; zone: string }[];
  /** The group is not as the ledger has it. */
  moved?: boolean;
  /** Why some instances were not launched. A later call may succeed. */
  problem?: string;
  /** Why AWS will not take the call at all. */
  refusal?: { message: string; byPolicy: boolean };
  /** Desired capacity rose with the call, by just as much. */
  countedAtOnce?: boolean;
  /** An earlier attempt may have sent a suspension of `Terminate` that has yet to land. */
  maySuspendLate?: boolean;
}

/**
 * Launches instances in named zones, and sees to it that desired capacity counts them. A retry repeats the same tokens,
 * and gets the same instances.
 *
 * AWS implies that the call raises desired capacity, but does not say so. If it did not, the group would scale in. So
 * until a launch has been seen to raise it, `Terminate` is suspended during the call, which `changes` has to record.
 */
export async function launchInZones(task: Task, launch: ZonalLaunch, changes: GroupChanges): Promise<Launched> {
  const { autoScaling } = task.aws;
  const { group: name, zones, serial, size } = launch;
  const resize = { serial, from: size.desired, to: size.desired + zones.length };
  const group = await recordIntent(task, name, changes, resize);
  if (task.attempt === 1 && group.desired !== resize.from) {
    await recordChanges(task, name, changes);
    return { instances: [], moved: true };
  }
  await raiseMax(task, group, resize.to, changes);
  if (launch.raisesDesired) return launchAll(task, launch);

  const terminate = { AutoScalingGroupName: name, ScalingProcesses: ['Terminate'] };
  task.signal.throwIfAborted();
  await autoScaling.suspendProcesses(terminate);
  const launched = await launchAll(task, launch);
  const ids = launched.instances.map(({ instanceId }) => instanceId);
  const countedAtOnce = ids.length > 0 && (await ensureCounted(task, launch, group, ids));
  await autoScaling.resumeProcesses(terminate);
  return { ...launched, countedAtOnce, maySuspendLate: task.attempt > 1 };
}

async function launchAll(task: Task, { group, zones, serial, startedAt }: ZonalLaunch): Promise<Launched> {
  const launched: Launched = { instances: [] };
  const batches = [...groupBy(zones, (zone) => zone).values()].flatMap((same) => chunks(same, LAUNCHED_AT_ONCE));
  for (const [at, batch] of batches.entries()) {
    const [zone = ''] = batch;
    task.signal.throwIfAborted();
    try {
      const { Instances = [], Errors: [failure] = [] } = await task.aws.autoScaling.launchInstances({
        AutoScalingGroupName: group,
        AvailabilityZones: [zone],
        RequestedCapacity: batch.length,
        ClientToken: createHash('sha256').update([task.workflowId, startedAt, serial, at].join(' ')).digest('hex'),
      });
      const ids = Instances.flatMap(({ InstanceIds = [] }) => InstanceIds);
      launched.instances.push(...ids.map((instanceId) => ({ instanceId, zone })));
      if (ids.length < batch.length) {
        const why = failure ? `${failure.ErrorCode ?? ''}: ${failure.ErrorMessage ?? ''}` : 'AWS gave no reason';
        launched.problem = truncate(`in ${zone}, ${why}`, 400);
      }
    } catch (error) {
      if (!isRejection(error) && !(error instanceof Refusal)) throw error;
      const { desired, max } = await task.fleet.currentGroup(group, task);
      // Somebody has used up the room that was made.
      if (isRejection(error) && desired + batch.length > max) return { ...launched, moved: true };
      return { ...launched, refusal: { message: truncate(reasonOf(error), 400), byPolicy: error instanceof Refusal } };
    }
  }
  return launched;
}
