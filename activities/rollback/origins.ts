import type { Group, Member } from '../../model/clients/aws';
import type { TemplateChange } from '../../model/rollback/choose';
import { type Batch, distinct, inBatches, type Origin, originOf } from '../../model/rollback/origins';
import { isAlias, type Launch } from '../../model/schedule/drift';
import type { Task } from '../runtime/task';

type Instance = Pick<Member, 'instanceId' | 'source'>;

/**
 * By instance id. A group may give an alias for an instance's version, and EC2, which has the number, may not know a new
 * instance yet. That is awaited, or a rollback would take the instance for a good one.
 */
export async function originsOf(task: Task, instances: Instance[]): Promise<Map<string, Origin>> {
  const limit = Date.now() + task.settings.launchWaitMs;
  const read = async (instance: Instance): Promise<[string, Origin]> => {
    const machine = await task.fleet.machine(instance.instanceId);
    if (machine || !isAlias(instance.source?.version) || Date.now() >= limit)
      return [instance.instanceId, originOf(instance, machine)];
    await task.nextPoll();
    return read(instance);
  };
  return new Map(await Promise.all(instances.map(read)));
}

export const originOfLaunch = ({ kind, id, version, image }: Launch): Origin =>
  kind === 'template' ? { template: id, version: Number(version), image } : {};

/** What replacing these targets would change on their group, and where each of them came from. */
export async function readChange(task: Task, group: Group, targets: { instanceId: string }[], launches: Launch[]) {
  const ids = new Set(targets.map(({ instanceId }) => instanceId));
  const origins = await originsOf(
    task,
    group.members.filter(({ instanceId }) => ids.has(instanceId)),
  );
  const change: TemplateChange = {
    old: distinct([...origins.values()]),
    launched: distinct(launches.map(originOfLaunch)),
  };
  return { change, origins: inBatches(origins) };
}

/** For the record alone, so an answer that does not come holds nothing up. */
export async function originsIfKnown(task: Task, instanceIds: string[]): Promise<Batch[]> {
  const origins = await originsOf(
    task,
    instanceIds.map((instanceId) => ({ instanceId })),
  ).catch(() => []);
  return inBatches(origins).filter(({ image }) => image !== undefined);
}
