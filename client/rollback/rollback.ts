import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { toRollbackInput } from '../../model/input/rollback';
import type { Plan } from '../../model/plan/plan';
import type { WantedVersions } from '../../model/rollback/choose';
import type { Unpinning } from '../../model/rollback/pin';
import { clusterOfTaskQueue, rollbackId } from '../../model/runtime/ids';
import { escapeMarkdown, truncate } from '../../model/runtime/text';
import type { Attribution } from '../../model/status/status';
import type { StartedCycle } from '../cycle/start';
import { BlockedError, RefusedError } from '../errors';
import { startedBy } from '../report/started-by';
import type { Link } from '../runtime/connection';
import { runShortWorkflow } from '../runtime/short-workflow';
import { describe, findRun, type Run } from '../status/find';
import { WORKFLOW_TYPES } from '../status/list';
import { isOpen } from '../status/status';

export interface RollbackOptions extends Attribution {
  /** The template version to go back to, or one for each template's name. Default: the one that the old nodes ran. */
  to?: WantedVersions;
  /** Throw a `BlockedError`, and start nothing, if the plan has a blocker. Default: false. */
  strict?: boolean;
  /** What `planRollback` has just returned for this cycle and version. Default: it is planned now. */
  plan?: Plan;
}

export async function planRollback(link: Link, name: string, { to }: RollbackOptions): Promise<Plan> {
  const { workflowId: cycle, taskQueue } = await findCycle(link, name);
  const input = toRollbackInput({ kind: 'Rollback', cycle, to });
  const earlier = await describe(link, rollbackId(cycle));
  if (earlier && isOpen(earlier)) throw alreadyRunning(cycle);
  return runShortWorkflow<Plan>(link, {
    type: 'planCycle',
    prefix: 'plan',
    subject: 'rollback',
    summary: 'Plan a rollback; changes nothing',
    cluster: clusterOfTaskQueue(taskQueue),
    input,
  });
}

/** The rollback stops the cycle itself, so that one call does all or nothing. */
export async function startRollback(link: Link, name: string, options: RollbackOptions): Promise<StartedCycle> {
  const memo = startedBy(link, options);
  const { workflowId: cycle, taskQueue } = await findCycle(link, name);
  const input = toRollbackInput({ kind: 'Rollback', cycle, to: options.to, ...memo.startedBy });
  const plan = options.plan ?? (await planRollback(link, cycle, options));
  const blockers = plan.findings.filter(({ severity }) => severity === 'blocker');
  if (options.strict && blockers.length > 0) throw new BlockedError(blockers);

  const id = rollbackId(cycle);
  try {
    await link.call((client) =>
      client.workflow.start(WORKFLOW_TYPES.cycle, {
        workflowId: id,
        taskQueue,
        args: [{ ...input, startedAt: plan.rollback?.startedAt }],
        memo,
        staticSummary: escapeMarkdown(truncate(`Roll back ${cycle}, for ${memo.startedBy.by}`, 90)),
      }),
    );
  } catch (cause) {
    throw cause instanceof WorkflowExecutionAlreadyStartedError ? alreadyRunning(cycle) : cause;
  }
  return { id, plan };
}

export function unpin(link: Link, group: string, dry: boolean): Promise<Unpinning> {
  if (group.trim() === '' || group.length > 255)
    return Promise.reject(new RefusedError('Give the name of an Auto Scaling group'));
  const summary = dry ? 'See what lifting a pin would do' : 'Lift the pin of a group';
  return runShortWorkflow(link, {
    type: 'unpinGroup',
    prefix: 'request',
    subject: 'unpin',
    summary,
    input: { group, dry },
  });
}

async function findCycle(link: Link, name: string): Promise<Run> {
  const run = await findRun(link, name);
  if (run.type === WORKFLOW_TYPES.cycle) return run;
  throw new RefusedError(
    `${run.workflowId} retires one node, and only a cycle can be rolled back. To keep the node, abort it`,
  );
}

const alreadyRunning = (cycle: string) =>
  new RefusedError(`${cycle} is being rolled back already. Follow that: noderoll status ${rollbackId(cycle)} --follow`);
