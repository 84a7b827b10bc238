import { mayLaunch } from '../../activities/rollback/feasibility';
import type { Task } from '../../activities/runtime/task';
import type { Group } from '../../model/clients/aws';
import type { Check } from '../../model/doctor/checks';
import { some } from '../../model/runtime/text';

/** The policy is optional, so its lack is no fault. */
export async function checkRollbacks(task: Task, groups: Group[]): Promise<Check[]> {
  const tryOn = async (group: Group) => {
    const source = group.sources.find(({ kind }) => kind === 'template');
    return source ? { name: group.name, allowed: await mayLaunch(task, group, source.id, source.version) } : [];
  };
  const tried = (await Promise.all(groups.map(tryOn))).flat();
  const denied = tried.flatMap(({ name, allowed }) => (allowed ? [] : name));
  const message =
    denied.length > 0
      ? `${some(denied)} cannot be rolled back, which needs the optional policy deploy/iam/rollback.json`
      : 'The worker may pin launch templates, as a rollback does';
  return tried.length > 0 ? [{ area: 'AWS', result: 'ok', message }] : [];
}
