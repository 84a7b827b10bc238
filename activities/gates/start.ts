import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { budgetOf } from '../../model/gates/cluster-budget';
import { type BudgetAnswer, claimBudget } from '../../model/messages';
import type { Amount } from '../../model/cycle/request';
import type { CycleStatus, EndPhase } from '../../model/status/status';
import { type Opening, openingAt } from '../../model/schedule/maintenance-windows';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { askCoordinator } from '../coordinator/requests';

// What a cycle asks before it begins, and before each node.

/** Waits for another cycle to end, and says how it did. */
export async function awaitCycle({ temporal, signal, workflowId }: Task, id: string): Promise<EndPhase> {
  if (id === workflowId) throw new Refusal(`${id} cannot come after itself. Name another cycle, or leave "after" out.`);
  try {
    const result: unknown = await temporal.withAbortSignal(signal, () => temporal.workflow.result(id));
    return (result as CycleStatus).phase === 'Successful' ? 'Successful' : 'Aborted';
  } catch (error) {
    if (error instanceof WorkflowFailedError) return 'Failed';
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    throw new Refusal(`There is no ${id} to come after. Start it first, or leave "after" out.`);
  }
}

/** `now` is the workflow's, so that a worker whose clock is behind cannot answer with a time that has passed. */
export function readWindows(_task: Task, windows: string[], now: number): Promise<Opening> {
  return Promise.resolve(openingAt(windows, now));
}

/** Asks for room in the cluster's budget. `held` are the instances that the cycle has out already. */
export async function askForRoom(task: Task, amount: Amount, held: string[], wanted: string[]): Promise<BudgetAnswer> {
  const nodes = await task.cluster.listNodes();
  const { limit, out } = budgetOf(amount, nodes);
  // An instance that has no Node is out already.
  const clusterBudget = {
    limit,
    out: [...out, ...wanted.filter((id) => !nodes.some((node) => node.instanceId === id))],
  };
  return askCoordinator(task, claimBudget, { holder: task.workflowId, budget: clusterBudget, held, wanted });
}
