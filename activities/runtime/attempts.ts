import { AsyncLocalStorage } from 'node:async_hooks';

// An activity checks its signal before a write, but the write may then wait for its turn, or be repeated. If Temporal has
// given the work to another attempt by then, it would land after that one's undo. So the clients ask again as they send.

export interface Attempt {
  /** Throws if another attempt may have taken over. */
  throwIfSuperseded(): void;
}

const attempts = new AsyncLocalStorage<Attempt[]>();

/** Those for which the calling code works. Outside an activity there are none. */
export const currentAttempts = (): Attempt[] => attempts.getStore() ?? [];

export const onBehalfOf = <T>(owners: Attempt[], work: () => Promise<T>): Promise<T> => attempts.run(owners, work);

export class Superseded extends Error {
  override readonly name = 'Superseded';
}

export function throwIfSuperseded(): void {
  for (const attempt of currentAttempts()) attempt.throwIfSuperseded();
}
