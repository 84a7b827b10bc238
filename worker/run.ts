import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../activities';
import { backoff, sleep, unlessAborted } from '../activities/runtime/time';
import { createClients } from '../activities/clients';
import { CLIENT_INTERCEPTORS, LARGE_REPLIES, type TemporalSettings } from '../client/temporal';
import { taskQueueOf } from '../model/runtime/ids';
import { DEFAULT_SETTINGS, type Settings } from '../model/settings';
import { reasonOf } from '../model/runtime/text';
import { settleAttributes } from './search-attributes';
import type { Config } from './config';
import { doctorActivities } from './doctor';
import { createSinks } from './events';
import { runIntake } from './intake';
import { observe } from './intake/observe';
import { type Logger, logRetry } from './log';
import { withMetrics } from './metrics';
import type { Health } from './metrics/server';
import { notifierActivities } from './notify';
import { awaitClusterMatch, guardClusterMatch } from './doctor/cluster-match';
import { serveResources } from './resources';
import { serveRollouts } from './rollout';
import type { ServiceContext } from './service';
import { keepHeapsSmall, TUNING } from './tuning';

/** The longest that a worker puts off its first task for the sake of its informers. */
const WARM_UP_MS = 20_000;

/** Runs a worker until `stop` fires. It starts, and stays up, whether or not Temporal can be reached. */
export async function runWorker(
  config: Config,
  temporal: TemporalSettings,
  log: Logger,
  stop: AbortSignal,
): Promise<void> {
  keepHeapsSmall();
  const clients = createClients({
    settings: settingsOf(config),
    kubeconfig: config.kubeconfig,
    allowedHosts: config.allowedHosts,
    checkTimeoutMs: config.healthCheckTimeoutMs,
    sources: config.sources,
    aws: { region: config.region, rate: config.awsRate, onRetry: logRetry(log) },
  });
  // Left to itself, gRPC waits up to two minutes between attempts to reconnect.
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 3000, ...LARGE_REPLIES };
  const connection = Connection.lazy({ ...temporal, channelArgs });
  const client = new Client({ connection, namespace: temporal.namespace, interceptors: CLIENT_INTERCEPTORS });
  const context = { config, clients, log, stop, temporal: client };
  const health: Health = { unready: config.observe ? undefined : 'Starting' };
  try {
    await withMetrics(context, health, () =>
      config.observe ? observe(context) : act(context, { connection, temporal, health }),
    );
  } finally {
    clients.cluster.close();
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
  const match = await awaitClusterMatch(outer, serving.health);
  if (outer.stop.aborted) return;
  const refusal = new AbortController();
  const context = { ...outer, stop: AbortSignal.any([outer.stop, refusal.signal]) };
  const guard = guardClusterMatch(context, match).catch((error: unknown) => refusal.abort(error));
  await Promise.all([guard, serve(context, serving), runIntake(context), serveResources(context)]);
  refusal.signal.throwIfAborted();
}

/** Only what workflows need: the settings are recorded in every history. */
function settingsOf(config: Config): Settings {
  const chosen = Object.entries(config).filter(([name]) => name in DEFAULT_SETTINGS);
  return { ...DEFAULT_SETTINGS, ...Object.fromEntries(chosen), cluster: config.cluster };
}

async function serve(context: ServiceContext, { connection: client, temporal, health }: Serving) {
  const { clients, log, stop } = context;
  const warm = unlessAborted(clients.cluster.warmUp(), AbortSignal.any([stop, AbortSignal.timeout(WARM_UP_MS)])).catch(
    () => undefined,
  );
  health.unready = 'Temporal has not been reached yet';
  const connection = await untilConnected(log, stop, async () => {
    // It fails if the namespace does not exist yet.
    await client.workflowService.describeNamespace({ namespace: temporal.namespace });
    return NativeConnection.connect(temporal);
  });
  if (!connection) return;
  await settleAttributes(context, client, temporal.namespace);

  const taskQueue = taskQueueOf(clients.settings.cluster);
  const worker = await Worker.create({
    connection,
    namespace: temporal.namespace,
    taskQueue,
    workflowBundle: { codePath: join(__dirname, '..', 'workflow-bundle.js') },
    activities: { ...createActivities(clients), ...notifierActivities(context), ...doctorActivities(context) },
    sinks: createSinks(context),
    interceptors: { client: CLIENT_INTERCEPTORS },
    ...TUNING,
  });
  // Until then a drain would wait here, while another worker could begin it at once.
  health.unready = "The cluster's pods are being listed";
  await warm;
  health.unready = undefined;
  log.info({ cluster: clients.settings.cluster, taskQueue, temporal: temporal.address }, 'Worker ready');
  // It starts second, so that the cluster's own work waits no longer because of it. Either's failure stops both.
  const failure = new AbortController();
  const ending = AbortSignal.any([stop, failure.signal]);
  const both = [
    worker.runUntil(
      new Promise((resolve) => (ending.aborted ? resolve(undefined) : ending.addEventListener('abort', resolve))),
    ),
    serveRollouts({ ...context, stop: ending }, connection, temporal.namespace),
  ];
  await Promise.all(both.map((each) => each.catch((error: unknown) => failure.abort(error))));
  failure.signal.throwIfAborted();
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
