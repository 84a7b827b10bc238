import type { Client } from '@temporalio/client';
import { SECOND } from '../../model/duration';
import { reasonOf } from '../../model/text';
import type { ServiceContext } from '../service';

const PATIENCE_MS = 5 * SECOND;
const underWay = new Set<Promise<unknown>>();

export class TemporalAway extends Error {
  override name = 'TemporalAway';
}

/** What intake made of a notice. With `left`, its message stays on the queue for somebody else. */
export type Verdict = { is: 'accepted'; workflow: string } | { is: 'ignored' | 'rejected' | 'left'; why: string };

/** Gives up soon, so that the caller can do what has to be done without Temporal. Every such call is safe to repeat. */
export async function askTemporal<T>(
  { temporal, stop }: ServiceContext,
  call: (client: Client) => Promise<T>,
): Promise<T> {
  stop.throwIfAborted();
  const answer = temporal.withDeadline(Date.now() + PATIENCE_MS, () => call(temporal));
  underWay.add(answer);
  try {
    return await answer;
  } catch (error) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    throw new TemporalAway(reasonOf(cause), { cause: error });
  } finally {
    underWay.delete(answer);
  }
}

/** A call that is retried after the connection has been closed would crash the process. */
export async function finishHandovers(): Promise<void> {
  await Promise.allSettled(underWay);
}
