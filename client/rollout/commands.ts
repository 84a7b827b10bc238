import { WorkflowNotFoundError } from '@temporalio/client';
import { hasPause, type RolloutCommand, whyRefused } from '../../model/rollout/commands';
import type { RolloutStatus } from '../../model/rollout/status';
import type { Attribution } from '../../model/status/status';
import { RefusedError } from '../errors';
import { startedBy } from '../report/started-by';
import type { Link } from '../runtime/connection';
import { findRollout, statusOfRun } from './status';

/** Temporal has recorded the signal. The rollout acts on it a moment later. */
export interface RolloutReceipt {
  id: string;
  /** The status that the request was checked against. */
  before: RolloutStatus;
}

/** A signal cannot be refused by its workflow, so whatever would make it meaningless is refused here. */
export async function command(
  link: Link,
  name: string,
  signal: RolloutCommand,
  { by, reason, ...fields }: Attribution & { cluster?: string; forRollback?: boolean },
): Promise<RolloutReceipt> {
  const who = startedBy(link, { by, reason }).startedBy;
  const before = await statusOfRun(link, await findRollout(link, name));
  const { id, stages } = before;
  if (stages.length === 0 && !before.endedAt && signal !== 'pause' && signal !== 'abort') {
    throw new RefusedError(`${id} is only just starting. Try again`);
  }
  const argument = { ...who, ...fields, ...(signal === 'resume' && hasPause(before) && { onlyPause: true }) };
  const refusal = whyRefused(before, signal, argument);
  if (refusal !== undefined) throw new RefusedError(refusal);
  try {
    await link.call((client) => client.workflow.getHandle(id).signal(signal, argument));
  } catch (cause) {
    throw cause instanceof WorkflowNotFoundError ? new RefusedError(`${id} has just ended`, { cause }) : cause;
  }
  return { id, before };
}
