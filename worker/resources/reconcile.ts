import { isDeepStrictEqual } from 'node:util';
import { MINUTE } from '../../model/runtime/duration';
import { cycleId } from '../../model/runtime/ids';
import { InputError } from '../../model/input';
import { hasEnded, type NodeStatus } from '../../model/status/status';
import type { Config } from '../config';
import type { Collection } from './collection';
import { type Cycles, orderFor } from './cycles';
import {
  admit,
  claim,
  claimedId,
  FINALIZER,
  hasExpired,
  isDeleted,
  isFinished,
  isHeld,
  PAUSED,
  type Request,
  uniqueName,
  wantsPause,
} from './request';
import type { RequestStatus } from './shapes';
import { type Known, onlyCountsDown, requestStatusOf } from './status';

export interface Pass {
  config: Config;
  requests: Collection<RequestStatus>;
  cycles: Cycles;
  /** The requests that Cyclops has in progress. */
  withCyclops: Request[];
  /** When this worker first saw the request as it is now. */
  unchangedSince: number;
  showNodes(nodes: NodeStatus[]): Promise<void>;
}

/**
 * Brings a request and its cycle one step closer. It keeps nothing in memory, and any number of workers may run it at
 * once: the cycle's id is written on the request, with the finalizer, before any of them starts the cycle.
 */
export async function reconcile(pass: Pass, seen: Request): Promise<void> {
  const { requests, config } = pass;
  let request = seen;
  const id = claimedId(request, config.cluster);
  if (hasExpired(request, config.deleteRequestsAfterMs) && !isHeld(request) && !isDeleted(request)) {
    return requests.delete(request);
  }
  if (isFinished(request) || (isDeleted(request) && id === undefined)) return finalize(pass, request);

  let known: Known | undefined;
  try {
    if (id === undefined) admit(request, config.requestNamespaces, pass.withCyclops);
    const chosen = id ?? (await chooseId(pass, request));
    if (id === undefined || (!isHeld(request) && !isDeleted(request))) {
      request = await requests.setMetadata(request, claim(request, chosen));
    }
    known = await advance(pass, request, chosen);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    known = { phase: 'Failed', message: error.message };
  }
  if (!known) return;

  await pass.showNodes(known.nodes ?? []);
  const status = requestStatusOf(request, known, new Date());
  const canWait = onlyCountsDown(request.status, status) && Date.now() < pass.unchangedSince + MINUTE;
  if (!canWait && !isDeepStrictEqual(request.status, status)) request = await requests.setStatus(request, status);
  if (isFinished(request)) await finalize(pass, request);
}

async function chooseId({ cycles, config: { cluster } }: Pass, request: Request): Promise<string> {
  const plain = cycleId(cluster, request.metadata.name);
  const unique = cycleId(cluster, uniqueName(request));
  if ((await cycles.find(unique, request)).starter === 'this request') return unique;
  const { starter } = await cycles.find(plain, request);
  return starter === 'nobody' || starter === 'this request' ? plain : unique;
}

/** Starts or steers the cycle, and tells how it stands. `undefined` when that has to wait for the next pass. */
async function advance(pass: Pass, request: Request, id: string): Promise<Known | undefined> {
  const { requests, cycles, config } = pass;
  const found = await cycles.find(id, request);
  if (found.starter === 'this request') {
    const status = await found.status();
    const order = hasEnded(status.phase) ? undefined : orderFor(request, status);
    if (order && (await requests.isCurrent(request))) await cycles.signal(id, request, order);
    return status;
  }

  const { starter } = found;
  const hasBegun = !['', 'Pending'].includes(request.status?.phase ?? '');
  if (hasBegun || starter === 'somebody else') {
    const why = starter === 'nobody' ? `Temporal no longer has ${id}` : `Another cycle has taken the id ${id}`;
    return { phase: 'Failed', message: `${why}, so the outcome is unknown. Check the nodes, and create a new request` };
  }
  if (starter === 'another request') {
    // Two requests of one name chose at the same moment, and this one lost.
    await requests.setMetadata(request, claim(request, cycleId(config.cluster, uniqueName(request))));
  } else if (wantsPause(request) && !isDeleted(request)) {
    return { phase: 'Pending', paused: true, message: `Paused before it began. Remove the annotation ${PAUSED}` };
  } else if (await requests.isCurrent(request)) {
    await cycles.start(id, request);
  }
  return undefined;
}

async function finalize(pass: Pass, request: Request): Promise<void> {
  await pass.showNodes([]);
  if (!isHeld(request)) return;
  const finalizers = request.metadata.finalizers?.filter((name) => name !== FINALIZER);
  await pass.requests.setMetadata(request, { finalizers });
}
