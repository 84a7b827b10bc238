import { backoff, sleep } from '../../runtime/time';
import { failedWith, type Transport } from './transport';

interface Versioned {
  metadata?: { uid?: string; resourceVersion?: string };
}

export interface InformerOptions<Raw, T> {
  path: string;
  convert: (raw: Raw) => T;
  /** The keys under which `View.at` finds an item. */
  keys: (item: T) => (string | undefined)[];
  /** Gets the keys of what has changed; `undefined` when anything may have. */
  onChange: (keys?: string[]) => void;
}

export interface View<T> {
  all(): T[];
  at(key: string): T[];
}

/**
 * A copy of one kind of object, kept current by a watch that resumes after any error. It starts on first use, and
 * every activity of the worker shares it. It may lag, so the last check before a termination does not use it.
 */
export class Informer<Raw extends Versioned, T> implements View<T> {
  /** The version of the latest change that the watch has brought. */
  latestChange?: string;
  private readonly items = new Map<string, T>();
  private readonly index = new Map<string, Map<string, T>>();
  private readonly stop = new AbortController();
  private version?: string;
  /** Settles with the latest attempt to connect. */
  private connection?: Promise<unknown>;

  constructor(
    private readonly transport: Transport,
    private readonly options: InformerOptions<Raw, T>,
  ) {}

  /** Throws while the watch cannot be opened: an outage must never read as an empty cluster. */
  async view(): Promise<View<T>> {
    if (!this.connection) void this.follow();
    await this.connection;
    return this;
  }

  get size(): number {
    return this.items.size;
  }

  all(): T[] {
    return [...this.items.values()];
  }

  at(key: string): T[] {
    return [...(this.index.get(key)?.values() ?? [])];
  }

  close(): void {
    this.stop.abort();
  }

  private async follow(): Promise<void> {
    for (let failures = 0; !this.stop.signal.aborted;) {
      const connection = (this.connection = this.connect());
      const openedAt = Date.now();
      try {
        for await (const { type, object } of await connection) {
          this.version = object.metadata?.resourceVersion;
          if (type === 'BOOKMARK') continue;
          this.latestChange = this.version;
          const item = type === 'DELETED' ? undefined : this.options.convert(object);
          this.options.onChange(this.put(object.metadata?.uid ?? '', item));
        }
      } catch (error) {
        if (failedWith(error, 410, 504)) this.version = undefined;
        this.options.onChange();
      }
      failures = Date.now() - openedAt > 5000 ? 0 : failures + 1;
      await sleep(backoff(failures, 100, 3000), this.stop.signal).catch(() => undefined);
    }
  }

  private async connect() {
    const { path, convert, onChange } = this.options;
    if (this.version === undefined) {
      const list = await this.transport.list(path, (raw: Raw) => ({
        uid: raw.metadata?.uid ?? '',
        item: convert(raw),
      }));
      this.latestChange = undefined;
      this.items.clear();
      this.index.clear();
      for (const { uid, item } of list.items) this.put(uid, item);
      this.version = list.version;
      onChange();
    }
    return this.transport.watch<Raw>(path, this.version, this.stop.signal);
  }

  /** Returns the keys that the item had or has. */
  private put(uid: string, item: T | undefined): string[] {
    const keysOf = (of: T | undefined) => (of ? this.options.keys(of).filter((key) => key !== undefined) : []);
    const [before, after] = [keysOf(this.items.get(uid)), keysOf(item)];
    for (const key of before) {
      const entries = this.index.get(key);
      entries?.delete(uid);
      if (entries?.size === 0) this.index.delete(key);
    }
    if (item === undefined) {
      this.items.delete(uid);
    } else {
      this.items.set(uid, item);
      for (const key of after) this.index.set(key, (this.index.get(key) ?? new Map<string, T>()).set(uid, item));
    }
    return [...before, ...after];
  }
}
