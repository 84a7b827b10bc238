import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { until } from '../until';
import { Informer, type WatchEvent } from './informer';
import type { KubeObject, Manifest } from './types';

export interface Access {
  url: string;
  /** PEM. */
  ca: string;
  token: string;
}

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

const REQUEST_TIMEOUT_MS = 30_000;

export class KubeError extends Error {
  override readonly name = 'KubeError';

  constructor(
    readonly status: number,
    call: string,
    body: string,
  ) {
    super(`${call} answered ${status}: ${messageIn(body)}`);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof KubeError && statuses.includes(error.status);
}

/** A small client for the API server. It takes raw paths, query included, and gives back parsed JSON. */
export class Kube {
  private readonly calls: Agent;
  /** Apart from `calls`, whose few sockets the watches would occupy for good. */
  private readonly streams: Agent;
  private readonly informers = new Set<{ stop(): void }>();

  constructor(readonly access: Access) {
    this.calls = new Agent({ ca: access.ca, keepAlive: true, maxSockets: 32 });
    this.streams = new Agent({ ca: access.ca });
  }

  get<T = KubeObject>(path: string): Promise<T> {
    return this.send('GET', path);
  }

  /** For the few paths that do not answer in JSON, such as `/readyz` and `/metrics`. */
  async text(path: string): Promise<string> {
    return text(await this.open('GET', path, { agent: this.calls }));
  }

  /** Like `get`, but gives undefined for an object that does not exist. */
  async find<T = KubeObject>(path: string): Promise<T | undefined> {
    try {
      return await this.get<T>(path);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<T = KubeObject>(path: string): Promise<T[]> {
    return (await this.get<{ items: T[] }>(path)).items;
  }

  create<T = KubeObject>(path: string, body: object): Promise<T> {
    return this.send('POST', path, body);
  }

  patch<T = KubeObject>(path: string, body: object, type: keyof typeof PATCH_TYPES = 'merge'): Promise<T> {
    return this.send('PATCH', path, body, PATCH_TYPES[type]);
  }

  async delete(path: string, options: { gracePeriodSeconds?: number; preconditions?: { uid: string } } = {}) {
    await this.send('DELETE', path, options);
  }

  /** Creates or updates an object of any kind, as `kubectl apply --server-side` does. */
  async apply<T = KubeObject>(manifest: Manifest): Promise<T> {
    const { apiVersion, kind, metadata } = manifest;
    const base = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    type Discovery = { resources: { name: string; kind: string; namespaced: boolean }[] };
    // A custom resource is served a moment after its definition is created.
    const resource = await until(
      `the API server knows ${kind} in ${apiVersion}`,
      async () => (await this.get<Discovery>(base)).resources.find((r) => r.kind === kind && !r.name.includes('/')),
      { timeoutMs: 10_000, intervalMs: 100 },
    );
    const scope = resource.namespaced ? `/namespaces/${metadata.namespace ?? 'default'}` : '';
    const query = 'fieldManager=sandbox&force=true&fieldValidation=Strict';
    return this.patch(`${base}${scope}/${resource.name}/${metadata.name}?${query}`, manifest, 'apply');
  }

  /** Lists a collection, and keeps the result current until it is stopped or the client is closed. */
  async watch<T extends KubeObject>(path: string): Promise<Informer<T>> {
    const informer = new Informer<T>({
      list: () => this.get(path),
      events: (version, signal) => this.events<T>(path, version, signal),
    });
    this.informers.add(informer);
    await informer.start();
    return informer;
  }

  close(): void {
    for (const informer of this.informers) informer.stop();
    this.calls.destroy();
    this.streams.destroy();
  }

  private async *events<T>(path: string, version: string, signal: AbortSignal): AsyncIterable<WatchEvent<T>> {
    const query = `${path.includes('?') ? '&' : '?'}watch=true&allowWatchBookmarks=true&resourceVersion=${version}`;
    const response = await this.open('GET', path + query, { agent: this.streams, signal });
    let unfinished = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      const lines = (unfinished + chunk).split('\n');
      unfinished = lines.pop() ?? '';
      for (const line of lines) yield JSON.parse(line) as WatchEvent<T>;
    }
  }

  private async send<T>(method: string, path: string, body?: object, type?: string): Promise<T> {
    return JSON.parse(await text(await this.open(method, path, { agent: this.calls, body, type }))) as T;
  }

  private async open(
    method: string,
    path: string,
    { agent, signal, body, type }: { agent: Agent; signal?: AbortSignal; body?: object; type?: string },
  ): Promise<IncomingMessage> {
    const payload = body ? JSON.stringify(body) : '';
    const headers = {
      authorization: `Bearer ${this.access.token}`,
      'content-type': type ?? 'application/json',
      'content-length': Buffer.byteLength(payload),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request(this.access.url + path, { method, agent, signal, headers }, resolve).on('error', reject);
      if (!signal) call.setTimeout(REQUEST_TIMEOUT_MS, () => call.destroy(new Error(`${method} ${path} timed out`)));
      call.end(payload);
    });
    const status = response.statusCode ?? 0;
    if (status >= 300) throw new KubeError(status, `${method} ${path}`, await text(response));
    return response;
  }
}

function messageIn(body: string): string {
  try {
    return (JSON.parse(body) as { message?: string }).message ?? body;
  } catch {
    return body;
  }
}
