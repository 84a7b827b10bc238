import { join } from 'node:path';
import { freePort, LOOPBACK } from './processes/ports';
import type { Server, Supervisor } from './processes/supervisor';

export interface Temporal extends Server {
  /** `host:port`, as TEMPORAL_ADDRESS takes it. */
  address: string;
  /** Undefined when the sandbox was started with `ui: false`. */
  uiUrl: string | undefined;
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
  { program, dataDir, ui }: { program: string; dataDir: string; ui: boolean },
): Promise<Temporal> {
  const [port, httpPort, uiPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const uiUrl = ui ? `http://${LOOPBACK}:${uiPort}` : undefined;
  const server = supervisor.server({
    name: 'temporal',
    program,
    args: [
      ...['server', 'start-dev', `--ip=${LOOPBACK}`, `--port=${port}`, `--http-port=${httpPort}`],
      ui ? `--ui-port=${uiPort}` : '--headless',
      `--db-filename=${join(dataDir, 'temporal.db')}`,
      ...TUNING,
    ],
    env: { TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    isReady: async () =>
      (await answers(`http://${LOOPBACK}:${httpPort}/api/v1/namespaces/default/workflow-count`)) &&
      (uiUrl === undefined || (await answers(uiUrl))),
  });
  await server.start();
  return { ...server, address: `${LOOPBACK}:${port}`, uiUrl };
}

async function answers(url: string): Promise<boolean> {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
  await response.arrayBuffer();
  return response.ok;
}
