import type { Finding } from '../model/plan/plan';

/** The base of every error that the library throws, other than `InputError`. */
export class NoderollError extends Error {
  override readonly name: string = 'NoderollError';
}

/** A setting is missing or cannot be used: no cluster, a certificate that cannot be read. */
export class SettingsError extends NoderollError {
  override readonly name = 'SettingsError';
}

/** The request cannot be carried out as things stand, and nothing was changed. */
export class RefusedError extends NoderollError {
  override readonly name = 'RefusedError';
}

/** No cycle or retirement goes by that id or name. */
export class NotFoundError extends NoderollError {
  override readonly name = 'NotFoundError';
}

/** Temporal or a worker cannot be reached. It may help to try again. */
export class UnreachableError extends NoderollError {
  override readonly name: string = 'UnreachableError';
}

export class TemporalUnreachableError extends UnreachableError {
  override readonly name = 'TemporalUnreachableError';
  /** Temporal was reached, but is overloaded or cannot reach its own database. */
  readonly answered: boolean;

  constructor(
    readonly address: string,
    detail: string,
    options?: ErrorOptions & { answered?: boolean },
  ) {
    const problem = options?.answered
      ? `Temporal at ${address} answers with an error`
      : `Cannot reach Temporal at ${address}`;
    super(`${problem}: ${detail}`, options);
    this.answered = options?.answered ?? false;
  }
}

export class NoWorkerError extends UnreachableError {
  override readonly name = 'NoWorkerError';
  /** A worker kept asking for tasks, so it is alive, but it did not answer in time. */
  readonly slow: boolean;

  constructor(
    readonly taskQueue: string,
    options?: ErrorOptions & { lastWorker?: string; slow?: boolean },
  ) {
    const { lastWorker = '', slow = false } = options ?? {};
    const aside = lastWorker && `. The last to ask for work, ${lastWorker}, has stopped or is overloaded`;
    const message = slow
      ? `Worker ${lastWorker} is running on task queue ${taskQueue}, but is too slow to answer`
      : `No worker answers on task queue ${taskQueue}${aside}`;
    super(message, options);
    this.slow = slow;
  }
}

/** Temporal was reached, but refuses the credentials or lacks the namespace. Trying again will not help. */
export class AccessError extends NoderollError {
  override readonly name = 'AccessError';
}

/** A strict cycle was not started, because its plan has blockers. */
export class BlockedError extends NoderollError {
  override readonly name = 'BlockedError';

  constructor(readonly blockers: Finding[]) {
    super(['Not started, because the cycle would be blocked:', ...blockers.map(({ message }) => message)].join('\n  '));
  }
}

/** The cluster has no schedule of that name. */
export class NoScheduleError extends RefusedError {}
