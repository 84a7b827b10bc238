import type { HookAction } from '../../model/retirement/causes';
import type { InstanceRef, SizeEffect } from '../../model/retirement/reports';
import type { HookResult } from '../../model/settings';
import { completeHook } from '../clients/aws/hooks';
import { type Drain, isStillEmpty } from './drain';
import { terminate } from './instance';
import type { Task } from '../runtime/task';

// The two ways to let an instance go. Given the drain that emptied the node, each checks that it still is empty.

export interface LastLook extends InstanceRef {
  drained?: Drain;
  /** It was not drained, because no kubelet answers for it. */
  dead?: boolean;
}

export async function isSafeToGo(task: Task, { drained, dead, ...instance }: LastLook): Promise<boolean> {
  if (dead) return (await task.cluster.nodeOf(instance))?.unreachable ?? true;
  return !drained || isStillEmpty(task, drained);
}

export async function terminateInstance(
  task: Task,
  { shrink, ...instance }: LastLook & { shrink: boolean },
): Promise<SizeEffect | 'not-empty'> {
  const confirm = () => isSafeToGo(task, instance);
  return (await terminate(task, instance, shrink, confirm)) ?? 'not-empty';
}

export async function completeHooks(
  task: Task,
  { hooks, result, drained }: { hooks: HookAction[]; result: HookResult; drained?: Drain },
): Promise<'completed' | 'not-empty'> {
  if (drained && !(await isStillEmpty(task, { ...drained, imposed: true }))) return 'not-empty';
  task.signal.throwIfAborted();
  await Promise.all(hooks.map((hook) => completeHook(task.aws, hook, result)));
  return 'completed';
}
