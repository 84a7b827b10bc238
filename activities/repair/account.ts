import { QueryNotRegisteredError, WorkflowNotFoundError } from '@temporalio/client';
import type { Group } from '../../model/clients/aws';
import { formatLedgerTag, ledgerTagOf } from '../../model/cycle/ledger-tag';
import { LEDGER_TAG } from '../../model/cycle/ownership';
import { type Account, accountOf, groupChanges, unrecordedAccount } from '../../model/repair/repair';
import { cycleId } from '../../model/runtime/ids';
import type { Task } from '../runtime/task';

/** Stands for a cycle that healed all but an attachment, which left only the instance's tag. */
export const unknownCycle = (cluster: string) => cycleId(cluster, 'unknown');

/** What a dead cycle changed on a group: by its tag or, if somebody has removed that, by its history. */
export async function readAccount(task: Task, tagged: Group, owner: string): Promise<Account & { at?: number }> {
  if (owner === unknownCycle(task.settings.cluster) && !(LEDGER_TAG in tagged.tags)) return { surplus: 0, doubts: [] };
  const tag = tagged.tags[LEDGER_TAG] ?? (await recall(task, owner, tagged.name));
  if (tag === undefined) return unrecordedAccount(tagged);
  const group = { ...tagged, tags: { [LEDGER_TAG]: tag } };
  const { at } = ledgerTagOf(group);
  return { ...accountOf(group, await task.fleet.activities(group.name, at)), at };
}

async function recall({ temporal }: Task, cycle: string, group: string): Promise<string | undefined> {
  try {
    const changes = await temporal.workflow.getHandle(cycle).query(groupChanges, group);
    return changes && formatLedgerTag(changes);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError || error instanceof QueryNotRegisteredError)) throw error;
    return undefined;
  }
}
