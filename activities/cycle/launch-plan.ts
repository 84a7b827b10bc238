import { randomUUID } from 'node:crypto';
import type { AutoScaling } from '@aws-sdk/client-auto-scaling';
import type { Group } from '../../model/clients/aws';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { strategyOf } from '../../model/cycle/strategies';
import { imbalanceOf, mostFurtherLaunches, sizesByZone, whyNotByZone } from '../../model/cycle/zones';
import type { PlannedLaunches } from '../../model/plan/plan';
import { isRejection } from '../clients/aws/clients';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { hasPodsTiedToZone } from './zones';

/** How a cycle would get this group's replacements; `undefined` if its strategy leaves that to the group. */
export async function planLaunches(
  task: Task,
  request: CycleRequest,
  group: Group,
  targets: Selected[],
): Promise<PlannedLaunches | undefined> {
  const own = targets.filter((target) => target.group === group.name);
  if (!strategyOf(request).usesSurplus || own.length === 0) return undefined;
  const whyNot = whyNotByZone(group, own) ?? (await whyDenied(task, group));
  if (whyNot === undefined) return { by: 'LaunchInstances', further: 0 };
  const most = mostFurtherLaunches(group.zones.length, imbalanceOf(sizesByZone(group)));
  return { by: 'SetDesiredCapacity', whyNot, further: most > 0 && (await hasPodsTiedToZone(task, own)) ? most : 0 };
}

/** Asks for a zone that does not exist. If AWS rejects that, the call has got past IAM. */
export const tryLaunch = (autoScaling: AutoScaling, AutoScalingGroupName: string) =>
  autoScaling.launchInstances({
    AutoScalingGroupName,
    AvailabilityZones: ['noderoll-no-such-zone'],
    RequestedCapacity: 1,
    ClientToken: randomUUID(),
  });

export async function whyDenied(task: Task, { name }: Group): Promise<string | undefined> {
  try {
    await tryLaunch(task.aws.autoScaling, name);
  } catch (error) {
    if (error instanceof Refusal) return 'the IAM policy does not allow LaunchInstances';
    if (!isRejection(error)) throw error;
  }
  return undefined;
}
