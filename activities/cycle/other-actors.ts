import { paginateDescribeScheduledActions } from '@aws-sdk/client-auto-scaling';
import type { Group } from '../../model/clients/aws';
import { mayBeShrunkByAutoscaler, otherActorsOn, type Upcoming } from '../../model/cycle/other-actors';
import type { Finding } from '../../model/plan/plan';
import { describeHooks } from '../clients/aws/hooks';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';

const ACTIVE_REFRESH = /^(Pending|InProgress|Baking|RollbackInProgress)$/;

/**
 * For a plan: who else may change these groups before `until`. `growths` says how far each will rise above its size.
 * What the IAM policy hides is left out.
 */
export async function findOtherActors(
  task: Task,
  groups: Group[],
  until: number,
  growths: number[] = [],
): Promise<Finding[]> {
  const findings = groups.map(async (group, at) => {
    const [actions = [], refresh, isExposedToAutoscaler = false] = await Promise.all([
      actionsDue(task, group.name, until).catch(unlessDenied),
      activeRefresh(task, group.name).catch(unlessDenied),
      mayBeShrunkByAutoscaler(group, growths[at] ?? 0) && lacksHook(task, group.name).catch(unlessDenied),
    ]);
    return otherActorsOn(group, { actions, refresh, isExposedToAutoscaler });
  });
  return (await Promise.all(findings)).flat();
}

function unlessDenied(error: unknown): undefined {
  if (!(error instanceof Refusal)) throw error;
}

async function actionsDue({ aws }: Task, AutoScalingGroupName: string, until: number): Promise<Upcoming['actions']> {
  const actions: Upcoming['actions'] = [];
  for await (const page of paginateDescribeScheduledActions({ client: aws.autoScaling }, { AutoScalingGroupName })) {
    // For a recurring action, the start time is that of its next run.
    for (const { ScheduledActionName: name = '', StartTime } of page.ScheduledUpdateGroupActions ?? []) {
      if (StartTime && StartTime.getTime() <= until) actions.push({ name, at: StartTime.getTime() });
    }
  }
  return actions;
}

async function lacksHook({ aws }: Task, group: string): Promise<boolean> {
  return (await describeHooks(aws, group)).every(({ transition }) => transition !== 'terminate');
}

async function activeRefresh({ aws }: Task, AutoScalingGroupName: string): Promise<string | undefined> {
  const { InstanceRefreshes = [] } = await aws.autoScaling.describeInstanceRefreshes({ AutoScalingGroupName });
  return InstanceRefreshes.find(({ Status = '' }) => ACTIVE_REFRESH.test(Status))?.InstanceRefreshId;
}
