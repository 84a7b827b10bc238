import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { Identity } from './certificates';

export { type Authority, createAuthority, type Identity } from './certificates';

export interface Received {
  time: number;
  method: string;
  path: string;
  headers: http.IncomingHttpHeaders;
  body: string;
  /** The address that was dialled. */
  address: string;
  /** The common name in the client's certificate. */
  client?: string;
}

export interface Reply {
  status?: number;
  body?: string;
  headers?: Record<string, string>;
}

export interface ServerOptions {
  /** A loopback address. Default: 127.0.0.1. */
  host?: string;
  /** Default: a free one. To serve several nodes, start a server on each one's address with the first one's port. */
  port?: number;
  /** Serves TLS with this certificate. */
  identity?: Identity;
  /** Demands a client certificate from this authority. */
  clientCA?: string;
  /** Returns the reply, or nothing if it deals with `response` itself. Default: 200 `ok`. */
  answer?: (request: Received, response: http.ServerResponse) => Reply | void;
}

export interface TestServer {
  port: number;
  requests: Received[];
  /** A URL of this server as a check would give it, with `{{ .NodeIP }}` as its host. */
  endpoint(path?: string): string;
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions = {}): Promise<TestServer> {
  const { host = '127.0.0.1', identity, clientCA, answer = (): Reply => ({ body: 'ok' }) } = options;
  const requests: Received[] = [];

  const listener: http.RequestListener = (request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', () => {
      const socket = request.socket as TLSSocket;
      const received = {
        time: Date.now(),
        method: request.method ?? '',
        path: request.url ?? '',
        headers: request.headers,
        body,
        address: socket.localAddress ?? '',
        client: clientCA && String(socket.getPeerCertificate().subject.CN),
      };
      requests.push(received);
      const reply = answer(received, response);
      if (reply) response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
    });
  };
  const server = identity
    ? https.createServer({ ...identity, ca: clientCA, requestCert: Boolean(clientCA) }, listener)
    : http.createServer(listener);
  await once(server.listen(options.port ?? 0, host), 'listening');

  const { port } = server.address() as AddressInfo;
  return {
    port,
    requests,
    endpoint: (path = '/') => `${identity ? 'https' : 'http'}://{{ .NodeIP }}:${port}${path}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
