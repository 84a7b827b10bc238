import { Semaphore } from 'es-toolkit/promise/semaphore';
import { onBehalfOf } from './attempts';
import { sleep } from './time';

const GATHER_MS = 5;

export interface BatcherOptions {
  /** The most items in one call. Default: no limit. */
  size?: number;
  /** How many calls may be under way at once. Default: 4. */
  lanes?: number;
}

interface Batch<Item, Result> {
  items: Set<Item>;
  result: Promise<Result>;
}

/**
 * Merges concurrent questions into one call. A batch takes items until its call starts and never after, so no answer
 * is older than its question. The busier the lanes are, the larger the batches grow. That is what `dataloader` lacks: it
 * closes a batch on a timer, so behind a rate limit it would queue up many small calls.
 */
export class Batcher<Item, Result> {
  private readonly open = new Map<string, Batch<Item, Result>>();
  private readonly size: number;
  private readonly lanes: Semaphore;

  constructor({ size = Infinity, lanes = 4 }: BatcherOptions = {}) {
    this.size = size;
    this.lanes = new Semaphore(lanes);
  }

  /** Items with the same `key` share a call. It resolves with the result for the whole batch. */
  ask(key: string, item: Item, call: (items: Item[]) => Promise<Result>): Promise<Result> {
    let batch = this.open.get(key);
    if (!batch || (batch.items.size >= this.size && !batch.items.has(item))) {
      const items = new Set<Item>();
      batch = { items, result: this.run(key, items, call) };
      this.open.set(key, batch);
    }
    batch.items.add(item);
    return batch.result;
  }

  private async run(key: string, items: Set<Item>, call: (items: Item[]) => Promise<Result>): Promise<Result> {
    await sleep(GATHER_MS);
    await this.lanes.acquire();
    if (this.open.get(key)?.items === items) this.open.delete(key);
    try {
      // The call is shared, and must not end with the attempt that happened to ask first.
      return await onBehalfOf([], () => call([...items]));
    } finally {
      this.lanes.release();
    }
  }
}
