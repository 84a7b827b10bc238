import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import type { Sandbox, Subprocess } from '../../sandbox';

const PATH = { type: 'string' } as const;

/** Each peer is given by a flag of its own name. */
export const PEER_FLAGS = {
  cyclops: PATH,
  'lifecycle-manager': PATH,
  'aws-node-termination-handler': PATH,
  'cluster-autoscaler': PATH,
};

export type Peer = keyof typeof PEER_FLAGS;

/** Gives a peer's path, or says that it is left out. */
export type PeerPaths = (peer: Peer) => string | undefined;

/** Throws at once for a path that cannot be run, since a benchmark may come to it only after many minutes. */
export function findPeers(given: Partial<Record<Peer, string>>): PeerPaths {
  for (const peer of Object.keys(PEER_FLAGS) as Peer[]) {
    if (given[peer] !== undefined) accessSync(given[peer], constants.X_OK);
  }
  return (peer) => {
    const path = given[peer];
    if (path === undefined) console.error(`${peer} is left out, because --${peer} PATH was not given.`);
    return path && resolve(path);
  };
}

export function runPeer(sandbox: Sandbox, path: string, args: (kubeconfig: string) => string[]): Subprocess {
  const kubeconfig = sandbox.proxy.kubeconfig('peer');
  // A copy that ignores `AWS_ENDPOINT_URL` would call AWS itself. Go sends all but loopback through this proxy, where it fails.
  const proxy = sandbox.aws.endpoint;
  const env = { KUBECONFIG: kubeconfig, AWS_ACCESS_KEY_ID: 'peer', HTTP_PROXY: proxy, HTTPS_PROXY: proxy };
  return sandbox.run(args(kubeconfig), env, path);
}
