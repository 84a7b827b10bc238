import { sleep, unlessAborted } from '../activities/time';
import type { World } from '../activities/world';
import { SECOND } from '../model/duration';
import { type Pairing, pairingOf } from '../model/pairing';
import { ConfigError } from './config';
import type { Health } from './metrics/server';
import type { ServiceContext } from './service';

/** A worker has to start during an outage too, to keep hooks alive. So it waits no longer than this for an answer. */
const PATIENCE_MS = 5 * SECOND;

type Context = Pick<ServiceContext, 'world' | 'log' | 'stop'>;

export async function readPairing({ fleet, cluster, settings }: World): Promise<Pairing> {
  const nodes = await cluster.listNodes();
  return pairingOf(await fleet.listGroups({}), nodes, settings);
}

/** `undefined` when Kubernetes or AWS does not answer. */
const look = (world: World, patience: AbortSignal) =>
  unlessAborted(readPairing(world), patience).catch(() => undefined);

/** Holds a starting worker back for as long as its kubeconfig is wrong. A cluster's first Node ends the wait. */
export async function awaitPairing({ world, log, stop }: Context, health: Health): Promise<Pairing | undefined> {
  let pairing = await look(world, AbortSignal.timeout(PATIENCE_MS));
  if (pairing?.is === 'mismatched') log.error({ error: pairing.why }, 'Refusing to act');
  while (pairing?.is === 'mismatched' && !stop.aborted) {
    health.unready = `Refusing to act. ${pairing.why}`;
    await sleep(5 * world.settings.pollIntervalMs, stop).catch(() => undefined);
    pairing = (await look(world, stop)) ?? pairing;
  }
  return pairing;
}

/** For a worker that started without knowing. It throws once the kubeconfig turns out to be wrong. */
export async function guardPairing({ world, stop }: Context, first: Pairing | undefined): Promise<void> {
  const { pollIntervalMs, livenessIntervalMs, registrationWaitMs } = world.settings;
  // Instances that have come since there was nothing to compare get their time to join.
  let tolerateUntil = 0;
  for (let pairing = first; pairing?.is !== 'matched' && !stop.aborted; pairing = await look(world, stop)) {
    if (pairing?.is === 'nothing-to-compare') tolerateUntil = Date.now() + livenessIntervalMs + registrationWaitMs;
    if (pairing?.is === 'mismatched' && Date.now() >= tolerateUntil) throw new ConfigError([pairing.why]);
    await sleep(tolerateUntil === 0 ? pollIntervalMs : livenessIntervalMs, stop).catch(() => undefined);
  }
}
