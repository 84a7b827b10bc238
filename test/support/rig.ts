import { Client, Connection } from '@temporalio/client';
import { Noderoll } from '../../client';
import { type Sandbox, startSandbox } from '../../sandbox';
import { stageFor } from './stage';
import { spawnWorker } from './workers';

/**
 * One sandbox and one worker for a test file. `settings` are the workers' `NODEROLL_*` variables.
 * Tests run side by side in it, each on a stage of its own.
 */
export function useRig(settings = {}, sandboxOptions = {}) {
  const workers = [];
  const rig = {
    sandbox: undefined as Sandbox,
    noderoll: undefined as Noderoll,
    temporal: undefined as Client,
    /** The latest one started. */
    worker: undefined as ReturnType<typeof spawnWorker>,
    spawnWorker(env = {}, args = []) {
      rig.worker = spawnWorker(rig.sandbox, { ...settings, ...env }, args);
      workers.push(rig.worker);
      return rig.worker;
    },
    async startWorker(env = {}, args = []) {
      const worker = rig.spawnWorker(env, args);
      await worker.ready();
      return worker;
    },
    stage: (name, group = {}) => stageFor(rig, name, group),
  };

  beforeAll(async () => {
    rig.sandbox = await startSandbox({ nodes: 0, ui: false, ...sandboxOptions });
    await rig.startWorker();
    rig.noderoll = await Noderoll.connect({ env: rig.sandbox.env, identity: 'tester', timeoutMs: 30_000 });
    rig.temporal = new Client({ connection: await Connection.connect({ address: rig.sandbox.temporal.address }) });
  }, 600_000);

  afterAll(async () => {
    await Promise.all([rig.noderoll?.close(), rig.temporal?.connection.close(), ...workers.map((each) => each.kill())]);
    await rig.sandbox?.stop();
  });

  return rig;
}
