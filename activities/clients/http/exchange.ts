import { lookup } from 'node:dns';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { LookupFunction } from 'node:net';
import { type AllowedHosts, resolvedFault } from '../../../model/checks/hosts';
import { CheckRefused } from './refused';
import type { TlsMaterial } from './tls';

export const MAX_BODY_BYTES = 256 * 1024;

export interface Call {
  method: 'GET' | 'POST';
  url: URL;
  tls: TlsMaterial;
  /** `any` is for an address from the worker's own settings. */
  allowed: AllowedHosts | 'any';
  headers?: Record<string, string>;
  body?: string;
}

/** Makes one request on a connection of its own, past any proxy, and follows no redirect. Destroy the response. */
export function send(call: Call, signal: AbortSignal): Promise<IncomingMessage> {
  const { method, url, tls, allowed, headers, body } = call;
  return new Promise((resolve, reject) => {
    const request = url.protocol === 'https:' ? httpsRequest : httpRequest;
    request(url, {
      method,
      headers: { 'user-agent': 'noderoll', ...headers },
      agent: false,
      lookup: allowed === 'any' ? undefined : guardedLookup(allowed),
      // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED cannot switch it off.
      rejectUnauthorized: true,
      ...tls,
      signal,
    })
      .on('response', resolve)
      .on('error', reject)
      // An unasked-for protocol upgrade closes the request with neither a response nor an error.
      .on('close', () => reject(Object.assign(new Error('closed'), { code: 'ECONNRESET' })))
      .end(body);
  });
}

/** The body as text, or `undefined` if it is longer than the cap. */
export async function readBody(response: IncomingMessage, mostBytes = MAX_BODY_BYTES): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > mostBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** The socket dials the very addresses that were checked, so a name cannot change its answer in between. */
function guardedLookup(allowed: AllowedHosts): LookupFunction {
  return (host, options, done) => {
    lookup(host, { ...options, all: true }, (error, found) => {
      if (error) {
        done(error, []);
        return;
      }
      const fault = found.map(({ address }) => resolvedFault(host, address, allowed)).find(Boolean);
      if (fault) done(new CheckRefused(fault), []);
      else if (options.all) done(null, found);
      else done(null, found[0]?.address ?? '', found[0]?.family);
    });
  };
}

const FAILURES: [RegExp, string][] = [
  [/^ECONNREFUSED$/, 'the connection was refused'],
  [/^(ECONNRESET|EPIPE)$/, 'the connection was closed before the answer was complete'],
  [/^(ENOTFOUND|EAI_)/, 'the name did not resolve'],
  [/^(EHOSTUNREACH|ENETUNREACH|ETIMEDOUT)$/, 'the host could not be reached'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, "the server's certificate is for another host"],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/, "the server's certificate is not valid at this time"],
  [/SELF_SIGNED|^UNABLE_TO_|^CERT_/, "the server's certificate is not trusted; check tls.rootCA"],
  [
    /ALERT_(.*CERTIFICATE|UNKNOWN_CA)/,
    'the server wants a client certificate that it trusts; check tls.crt and tls.key',
  ],
  [/^(EPROTO$|ERR_SSL_)/, 'the TLS handshake failed'],
  [/^HPE_/, 'the answer was not HTTP'],
];

/** Built from the error's code alone: its message may quote the URL, or what the server sent. */
export function describeFailure(error: unknown): string {
  const code = typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : undefined;
  if (code === undefined) return 'the request failed';
  return `${FAILURES.find(([pattern]) => pattern.test(code))?.[1] ?? 'the request failed'} (${code})`;
}
