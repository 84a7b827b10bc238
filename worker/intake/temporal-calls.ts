import type { Client } from '@temporalio/client';
import { SECOND } from '../../model/runtime/duration';
import { reasonOf } from '../../model/runtime/text';
import type { ServiceContext } from '../service';

const CALL_TIMEOUT_MS = 5 * SECOND;
const inFlight = new Set<Promise<unknown>>();

export class TemporalUnreachable extends Error {
  override name = 'TemporalUnreachable';
}

/** Gives up soon, so that the caller can do what has to be done without Temporal. Every such call is safe to repeat. */
export async function callTemporal<T>(
  { temporal, stop }: ServiceContext,
  call: (client: Client) => Promise<T>,
): Promise<T> {
  stop.throwIfAborted();
  const answer = temporal.withDeadline(Date.now() + CALL_TIMEOUT_MS, () => call(temporal));
  inFlight.add(answer);
  try {
    return await answer;
  } catch (error) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    throw new TemporalUnreachable(reasonOf(cause), { cause: error });
  } finally {
    inFlight.delete(answer);
  }
}

/** A call that is retried after the connection has been closed would crash the process. */
export async function awaitTemporalCalls(): Promise<void> {
  await Promise.allSettled(inFlight);
}
