import type { Finding } from '../model/plan';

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

  constructor(
    readonly address: string,
    detail: string,
    options?: ErrorOptions,
  ) {
    super(`Cannot reach Temporal at ${address}: ${detail}`, options);
  }
}

export class NoWorkerError extends UnreachableError {
  override readonly name = 'NoWorkerError';

  constructor(
    readonly taskQueue: string,
    options?: ErrorOptions,
  ) {
    super(`No worker answers on task queue ${taskQueue}`, options);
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
