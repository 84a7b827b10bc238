import { sleep, unlessAborted } from '../../activities/runtime/time';
import type { Clients } from '../../activities/clients';
import { SECOND } from '../../model/runtime/duration';
import { type ClusterMatch, clusterMatchOf } from '../../model/doctor/cluster-match';
import { ConfigError } from '../config';
import type { Health } from '../metrics/server';
import type { ServiceContext } from '../service';

/**
 * A worker has to start during an outage too, to keep hooks alive. So it waits for an answer no longer than this, or than
 * the settling time if that has been raised above it.
 */
const TIMEOUT_MS = 5 * SECOND;

type Context = Pick<ServiceContext, 'clients' | 'log' | 'stop'>;

export async function readClusterMatch({ fleet, cluster, settings }: Clients): Promise<ClusterMatch> {
  const nodes = await cluster.listNodes();
  return clusterMatchOf(await fleet.listGroups({}), nodes, settings);
}

/** `undefined` when Kubernetes or AWS does not answer. */
const tryRead = (clients: Clients, timeout: AbortSignal) =>
  unlessAborted(readClusterMatch(clients), timeout).catch(() => undefined);

/** Holds a starting worker back for as long as its kubeconfig is wrong. A cluster's first Node ends the wait. */
export async function awaitClusterMatch(
  { clients, log, stop }: Context,
  health: Health,
): Promise<ClusterMatch | undefined> {
  let match = await tryRead(clients, AbortSignal.timeout(Math.max(TIMEOUT_MS, clients.settings.settleMs)));
  if (match?.is === 'mismatched') log.error({ error: match.why }, 'Refusing to act');
  while (match?.is === 'mismatched' && !stop.aborted) {
    health.unready = `Refusing to act. ${match.why}`;
    await sleep(5 * clients.settings.pollIntervalMs, stop).catch(() => undefined);
    match = (await tryRead(clients, stop)) ?? match;
  }
  return match;
}

/** For a worker that started without knowing. It throws once the kubeconfig turns out to be wrong. */
export async function guardClusterMatch({ clients, stop }: Context, first: ClusterMatch | undefined): Promise<void> {
  const { pollIntervalMs, livenessIntervalMs, registrationWaitMs } = clients.settings;
  // Instances that have come since there was nothing to compare get their time to join.
  let tolerateUntil = 0;
  for (let match = first; match?.is !== 'matched' && !stop.aborted; match = await tryRead(clients, stop)) {
    if (match?.is === 'nothing-to-compare') tolerateUntil = Date.now() + livenessIntervalMs + registrationWaitMs;
    if (match?.is === 'mismatched' && Date.now() >= tolerateUntil) throw new ConfigError([match.why]);
    await sleep(tolerateUntil === 0 ? pollIntervalMs : livenessIntervalMs, stop).catch(() => undefined);
  }
}
