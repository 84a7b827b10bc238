import type { HookAction } from '../model/causes';
import type { SizeEffect } from '../model/reports';
import type { HookResult } from '../model/settings';
import { completeHook } from './aws/hooks';
import { type Drain, isStillEmpty } from './drain';
import { terminate } from './instance';
import type { Task } from './task';

// The two ways to let an instance go. Given the drain that emptied the node, each checks that it still is empty.

export async function terminateInstance(
  task: Task,
  { instanceId, shrink, drained }: { instanceId: string; shrink: boolean; drained?: Drain },
): Promise<SizeEffect | 'not-empty'> {
  const confirm = async () => !drained || isStillEmpty(task, drained);
  return (await terminate(task, instanceId, shrink, confirm)) ?? 'not-empty';
}

export async function completeHooks(
  task: Task,
  { hooks, result, drained }: { hooks: HookAction[]; result: HookResult; drained?: Drain },
): Promise<'completed' | 'not-empty'> {
  if (drained && !(await isStillEmpty(task, drained))) return 'not-empty';
  task.signal.throwIfAborted();
  await Promise.all(hooks.map((hook) => completeHook(task.aws, hook, result)));
  return 'completed';
}
