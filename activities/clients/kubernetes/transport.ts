import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { pipeline, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import type { V1ListMeta, V1Status } from '@kubernetes/client-node';
import { truncate } from '../../../model/runtime/text';
import { throwIfSuperseded } from '../../runtime/attempts';
import { Denial } from '../../runtime/refusal';
import { sleep } from '../../runtime/time';
import { Credentials } from './credentials';

const REQUEST_TIMEOUT_MS = 30_000;
const WATCH_SECONDS = 120;
const PAGE_SIZE = 500;
/** As in kubectl. */
const THROTTLED_RETRIES = 10;

type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';
type Query = Record<string, string>;

export class KubernetesError extends Error {
  constructor(
    readonly code: number,
    readonly status: V1Status,
    /** From the answer's `Retry-After`. */
    readonly retryAfterMs?: number,
  ) {
    super(`Kubernetes answered ${code}: ${status.message ?? 'no reason given'}`);
  }
}

export const failedWith = (error: unknown, ...codes: number[]): error is KubernetesError =>
  error instanceof KubernetesError && codes.includes(error.code);

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

class StrategicPatch {
  constructor(private readonly patch: object) {}

  toJSON(): object {
    return this.patch;
  }
}

/** The API server as plain JSON. Unlike the generated client it keeps unknown fields, and parses a list in one go. */
export class Transport {
  /** Called for every request. `code` is 0 when there was no answer. */
  onCall?: (method: Method, path: string, code: number) => void;
  private readonly credentials: Credentials;
  private readonly closed = new AbortController();

  constructor(kubeconfig?: string, context?: string) {
    this.credentials = new Credentials(kubeconfig, process.env, context);
  }

  async send<T>(method: Method, path: string, body?: object, signal?: AbortSignal): Promise<T> {
    // Only checked beforehand: a write that has been sent is awaited, so that no undo can overtake it.
    signal?.throwIfAborted();
    const open = () => this.open(method, path, body, AbortSignal.timeout(REQUEST_TIMEOUT_MS));
    // Not for a write, which may be out of date by then, and whose 429 may be a budget's answer.
    return JSON.parse(await text(await (method === 'GET' ? this.unthrottled(open) : open()))) as T;
  }

  /** Unlike a plain PATCH, it adds to and takes from a list such as the owner references, and keeps the other entries. */
  async patchStrategically(path: string, patch: object, signal: AbortSignal): Promise<void> {
    await this.send('PATCH', path, new StrategicPatch(patch), signal);
  }

  /** `undefined` only when the API server says that there is no such object. */
  async find<T>(path: string): Promise<T | undefined> {
    try {
      return await this.send<T>('GET', path);
    } catch (error) {
      if (failedWith(error, 404) && error.status.kind === 'Status') return undefined;
      throw error;
    }
  }

  /** Converts page by page, so that a large cluster is never in memory in full. */
  async list<T>(path: string, convert: (raw: never) => T, query: Query = {}) {
    const items: T[] = [];
    let metadata: V1ListMeta & { continue?: string } = {};
    do {
      // With a limit, older API servers pass their cache by.
      const search = new URLSearchParams(query.resourceVersion ? query : { ...query, limit: String(PAGE_SIZE) });
      if (metadata.continue) search.set('continue', metadata.continue);
      const page = await this.send<{ items: never[] | null; metadata: typeof metadata }>(
        'GET',
        `${path}?${search.toString()}`,
      );
      items.push(...(page.items ?? []).map(convert));
      metadata = page.metadata;
    } while (metadata.continue);
    return { items, version: metadata.resourceVersion ?? '' };
  }

  /** The version at which a kind of object stands now, from a consistent read of one item. */
  async currentVersion(path: string): Promise<string> {
    const { metadata } = await this.send<{ metadata: V1ListMeta }>('GET', `${path}?limit=1`);
    if (!metadata.resourceVersion) throw new Error(`Kubernetes listed ${path} without a version`);
    return metadata.resourceVersion;
  }

  /** Resolves once the watch is open. It ends by itself after a while, so that a dead connection is noticed. */
  async watch<T>(path: string, version: string, stop: AbortSignal): Promise<AsyncIterable<WatchEvent<T>>> {
    const query = `watch=true&allowWatchBookmarks=true&timeoutSeconds=${WATCH_SECONDS}&resourceVersion=${version}`;
    const idleMs = (WATCH_SECONDS + 15) * 1000;
    return events<T>(await this.unthrottled(() => this.open('GET', `${path}?${query}`, undefined, stop, idleMs)));
  }

  close(): void {
    this.closed.abort();
    this.credentials.close();
  }

  /** Repeats one throttled request when the server says to, so that a long list keeps the pages that it has. */
  private async unthrottled(open: () => Promise<Readable>): Promise<Readable> {
    for (let retries = 0; ; retries++) {
      try {
        return await open();
      } catch (error) {
        if (!failedWith(error, 429) || error.retryAfterMs === undefined || retries === THROTTLED_RETRIES) throw error;
        await sleep(Math.min(error.retryAfterMs, REQUEST_TIMEOUT_MS), this.closed.signal);
      }
    }
  }

  private async open(method: Method, path: string, body: object | undefined, signal: AbortSignal, idleMs?: number) {
    const access = await this.credentials.get();
    if (method !== 'GET') throwIfSuperseded();
    const payload = body ? JSON.stringify(body) : '';
    const patchType = body instanceof StrategicPatch ? 'strategic-merge-patch' : 'merge-patch';
    const headers = {
      ...(access.options.headers as Record<string, string> | undefined),
      accept: 'application/json',
      'content-type': method === 'PATCH' ? `application/${patchType}+json` : 'application/json',
      'content-length': Buffer.byteLength(payload),
      'user-agent': 'noderoll',
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = https.request(access.server + path, { ...access.options, method, headers, signal }, resolve);
      request.on('error', (cause) => reject(new Error(`Kubernetes cannot be reached: ${cause.message}`, { cause })));
      if (idleMs) request.setTimeout(idleMs, () => request.destroy(new Error('the watch fell silent')));
      request.end(payload);
    }).catch((error: unknown) => {
      this.onCall?.(method, path, 0);
      throw error;
    });
    const code = response.statusCode ?? 0;
    this.onCall?.(method, path, code);
    if (code < 300) return bodyOf(response);
    const status = parseStatus(await text(bodyOf(response)));
    if (code === 401) await this.credentials.reject(access);
    if (code === 403 && /cannot \w+ resource/.test(status.message ?? '')) {
      throw new Denial(`The worker lacks a Kubernetes permission; add it to its role. ${status.message ?? ''}`);
    }
    const seconds = /^\d+$/.exec(response.headers['retry-after'] ?? '')?.[0];
    throw new KubernetesError(code, status, seconds === undefined ? undefined : Number(seconds) * 1000);
  }
}

/** `pipeline` hands an error on to the reader, and closes the connection if the reader stops. */
const bodyOf = (response: IncomingMessage): Readable =>
  response.headers['content-encoding'] === 'gzip' ? pipeline(response, createGunzip(), () => undefined) : response;

async function* events<T>(response: Readable): AsyncGenerator<WatchEvent<T>> {
  try {
    for await (const line of createInterface({ input: response, crlfDelay: Infinity })) {
      const event = JSON.parse(line) as WatchEvent<T> | { type: 'ERROR'; object: V1Status };
      if (event.type === 'ERROR') throw new KubernetesError(event.object.code ?? 500, event.object);
      yield event;
    }
  } finally {
    response.destroy();
  }
}

function parseStatus(body: string): V1Status {
  try {
    return (JSON.parse(body) as V1Status | null) ?? {};
  } catch {
    return { message: truncate(body.trim(), 200) };
  }
}
