import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { CLIENT_INTERCEPTORS, LARGE_REPLIES } from '../../../client/temporal';
import { Supervisor } from '../../../sandbox/processes/supervisor';
import { findPrograms } from '../../../sandbox/programs';
import { startTemporal } from '../../../sandbox/temporal';
import { Stage } from './stage';

export { CHECK } from './stage';

/**
 * Starts one Temporal server for a test file. Returns a function that makes the body of a test, which gets a stage of
 * its own: `test.concurrent('...', onStage({ nodes: 2, settings }, async (stage) => ...))`.
 */
export function useTemporal(dynamicConfig = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'noderoll-workflows-'));
  const server = { address: '', client: undefined as Client, native: undefined as NativeConnection };
  let supervisor: Supervisor;
  let stages = 0;

  beforeAll(async () => {
    Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });
    supervisor = new Supervisor(dir);
    const { temporal: program } = await findPrograms(['temporal']);
    const { address } = await startTemporal(supervisor, { program, dataDir: dir, ui: false, dynamicConfig });
    server.address = address;
    const connection = await Connection.connect({ address, channelArgs: LARGE_REPLIES });
    server.client = new Client({ connection, interceptors: CLIENT_INTERCEPTORS });
    server.native = await NativeConnection.connect({ address });
  }, 600_000);

  afterAll(async () => {
    await Promise.all([server.client?.connection.close(), server.native?.close()]);
    await supervisor?.close();
    rmSync(dir, { recursive: true });
  });

  const onStage = (options, body: (stage: Stage) => Promise<unknown>) => async () => {
    const stage = new Stage(server, `cluster-${++stages}`, options);
    try {
      await stage.open(options);
      await body(stage);
    } finally {
      await stage.close();
    }
  };
  return Object.assign(onStage, { server });
}
