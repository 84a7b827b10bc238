import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { formatDuration } from '../../model/runtime/duration';
import { hostFault } from '../../model/checks/hosts';
import { describeFailure, readBody, send } from '../clients/http/exchange';
import type { TlsMaterial } from '../clients/http/tls';

const NO_OTHER_HOSTS = { names: [], suffixes: [], ranges: [] };

export interface Peer {
  /** With the member's own address as its host. */
  origin: string;
  tls: TlsMaterial;
  /** Its certificate must bear one of these. */
  serverNames: [string, ...string[]];
  timeoutMs: number;
}

/** Says in words fit for a history why a member did not answer. */
export class NoAnswer extends Error {
  constructor(
    message: string,
    readonly timedOut = false,
  ) {
    super(message);
  }
}

/** One request to a member or its sidecar. @throws NoAnswer */
export async function ask(peer: Peer, method: 'GET' | 'POST', path: string, signal: AbortSignal) {
  const { serverNames, timeoutMs } = peer;
  const url = new URL(path, peer.origin);
  // Addresses come from the cluster's objects, so they are held to the same rules as those of checks.
  const fault = hostFault(url.hostname, url.hostname, NO_OTHER_HOSTS);
  if (fault) throw new NoAnswer(fault);
  const tls = {
    ...peer.tls,
    checkServerIdentity: (_host: string, certificate: PeerCertificate) => {
      const mismatches = serverNames.map((name) => checkServerIdentity(name, certificate));
      return mismatches.includes(undefined) ? undefined : mismatches[0];
    },
  };
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const response = await send({ method, url, tls, allowed: NO_OTHER_HOSTS }, AbortSignal.any([signal, timeout]));
    return { status: response.statusCode ?? 0, body: (await readBody(response)) ?? '' };
  } catch (error) {
    signal.throwIfAborted();
    if (timeout.aborted) throw new NoAnswer(`no answer within ${formatDuration(timeoutMs)}`, true);
    throw new NoAnswer(describeFailure(error));
  }
}
