import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Registry } from 'prom-client';
import { reasonOf } from '../../model/runtime/text';
import { type Config, ConfigError } from '../config';
import type { Logger } from '../log';

export interface Health {
  /** Why the worker takes no work. Unset when it does. */
  unready?: string;
}

/**
 * Serves `/metrics`, `/healthz` and `/readyz` for as long as `work` runs. Neither probe depends on another system
 * staying up: a restart mends no outage, and a worker without Temporal still keeps hooks alive.
 */
export async function withEndpoints(
  { config, log }: { config: Config; log: Logger },
  { health, scrape }: { health: Health; scrape: () => Promise<string> },
  work: () => Promise<void>,
): Promise<void> {
  const { metricsPort: port, metricsAddress: host } = config;

  const answer = async (path?: string): Promise<[code: number, body: string]> => {
    if (path === '/metrics') return [200, await scrape()];
    if (path === '/healthz') return [200, 'ok\n'];
    if (path === '/readyz') return health.unready === undefined ? [200, 'ok\n'] : [503, `${health.unready}\n`];
    return [404, 'Try /metrics, /healthz or /readyz\n'];
  };
  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0])
      .catch((error: unknown): [number, string] => [500, `${reasonOf(error)}\n`])
      .then(([code, body]) => response.writeHead(code, { 'content-type': Registry.PROMETHEUS_CONTENT_TYPE }).end(body));
  });
  await once(server.listen({ port, host }), 'listening').catch((error: unknown) => {
    throw new ConfigError([`Metrics cannot be served: ${reasonOf(error)}. Change --metrics-port or --metrics-address`]);
  });
  log.info({ port: (server.address() as AddressInfo).port }, 'Serving metrics and probes');
  try {
    await work();
  } finally {
    server.close().closeAllConnections();
  }
}
