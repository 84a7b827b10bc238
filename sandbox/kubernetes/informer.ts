import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../until';
import { keyOf } from './objects';
import type { KubeObject } from './types';

export type WatchEvent<T> = { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: T } | { type: 'ERROR' };

export interface Source<T> {
  list(): Promise<{ metadata: { resourceVersion: string }; items: T[] }>;
  events(version: string, signal: AbortSignal): AsyncIterable<WatchEvent<T>>;
}

/** When `gone` is true, `object` is its last state. `before` is undefined for an object that is new. */
export interface Change<T> {
  object: T;
  before: T | undefined;
  gone: boolean;
}

const RECONNECT_MS = 100;

/** A local copy of a collection, which tells its listeners of every change, in order. */
export class Informer<T extends KubeObject> {
  private readonly objects = new Map<string, T>();
  private readonly listeners = new Set<(change: Change<T>) => void>();
  private readonly stopping = new AbortController();
  private version = '0';

  constructor(private readonly source: Source<T>) {}

  /** By `namespace/name`, or by name for an object of the whole cluster. */
  get(key: string): T | undefined {
    return this.objects.get(key);
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  /** Returns the function that ends the subscription. */
  onChange(listener: (change: Change<T>) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Resolves once the copy shows everything that had happened when this was called. */
  async catchUp(): Promise<void> {
    const { metadata, items } = await this.source.list();
    // The list's own version counts changes to other collections too, so the watch may never reach it.
    const newest = items.reduce((max, item) => Math.max(max, versionOf(item)), 0);
    const listed = new Set(items.map((item) => item.metadata.uid));
    const isDeleted = (object: T) =>
      !listed.has(object.metadata.uid) && versionOf(object) <= Number(metadata.resourceVersion);
    await until('the watch has caught up', () => Number(this.version) >= newest && !this.all().some(isDeleted));
  }

  async start(): Promise<void> {
    await this.relist();
    void this.follow();
  }

  stop(): void {
    this.stopping.abort();
  }

  /** The API server ends a watch when it restarts or the reader lags, and sends an error when the version is too old. */
  private async follow(): Promise<void> {
    const { signal } = this.stopping;
    let expired = false;
    while (!signal.aborted) {
      try {
        if (expired) await this.relist();
        expired = false;
        for await (const event of this.source.events(this.version, signal)) {
          if (event.type === 'ERROR') {
            expired = true;
            break;
          }
          this.version = event.object.metadata.resourceVersion;
          if (event.type !== 'BOOKMARK') this.record(event.object, event.type === 'DELETED');
        }
      } catch {
        // The API server is away; the next round resumes from the same version.
      }
      await sleep(RECONNECT_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  private async relist(): Promise<void> {
    const { metadata, items } = await this.source.list();
    const listed = new Set(items.map((item) => item.metadata.uid));
    for (const object of this.all()) {
      if (!listed.has(object.metadata.uid)) this.record(object, true);
    }
    for (const item of items.sort((a, b) => versionOf(a) - versionOf(b))) {
      if (this.get(keyOf(item))?.metadata.resourceVersion !== item.metadata.resourceVersion) this.record(item, false);
    }
    this.version = metadata.resourceVersion;
  }

  private record(object: T, gone: boolean): void {
    const key = keyOf(object);
    const before = this.objects.get(key);
    if (gone) this.objects.delete(key);
    else this.objects.set(key, object);
    for (const listener of this.listeners) {
      try {
        listener({ object, before, gone });
      } catch (error) {
        // Thrown outside the watch loop, which would take it for a lost connection and hide it.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}

function versionOf(object: KubeObject): number {
  return Number(object.metadata.resourceVersion);
}
