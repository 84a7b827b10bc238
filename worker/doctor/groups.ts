import { describeHooks } from '../../activities/clients/aws/hooks';
import { findDeadOwners } from '../../activities/repair/leftovers';
import type { Task } from '../../activities/runtime/task';
import type { Group } from '../../model/clients/aws';
import { type Check, checkHooks } from '../../model/doctor/checks';
import { isOurHook } from '../../model/intake/hooks';
import { readClusterMatch } from './cluster-match';

export async function checkGroups(
  task: Task,
  groups: Group[],
  ours: Parameters<typeof isOurHook>[1],
): Promise<Check[]> {
  const { cluster, groups: listed } = task.settings;
  const warn = (message: string, mend: string): Check => ({ area: 'Groups', result: 'warning', message, mend });
  const checks = listed
    .filter((name) => !groups.some((group) => group.name === name))
    .map((name) => warn(`There is no group ${name}`, "Correct the worker's --groups, or its region"));
  if (groups.length + listed.length === 0) {
    checks.push(
      warn(`No group is tagged kubernetes.io/cluster/${cluster}`, "Tag the groups, or check the worker's region"),
    );
  }
  for (const { name, suspended } of groups) {
    if (suspended.includes('Launch')) {
      const resume = `aws autoscaling resume-processes --auto-scaling-group-name ${name} --scaling-processes Launch`;
      checks.push(warn(`Launch is suspended on ${name}, so no replacement can come`, `Run ${resume}`));
    }
    if (ours.queues.length + ours.hookNames.length === 0) continue;
    const hooks = await describeHooks(task.aws, name);
    const own = hooks.filter((hook) => isOurHook(hook, ours));
    checks.push(
      ...checkHooks(
        name,
        own,
        hooks.filter((hook) => !own.includes(hook)),
      ),
    );
  }
  return checks;
}

export async function checkClusterMatch(task: Task): Promise<Check[]> {
  const match = await readClusterMatch(task);
  if (match.is !== 'mismatched') return [];
  return [
    { area: 'Groups', result: 'fault', message: match.why, mend: "Give the worker its own cluster's kubeconfig" },
  ];
}

export async function checkLeftovers(task: Task): Promise<Check[]> {
  return (await findDeadOwners(task)).map((owner) => ({
    area: 'Groups',
    result: 'fault',
    message: `${owner} has ended, and left changes behind`,
    mend: 'Run noderoll repair',
  }));
}
