import {
  AccessError,
  NotFoundError,
  NoWorkerError,
  RefusedError,
  SettingsError,
  TemporalUnreachableError,
  UnreachableError,
} from '../client/errors';
import type { Observed } from '../client';

export const EXIT = { done: 0, failed: 1, badInput: 2, unreachable: 3, interrupted: 130 } as const;

/** The command line makes no sense. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** The person said no when asked. */
export class DeclinedError extends Error {
  override readonly name = 'DeclinedError';
}

export function exitCodeOf(error: unknown): number {
  if (error instanceof UnreachableError || error instanceof AccessError) return EXIT.unreachable;
  const badInput = [UsageError, SettingsError, RefusedError, NotFoundError].some((kind) => error instanceof kind);
  // Told by name, because its module loads the schemas.
  return badInput || (error instanceof Error && error.name === 'InputError') ? EXIT.badInput : EXIT.failed;
}

export function exitCodeOfOutcome(status: Observed): number {
  if (status.invalid) return EXIT.badInput;
  return status.phase === 'Successful' ? EXIT.done : EXIT.failed;
}

export function adviceFor(error: unknown): string | undefined {
  if (error instanceof NoWorkerError && error.slow)
    return 'Nothing was started or sent. Try again, or give the workers more CPU.';
  if (error instanceof TemporalUnreachableError && error.answered)
    return "Try again. If it goes on, read Temporal's own logs.";
  if (error instanceof NoWorkerError)
    return 'Nothing was started or sent. Is `noderoll worker` running for this cluster?';
  if (error instanceof TemporalUnreachableError) return 'Check TEMPORAL_ADDRESS and the other TEMPORAL_* settings.';
  if (error instanceof NotFoundError) return '`noderoll list` shows what there is.';
  return undefined;
}
