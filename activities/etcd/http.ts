import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { formatDuration } from '../../model/duration';
import { hostFault } from '../../model/hosts';
import { describeFailure, readBody, send } from '../checks/exchange';
import type { TlsMaterial } from '../checks/tls';

const NO_OTHER_HOSTS = { names: [], suffixes: [], ranges: [] };

export interface Peer {
  /** With the member's own address as its host. */
  origin: string;
  tls: TlsMaterial;
  /** The name that its certificate must bear. Default: its address. */
  serverName?: string;
  timeoutMs: number;
}

/** Says in words fit for a history why a member did not answer. */
export class NoAnswer extends Error {}

/** One request to a member or its sidecar. @throws NoAnswer */
export async function ask(peer: Peer, method: 'GET' | 'POST', path: string, signal: AbortSignal) {
  const { serverName, timeoutMs } = peer;
  const url = new URL(path, peer.origin);
  // Addresses come from the cluster's objects, so they are held to the same rules as those of checks.
  const fault = hostFault(url.hostname, url.hostname, NO_OTHER_HOSTS);
  if (fault) throw new NoAnswer(fault);
  const tls = {
    ...peer.tls,
    checkServerIdentity: (host: string, certificate: PeerCertificate) =>
      checkServerIdentity(serverName ?? host, certificate),
  };
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const response = await send({ method, url, tls, allowed: NO_OTHER_HOSTS }, AbortSignal.any([signal, timeout]));
    return { status: response.statusCode ?? 0, body: (await readBody(response)) ?? '' };
  } catch (error) {
    signal.throwIfAborted();
    throw new NoAnswer(timeout.aborted ? `no answer within ${formatDuration(timeoutMs)}` : describeFailure(error));
  }
}
