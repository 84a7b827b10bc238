import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from '../activities';
import { backoff, sleep } from '../activities/time';
import { createWorld, type World } from '../activities/world';
import type { TemporalSettings } from '../client/temporal';
import { taskQueueOf } from '../model/ids';
import { DEFAULT_SETTINGS, type Settings } from '../model/settings';
import { reasonOf } from '../model/text';
import { ensureAttributes } from './attributes';
import type { Config } from './config';
import { createSinks } from './events';
import { runIntake } from './intake';
import type { Logger } from './log';
import { serveResources } from './resources';

/** Runs a worker until `stop` fires. It starts, and stays up, whether or not Temporal can be reached. */
export async function runWorker(
  config: Config,
  temporal: TemporalSettings,
  log: Logger,
  stop: AbortSignal,
): Promise<void> {
  const world = createWorld({
    settings: settingsOf(config),
    kubeconfig: config.kubeconfig,
    allowedHosts: config.allowedHosts,
    aws: { region: config.region, rate: config.awsRate, onRetry: (retry) => log.warn(retry, 'Retrying an AWS call') },
  });
  const connection = Connection.lazy(temporal);
  try {
    const context = { config, world, log, stop, temporal: new Client({ connection, namespace: temporal.namespace }) };
    await Promise.all([serve(world, connection, temporal, log, stop), runIntake(context), serveResources(context)]);
  } finally {
    world.cluster.close();
    await connection.close();
  }
}

/** Only what workflows need: the settings are recorded in every history. */
function settingsOf(config: Config): Settings {
  const chosen = Object.entries(config).filter(([name]) => name in DEFAULT_SETTINGS);
  return { ...DEFAULT_SETTINGS, ...Object.fromEntries(chosen), cluster: config.cluster };
}

async function serve(world: World, client: Connection, temporal: TemporalSettings, log: Logger, stop: AbortSignal) {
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
    activities: createActivities(world),
    sinks: createSinks(world.cluster, log),
    // Activities mostly wait, so they are cheap. With a slot for each, no kind of work can starve another.
    maxConcurrentActivityTaskExecutions: 10_000,
    maxCachedWorkflows: 600,
    // An activity hears of a pause only through its heartbeat.
    maxHeartbeatThrottleInterval: '800ms',
    stickyQueueScheduleToStartTimeout: '3s',
    shutdownForceTime: '15s',
  });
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
