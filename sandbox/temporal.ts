import { join } from 'node:path';
import { freePort, LOOPBACK } from './processes/ports';
import type { Server, Supervisor } from './processes/supervisor';

export interface Temporal extends Server {
  /** `host:port`, as TEMPORAL_ADDRESS takes it. */
  address: string;
  /** Undefined when the sandbox was started with `ui: false`, or has joined another. */
  uiUrl: string | undefined;
  /** The server's own Prometheus metrics. Empty in a sandbox that has joined another. */
  metricsUrl: string;
}

interface TemporalOptions {
  program: string;
  dataDir: string;
  ui: boolean;
  /** The server's limits and switches, by Temporal's names. Default: Temporal's own. */
  dynamicConfig?: Record<string, number | boolean>;
}

/** Together these triple the development server's throughput on a file. */
const TUNING = [
  ['--sqlite-pragma', 'journal_mode=WAL'],
  ['--sqlite-pragma', 'synchronous=NORMAL'],
  ['--dynamic-config-value', 'history.transferProcessorMaxPollRPS=1000'],
  ['--dynamic-config-value', 'system.enableActivityEagerExecution=true'],
].flat();

export async function startTemporal(
  supervisor: Supervisor,
  { program, dataDir, ui, dynamicConfig = {} }: TemporalOptions,
): Promise<Temporal> {
  const [port, httpPort, uiPort, metricsPort] = await Promise.all([freePort(), freePort(), freePort(), freePort()]);
  const uiUrl = ui ? `http://${LOOPBACK}:${uiPort}` : undefined;
  const server = supervisor.server({
    name: 'temporal',
    program,
    args: [
      ...['server', 'start-dev', `--ip=${LOOPBACK}`, `--port=${port}`, `--http-port=${httpPort}`],
      ui ? `--ui-port=${uiPort}` : '--headless',
      `--metrics-port=${metricsPort}`,
      `--db-filename=${join(dataDir, 'temporal.db')}`,
      ...TUNING,
      ...Object.entries(dynamicConfig).map(([key, value]) => `--dynamic-config-value=${key}=${String(value)}`),
    ],
    env: { TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    isReady: async () =>
      (await answers(`http://${LOOPBACK}:${httpPort}/api/v1/namespaces/default/workflow-count`)) &&
      (uiUrl === undefined || (await answers(uiUrl))),
  });
  await server.start();
  return { ...server, address: `${LOOPBACK}:${port}`, uiUrl, metricsUrl: `http://${LOOPBACK}:${metricsPort}/metrics` };
}

export class JoinError extends Error {
  override readonly name = 'JoinError';
}

/** A sandbox's Temporal listens nowhere else, and a real one must never give a cluster's work to a simulated one. */
export function isLocalAddress(address: string): boolean {
  const port = Number(/^(?:127\.0\.0\.1|localhost):(\d{1,5})$/.exec(address)?.[1]);
  return port >= 1 && port <= 65_535;
}

/** Another sandbox's Temporal. Only that sandbox can stop and start it. */
export async function joinTemporal(address: string): Promise<Temporal> {
  const mend = 'Give the TEMPORAL_ADDRESS in a running sandbox\'s file "env"';
  if (!isLocalAddress(address)) throw new JoinError(`${JSON.stringify(address)} is not like ${LOOPBACK}:PORT. ${mend}`);
  const { Connection } = await import('@temporalio/client');
  const connection = await Connection.connect({ address, connectTimeout: '5s' }).catch((cause: unknown) => {
    throw new JoinError(`No Temporal answers at ${address}. ${mend}`, { cause });
  });
  await connection.close();
  const refuse = () => Promise.reject(new Error(`The Temporal at ${address} is another sandbox's`));
  return { address, uiUrl: undefined, metricsUrl: '', start: refuse, stop: refuse };
}

async function answers(url: string): Promise<boolean> {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
  await response.arrayBuffer();
  return response.ok;
}
