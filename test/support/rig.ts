import { Client, Connection } from '@temporalio/client';
import { Noderoll } from '../../client';
import { CLIENT_INTERCEPTORS, LARGE_REPLIES } from '../../client/temporal';
import { type Sandbox, startSandbox } from '../../sandbox';
import { recordHistories } from './histories';
import { allowGroup, CHART, grantRbac, RELEASED_CHART, shippedPolicy } from './permissions';
import { stageFor } from './stage';
import { CLI, spawnWorker } from './workers';

/**
 * One sandbox and one worker for a test file. `settings` are the workers' `NODEROLL_*` variables.
 * Every worker runs as the chart's service account and under the shipped IAM policy: today's, or with
 * `permissions: 'released'` among the options, those of the release. `PERMISSIONS=released` makes that the default.
 * `SANDBOX_AWS=slow` runs it on that profile of the simulator.
 * Tests run side by side in it, each on a stage of its own.
 */
export function useRig(settings = {}, { permissions = process.env.PERMISSIONS, cli = CLI, ...sandboxOptions } = {}) {
  const chart = permissions === 'released' ? RELEASED_CHART : CHART;
  const workers = [];
  const rig = {
    sandbox: undefined as Sandbox,
    noderoll: undefined as Noderoll,
    temporal: undefined as Client,
    /** The workers' token and policy. */
    identity: { token: '', policy: shippedPolicy('worker', { cluster: 'sandbox', queue: '*' }, chart) },
    /** The program that workers are started from. */
    cli,
    /** The latest one started. */
    worker: undefined as ReturnType<typeof spawnWorker>,
    spawnWorker(env = {}, args = []) {
      rig.worker = spawnWorker(rig.sandbox, { ...settings, ...env }, args, rig.identity, rig.cli);
      workers.push(rig.worker);
      return rig.worker;
    },
    async startWorker(env = {}, args = []) {
      const worker = rig.spawnWorker(env, args);
      await worker.ready();
      return worker;
    },
    /** Applies the chart's roles, with these values. */
    grant: (values = {}) =>
      grantRbac(rig.sandbox, { settings: { serveCyclops: settings.NODEROLL_SERVE_CYCLOPS }, ...values }, chart),
    stage(name, group = {}) {
      // Foreign groups too: that the worker leaves them alone must be its own doing, not the policy's.
      if (group.ours === false) allowGroup(rig.identity.policy, name);
      return stageFor(rig, name, group);
    },
  };

  beforeAll(async () => {
    rig.sandbox = await startSandbox({ nodes: 0, ui: false, aws: process.env.SANDBOX_AWS, ...sandboxOptions });
    rig.identity.token = await rig.grant();
    await rig.startWorker();
    rig.noderoll = await Noderoll.connect({ env: rig.sandbox.env, identity: 'tester', timeoutMs: 30_000 });
    const { address } = rig.sandbox.temporal;
    const connection = await Connection.connect({ address, channelArgs: LARGE_REPLIES });
    rig.temporal = new Client({ connection, interceptors: CLIENT_INTERCEPTORS });
  }, 600_000);

  afterAll(async () => {
    await recordHistories(rig.temporal);
    await Promise.all([rig.noderoll?.close(), rig.temporal?.connection.close(), ...workers.map((each) => each.kill())]);
    await rig.sandbox?.stop();
  });

  return rig;
}
