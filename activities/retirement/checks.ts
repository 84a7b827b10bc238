import { formatDuration } from '../../model/runtime/duration';
import type { HealthCheck, PreTerminationCheck } from '../../model/cycle/request';
import { waiting } from '../../model/status/progress';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';

export interface CheckedNode {
  name: string;
  address?: string;
}

export const addressed = ({ name, address = '' }: CheckedNode) => ({ name, address });

/** Sent at least once: `key` is the same on every attempt, for the receiver to tell repeats by. */
export async function sendTrigger(
  task: Task,
  check: PreTerminationCheck,
  node: CheckedNode,
  key: string,
): Promise<void> {
  const result = await task.checker.trigger(check, addressed(node), key, task.signal);
  task.signal.throwIfAborted();
  if (!result.passed) throw new Refusal(`The pre-termination trigger of ${node.name} failed: ${result.reason}`);
}

export async function awaitHealthCheck(task: Task, check: HealthCheck, node: CheckedNode): Promise<void> {
  for (;;) {
    const result = await task.checker.probe(check, addressed(node), task.signal);
    if (result.passed) return;
    task.signal.throwIfAborted();
    if (Date.now() >= task.scheduledAt + check.waitPeriodMs) {
      throw new Refusal(
        `A check of ${node.name} did not pass in ${formatDuration(check.waitPeriodMs)}: ${result.reason}`,
      );
    }
    task.report(waiting({ kind: 'check', message: result.reason }));
    await task.nextPoll();
  }
}
