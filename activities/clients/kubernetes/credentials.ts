import { readFile } from 'node:fs/promises';
import https from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { Refusal } from '../../runtime/refusal';
import { unlessAborted } from '../../runtime/time';
import { type CurrentContext, type Environment, readCurrentContext } from './kubeconfig';
import { proxyFor } from './proxy';

const REUSE_MS = 10_000;
const PLUGIN_TIMEOUT_MS = 30_000;

export interface Access {
  server: string;
  options: https.RequestOptions;
}

/** The client's own view of a context, which caches a plugin's token, and the parts that the client ignores. */
type Loaded = { config: KubeConfig } & Partial<CurrentContext>;

/**
 * Turns a kubeconfig into request options. Left to itself the Kubernetes client opens a connection for each request,
 * and runs a credential plugin once for each request that finds its token expired.
 */
export class Credentials {
  private loaded?: Loaded;
  private access?: Promise<Access>;
  private expiresAt = 0;
  private pool?: { identity: string; agent: https.Agent };

  constructor(
    private readonly kubeconfig?: string,
    private readonly env: Environment = process.env,
    private readonly context?: string,
  ) {}

  get(): Promise<Access> {
    if (!this.access || Date.now() > this.expiresAt) {
      this.expiresAt = Infinity;
      this.access = unlessAborted(this.refresh(), AbortSignal.timeout(PLUGIN_TIMEOUT_MS));
      this.access.then(
        () => (this.expiresAt = Date.now() + REUSE_MS),
        () => (this.expiresAt = 0),
      );
    }
    return this.access;
  }

  /** After a 401. Only a new KubeConfig forgets a plugin's cached token. */
  async reject(used: Access): Promise<void> {
    if ((await this.access) !== used || this.expiresAt === Infinity) return;
    this.loaded = undefined;
    this.expiresAt = 0;
  }

  close(): void {
    this.pool?.agent.destroy();
  }

  private async refresh(): Promise<Access> {
    const { config, cluster, user = {} } = (this.loaded ??= this.load());
    const { server = '', proxyUrl } = config.getCurrentCluster() ?? {};
    const options: https.RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    Object.assign((options.headers ??= {}), {
      // Read each time, because such a token is rotated.
      ...(user.tokenFile && { Authorization: `Bearer ${(await readFile(user.tokenFile, 'utf8')).trim()}` }),
      ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
      ...(user['as-groups'] && { 'Impersonate-Group': user['as-groups'] }),
      ...(!cluster?.['disable-compression'] && { 'Accept-Encoding': 'gzip' }),
    });
    if (!proxyUrl) options.agent = this.agentFor(options);
    return { server: server.replace(/\/$/, ''), options };
  }

  private load(): Loaded {
    const config = new KubeConfig();
    const context = readCurrentContext(this.kubeconfig, this.env, this.context);
    if (context) config.loadFromString(JSON.stringify(forClient(context, this.env)));
    else if (this.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
    else throw new Refusal('No Kubernetes cluster is configured. Set KUBECONFIG, or run the worker in a pod.');
    return { config, ...context };
  }

  private agentFor({ ca, cert }: https.RequestOptions): https.Agent {
    const identity = JSON.stringify([ca, cert]);
    if (this.pool?.identity !== identity) {
      this.pool = { identity, agent: new https.Agent({ keepAlive: true, maxSockets: 64, timeout: 60_000 }) };
    }
    return this.pool.agent;
  }
}

/** A kubeconfig of one context, with what kubectl would take from the environment, or tell a plugin, written in. */
function forClient({ cluster, user: { exec, ...user } }: CurrentContext, env: Environment) {
  const spec = { interactive: false, ...(exec?.provideClusterInfo && { cluster }) };
  const value = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec?.apiVersion, spec });
  // kubectl runs no plugin for a user who has a token.
  const plugin = exec &&
    !user.token &&
    !user.tokenFile && { exec: { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] } };
  const name = 'current';
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { ...cluster, 'proxy-url': cluster['proxy-url'] || proxyFor(cluster.server, env) } }],
    users: [{ name, user: { ...user, ...plugin } }],
  };
}
