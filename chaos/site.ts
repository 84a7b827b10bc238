import type { Bench } from '../bench/harness';
import type { CycleOptions, Status } from '../client';
import type { Audit, SandboxNode } from '../sandbox';
import { type Call, isMutating } from './calls';

export const PATIENCE = { timeoutMs: 240_000, intervalMs: 100 };

/** The workers' settings. Only the waits for AWS are cut; heartbeats and retries are as they ship. */
export const SETTINGS = {
  NODEROLL_POLL_INTERVAL: '300ms',
  NODEROLL_SETTLE: '1500ms',
  NODEROLL_AWS_RATE: '200',
  NODEROLL_LIVENESS_INTERVAL: '5s',
  NODEROLL_SWEEP_INTERVAL: '3s',
  NODEROLL_QUEUE_VISIBILITY: '5s',
};

export interface SiteSpec {
  nodes: number;
  max?: number;
  zones?: string[];
  replicas: number;
  hook: boolean;
  balancer: boolean;
}

/** A group with its workload, which nothing else in the sandbox touches. */
export class Site {
  readonly timeline: string[] = [];
  /** The workers' mutating calls that concern it. */
  readonly changes: Call[] = [];
  private readonly begunAt = Date.now();

  private constructor(
    readonly bench: Bench,
    readonly name: string,
    readonly nodes: SandboxNode[],
  ) {
    const note = (call: Call) => {
      if (isMutating(call) && this.isConcernedBy(call)) this.changes.push(call);
    };
    bench.sandbox.aws.faults.observe(note);
    bench.sandbox.proxy.faults.observe(note);
  }

  static async build(bench: Bench, name: string, { replicas, hook, balancer, ...group }: SiteSpec): Promise<Site> {
    const { sandbox } = bench;
    const [nodes] = await Promise.all([sandbox.addGroup({ name, ...group }), sandbox.addNamespace(name)]);
    await sandbox.addDeployment({ namespace: name, group: name, name: 'web', replicas, on: nodes[0]?.name });
    await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
    if (hook) await sandbox.addHook(name, { queueUrl: sandbox.env.NODEROLL_QUEUE_URL, heartbeatSeconds: 60 });
    if (balancer) await sandbox.addTargetGroup({ name, nodes });
    return new Site(bench, name, nodes);
  }

  log(line: string): void {
    this.timeline.push(`${((Date.now() - this.begunAt) / 1000).toFixed(1).padStart(6)}s  ${line}`);
  }

  audit(): Promise<Audit> {
    return this.bench.sandbox.audit({ groups: [this.name], namespaces: [this.name] });
  }

  /** Straight through Temporal, which takes work also while no worker is there. */
  async startCycle(cycleSettings: Pick<CycleOptions, 'strategy' | 'concurrency' | 'maxSurge' | 'scaleUpTimeout'>) {
    const { name } = this;
    const manifest = {
      apiVersion: 'noderoll.dev/v1',
      kind: 'CycleNodeRequest',
      metadata: { name },
      spec: { nodeGroupName: name, cycleSettings },
    };
    const options = { workflowId: this.cycleId, taskQueue: 'noderoll/sandbox', args: [manifest] };
    await this.insist(() =>
      this.bench.temporal.workflow.start('cycleNodes', { ...options, workflowIdConflictPolicy: 'USE_EXISTING' }),
    );
  }

  get cycleId(): string {
    return `cycle/sandbox/${this.name}`;
  }

  async signal(name: string): Promise<void> {
    await this.insist(async () => {
      if (await this.isRunning(this.cycleId)) await this.bench.temporal.workflow.getHandle(this.cycleId).signal(name);
    });
  }

  /** Waits until no workflow is left for the group or any of its instances, and Auto Scaling has nothing left to do. */
  async untilQuiet(): Promise<void> {
    const { aws, until } = this.bench.sandbox;
    const quiet = async () => {
      const { instances, desired, willRebalance } = aws.group(this.name);
      if (willRebalance || instances.length !== desired) return false;
      if (instances.some(({ lifecycleState }) => lifecycleState !== 'InService')) return false;
      for (const id of [this.cycleId, ...this.instanceIds().map((each) => `node/sandbox/${each}`)]) {
        if (await this.isRunning(id)) return false;
      }
      return true;
    };
    await until(`${this.name} is quiet`, quiet, { ...PATIENCE, intervalMs: 500 });
  }

  /** How the cycle has ended. Throws if it claims more than it has done. */
  async outcome(): Promise<Status> {
    const status = await this.bench.noderoll.status(this.cycleId);
    const { aws } = this.bench.sandbox;
    const left = this.nodes.find(({ instanceId }) => aws.instance(instanceId).state === 'running');
    if (status.phase === 'Successful' && left) throw new Error(`It ended Successful, and ${left.name} is still there`);
    return status;
  }

  private isConcernedBy(call: Call): boolean {
    const { aws, cluster, env } = this.bench.sandbox;
    if ('action' in call) {
      const params = JSON.stringify(call.params);
      const messages = call.action === 'DeleteMessageBatch' ? aws.messages(env.NODEROLL_QUEUE_URL) : [];
      const deleted = messages.filter(({ handle }) => handle !== undefined && params.includes(handle));
      const text = params + deleted.map(({ body }) => body).join();
      return params.includes(`"${this.name}"`) || this.instanceIds().some((id) => text.includes(id));
    }
    if (call.path.endsWith('/events')) {
      const text = JSON.stringify(call.body);
      return this.instanceIds().some((id) => text.includes(`"${aws.instance(id).privateDnsName}"`));
    }
    const node = cluster.nodes.get(call.path.replace('/api/v1/nodes/', ''));
    return call.path.includes(`/namespaces/${this.name}/`) || node?.metadata.labels?.role === this.name;
  }

  private instanceIds(): string[] {
    const role = new RegExp(`role=${this.name}(?![\\w-])`);
    return this.bench.sandbox.aws.instances().flatMap(({ id, userData }) => (role.test(userData) ? id : []));
  }

  private async isRunning(id: string): Promise<boolean> {
    try {
      return (await this.bench.temporal.workflow.getHandle(id).describe()).status.name === 'RUNNING';
    } catch (error) {
      if (error instanceof Error && error.name === 'WorkflowNotFoundError') return false;
      throw error;
    }
  }

  /** Temporal may be restarting. */
  private async insist(call: () => Promise<unknown>): Promise<void> {
    await this.bench.sandbox.until('Temporal takes the call', () => call().then(() => true), PATIENCE);
  }
}
