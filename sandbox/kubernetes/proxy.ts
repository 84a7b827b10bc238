import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Faults } from '../faults';
import { LOOPBACK } from '../processes/ports';
import type { Access } from './client';
import { writeKubeconfig } from './kubeconfig';

export interface KubeCall {
  /** When it arrived, in ISO 8601. */
  time: string;
  /** The name given to `kubeconfig`. */
  client: string;
  method: string;
  /** Without the query. */
  path: string;
  query: Record<string, string>;
  /** Parsed, if it is JSON. */
  body: unknown;
  /** The answer's status, once there is one. A call whose reply was lost has the status that it would have had. */
  status?: number;
}

/**
 * - `server-error`, `throttle`: answered 500 or 429, with no effect.
 * - `lost-reply`: applied, and then the connection is destroyed.
 * - `unreachable`: the connection is destroyed, with no effect. Watches that are open stay so: see `dropWatches`.
 */
export type KubeFaultKind = 'server-error' | 'throttle' | 'lost-reply' | 'unreachable';

const REFUSALS = {
  'server-error': { code: 500, reason: 'InternalError', message: 'Internal error occurred: injected by the sandbox' },
  throttle: { code: 429, reason: 'TooManyRequests', message: 'Too many requests, please try again later.' },
};

/** Stands between named clients and the API server, so that a test can see, hold or break the calls of one of them. */
export class KubeProxy {
  readonly faults = new Faults<KubeCall, KubeFaultKind>();
  readonly calls: KubeCall[] = [];
  private readonly watches = new Map<ServerResponse, string>();
  private readonly agent: Agent;
  private readonly server: Server;
  private kubeconfigs = 0;

  constructor(
    private readonly upstream: Access,
    servingKey: string,
    private readonly dataDir: string,
  ) {
    this.agent = new Agent({ ca: upstream.ca, keepAlive: true });
    // Idle connections are never closed from this side, which would race with a client's next call.
    this.server = createServer({ cert: upstream.ca, key: servingKey, keepAliveTimeout: 0 }, (incoming, response) => {
      this.serve(incoming, response).catch(() => response.destroy());
    });
  }

  get url(): string {
    return `https://${LOOPBACK}:${(this.server.address() as AddressInfo).port}`;
  }

  /** Writes a kubeconfig whose calls bear this client name, and returns its path. Default token: the administrator's. */
  kubeconfig(client: string, token = this.upstream.token): string {
    const path = join(this.dataDir, `kubeconfig-${++this.kubeconfigs}`);
    // The name travels in front of the token, because every client sends that unchanged.
    const named = `${Buffer.from(client).toString('base64url')}~${token}`;
    return writeKubeconfig(path, { url: this.url, ca: this.upstream.ca, token: named });
  }

  /** Cuts the open watches of one client, or of all, and tells how many there were. */
  dropWatches(client?: string): number {
    const dropped = [...this.watches].filter(([, owner]) => client === undefined || owner === client);
    for (const [response] of dropped) response.destroy();
    return dropped.length;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, LOOPBACK), 'listening');
  }

  async close(): Promise<void> {
    const closed = once(this.server.close(), 'close');
    this.server.closeAllConnections();
    this.faults.clear();
    this.agent.destroy();
    await closed;
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const gone = new AbortController();
    response.once('close', () => {
      this.watches.delete(response);
      if (!response.writableFinished) gone.abort();
    });

    const [, name = '', token = ''] = /^Bearer ([\w-]*)~(.*)$/.exec(incoming.headers.authorization ?? '') ?? [];
    const payload = await buffer(incoming);
    const call = describe(incoming, Buffer.from(name, 'base64url').toString(), payload);
    this.calls.push(call);

    await this.faults.pass(call, 'before');
    if (gone.signal.aborted) return;
    const fault = this.faults.strike(call);
    if (fault === 'unreachable') return void response.destroy();
    if (fault === 'server-error' || fault === 'throttle') {
      refuse(call, response, REFUSALS[fault]);
      return;
    }

    if (call.query.watch === 'true' || call.query.watch === '1') this.watches.set(response, call.client);
    const answer = await this.forward(incoming, token, payload);
    call.status = answer.statusCode;
    await this.faults.pass(call, 'after');
    if (fault === 'lost-reply' || response.destroyed) {
      answer.destroy();
      return void response.destroy();
    }
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    await pipeline(answer, response);
  }

  private forward({ method, url, headers }: IncomingMessage, token: string, payload: Buffer): Promise<IncomingMessage> {
    const options = {
      method,
      path: url,
      agent: this.agent,
      headers: { ...headers, connection: 'keep-alive', authorization: `Bearer ${token}` },
    };
    return new Promise((resolve, reject) =>
      request(this.upstream.url, options, resolve).on('error', reject).end(payload),
    );
  }
}

function describe({ method = 'GET', url = '/' }: IncomingMessage, client: string, payload: Buffer): KubeCall {
  const { pathname, searchParams } = new URL(url, `https://${LOOPBACK}`);
  const query = Object.fromEntries(searchParams);
  return { time: new Date().toISOString(), client, method, path: pathname, query, body: parse(payload) };
}

function parse(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    return payload.length > 0 ? payload : undefined;
  }
}

function refuse(call: KubeCall, response: ServerResponse, refusal: (typeof REFUSALS)[keyof typeof REFUSALS]): void {
  call.status = refusal.code;
  response.writeHead(refusal.code, {
    'content-type': 'application/json',
    ...(refusal.code === 429 && { 'retry-after': '1' }),
  });
  response.end(JSON.stringify({ kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', ...refusal }));
}
