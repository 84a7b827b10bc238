import https from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { Refusal } from '../refusal';
import { unlessAborted } from '../time';

const REUSE_MS = 10_000;
const PLUGIN_TIMEOUT_MS = 30_000;

export interface Access {
  server: string;
  options: https.RequestOptions;
}

/**
 * Turns a kubeconfig into request options. Left to itself the Kubernetes client opens a connection for each request,
 * and runs a credential plugin once for each request that finds its token expired.
 */
export class Credentials {
  private config?: KubeConfig;
  private access?: Promise<Access>;
  private expiresAt = 0;
  private pool?: { identity: string; agent: https.Agent };

  constructor(private readonly kubeconfig?: string) {}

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
    this.config = undefined;
    this.expiresAt = 0;
  }

  close(): void {
    this.pool?.agent.destroy();
  }

  private async refresh(): Promise<Access> {
    const config = (this.config ??= this.load());
    const cluster = config.getCurrentCluster();
    // The client falls back on plain HTTP to localhost when it finds no configuration at all.
    if (!cluster?.server.startsWith('https:')) {
      throw new Refusal('No Kubernetes cluster is configured. Set KUBECONFIG, or run the worker in a pod.');
    }
    const options: https.RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    if (!cluster.proxyUrl) options.agent = this.agentFor(options);
    return { server: cluster.server.replace(/\/$/, ''), options };
  }

  private load(): KubeConfig {
    const config = new KubeConfig();
    if (this.kubeconfig) config.loadFromFile(this.kubeconfig);
    else config.loadFromDefault();
    return config;
  }

  private agentFor({ ca, cert }: https.RequestOptions): https.Agent {
    const identity = JSON.stringify([ca, cert]);
    if (this.pool?.identity !== identity) {
      this.pool = { identity, agent: new https.Agent({ keepAlive: true, maxSockets: 64, timeout: 60_000 }) };
    }
    return this.pool.agent;
  }
}
