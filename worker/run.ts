import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../activities';
import { backoff, sleep } from '../activities/time';
import { createWorld } from '../activities/world';
import type { TemporalSettings } from '../client/temporal';
import { taskQueueOf } from '../model/ids';
import { DEFAULT_SETTINGS, type Settings } from '../model/settings';
import { reasonOf } from '../model/text';
import { ensureAttributes } from './attributes';
import type { Config } from './config';
import { doctorActivities } from './doctor';
import { createSinks } from './events';
import { runIntake } from './intake';
import { observe } from './intake/observe';
import { type Logger, logRetry } from './log';
import { withMetrics } from './metrics';
import type { Health } from './metrics/server';
import { notifierActivities } from './notify';
import { awaitPairing, guardPairing } from './pairing';
import { serveResources } from './resources';
import type { ServiceContext } from './service';
import { keepHeapsSmall, TUNING } from './tuning';

/** Runs a worker until `stop` fires. It starts, and stays up, whether or not Temporal can be reached. */
export async function runWorker(
  config: Config,
  temporal: TemporalSettings,
  log: Logger,
  stop: AbortSignal,
): Promise<void> {
  keepHeapsSmall();
  const world = createWorld({
    settings: settingsOf(config),
    kubeconfig: config.kubeconfig,
    allowedHosts: config.allowedHosts,
    aws: { region: config.region, rate: config.awsRate, onRetry: logRetry(log) },
  });
  // Left to itself, gRPC waits up to two minutes between attempts to reconnect.
  const connection = Connection.lazy({ ...temporal, channelArgs: { 'grpc.max_reconnect_backoff_ms': 3000 } });
  const context = { config, world, log, stop, temporal: new Client({ connection, namespace: temporal.namespace }) };
  const health: Health = { unready: config.observe ? undefined : 'Starting' };
  try {
    await withMetrics(context, health, () =>
      config.observe ? observe(context) : act(context, { connection, temporal, health }),
    );
  } finally {
    world.cluster.close();
    await connection.close();
    // The logger has started it. If no Temporal worker has run, nothing else stops it, and the process would stay.
    await Runtime.instance().shutdown();
  }
}

interface Serving {
  connection: Connection;
  temporal: TemporalSettings;
  health: Health;
}

/** Runs all that changes anything. If the kubeconfig turns out to be wrong, it winds that down and throws. */
async function act(outer: ServiceContext, serving: Serving): Promise<void> {
  const pairing = await awaitPairing(outer, serving.health);
  if (outer.stop.aborted) return;
  const refusal = new AbortController();
  const context = { ...outer, stop: AbortSignal.any([outer.stop, refusal.signal]) };
  const guard = guardPairing(context, pairing).catch((error: unknown) => refusal.abort(error));
  await Promise.all([guard, serve(context, serving), runIntake(context), serveResources(context)]);
  refusal.signal.throwIfAborted();
}

/** Only what workflows need: the settings are recorded in every history. */
function settingsOf(config: Config): Settings {
  const chosen = Object.entries(config).filter(([name]) => name in DEFAULT_SETTINGS);
  return { ...DEFAULT_SETTINGS, ...Object.fromEntries(chosen), cluster: config.cluster };
}

async function serve(context: ServiceContext, { connection: client, temporal, health }: Serving) {
  const { world, log, stop } = context;
  health.unready = 'Temporal has not been reached yet';
  const connection = await untilConnected(log, stop, async () => {
    const native = await NativeConnection.connect(temporal);
    world.settings.searchAttributes = await ensureAttributes(client, temporal.namespace, log).catch(
      async (error: unknown) => {
        await native.close();
        throw error;
      },
    );
    return native;
  });
  if (!connection) return;

  const taskQueue = taskQueueOf(world.settings.cluster);
  const worker = await Worker.create({
    connection,
    namespace: temporal.namespace,
    taskQueue,
    workflowBundle: { codePath: join(__dirname, '..', 'workflow-bundle.js') },
    activities: { ...createActivities(world), ...notifierActivities(context), ...doctorActivities(context) },
    sinks: createSinks(context),
    ...TUNING,
  });
  health.unready = undefined;
  log.info({ cluster: world.settings.cluster, taskQueue, temporal: temporal.address }, 'Worker ready');
  await worker.runUntil(
    new Promise((resolve) => (stop.aborted ? resolve(undefined) : stop.addEventListener('abort', resolve))),
  );
  await connection.close();
}

async function untilConnected<T>(log: Logger, stop: AbortSignal, connect: () => Promise<T>): Promise<T | undefined> {
  for (let failures = 1; !stop.aborted; failures++) {
    try {
      return await connect();
    } catch (error) {
      log.error({ error: reasonOf(error) }, 'Temporal cannot be reached; trying again');
      await sleep(backoff(failures, 500, 5000), stop).catch(() => undefined);
    }
  }
  return undefined;
}
