import type { Bench } from '../bench/harness';
import type { Status } from '../client';
import type { Audit, SandboxNode, TargetGroupSpec } from '../sandbox';
import { isAbout, isMutating, isReadMarker } from './calls';
import { taskFailuresOf } from './task-failures';

export const LONG_WAIT = { timeoutMs: 300_000, intervalMs: 100 };

/** The workers' settings. The waits for AWS and the idle heartbeat are cut; other heartbeats and retries are as they ship. */
export const SETTINGS = {
  NODEROLL_POLL_INTERVAL: '300ms',
  NODEROLL_SETTLE: '1500ms',
  NODEROLL_AWS_RATE: '200',
  NODEROLL_LIVENESS_INTERVAL: '5s',
  NODEROLL_IDLE_HEARTBEAT: '4s',
  NODEROLL_SWEEP_INTERVAL: '3s',
  NODEROLL_QUEUE_VISIBILITY: '5s',
};

/** Who takes a node out of the group's target group, and whether that is a network or an application load balancer's. */
export const BALANCERS = {
  'nlb by controller': (name) => ({ name, controllerFor: name, protocol: 'TCP' }),
  'alb by controller': (name) => ({ name, controllerFor: name, protocol: 'HTTP' }),
  'nlb by noderoll': (name) => ({ name, controllerFor: name, obeysExclusion: false, protocol: 'TCP' }),
  'nlb by its group': (name) => ({ name, attachTo: name, protocol: 'TCP' }),
} satisfies Record<string, (group: string) => TargetGroupSpec>;

export interface TestGroupSpec {
  nodes: number;
  min?: number;
  max?: number;
  zones?: string[];
  replicas: number;
  hook: boolean;
  balancer: keyof typeof BALANCERS | undefined;
  /** A second group, whose nodes take the same pods. The group's cycle is then a migration to it. */
  destination?: { nodes: number; max: number };
}

/** A group with its workload, which nothing else in the sandbox touches. */
export class TestGroup {
  private readonly entries: [time: number, line: string][] = [];
  private readonly begunAt = Date.now();

  private constructor(
    readonly bench: Bench,
    readonly name: string,
    readonly nodes: SandboxNode[],
    private readonly migrates: boolean,
  ) {}

  static async create(bench: Bench, name: string, spec: TestGroupSpec): Promise<TestGroup> {
    const { sandbox } = bench;
    const { replicas, hook, balancer, destination, ...group } = spec;
    const [nodes] = await Promise.all([sandbox.addGroup({ name, ...group }), sandbox.addNamespace(name)]);
    await sandbox.addDeployment({ namespace: name, group: name, name: 'web', replicas, on: nodes[0]?.name });
    await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
    const made = new TestGroup(bench, name, nodes, destination !== undefined);
    if (destination)
      await sandbox.addGroup({ name: made.destination, zones: group.zones, labels: { role: name }, ...destination });
    for (const each of hook ? made.groupNames : [])
      await sandbox.addHook(each, { queueUrl: sandbox.env.NODEROLL_QUEUE_URL, heartbeatSeconds: 60 });
    if (balancer) await sandbox.addTargetGroup(BALANCERS[balancer](name));
    return made;
  }

  get destination(): string {
    return `${this.name}-to`;
  }

  get groupNames(): string[] {
    return this.migrates ? [this.name, this.destination] : [this.name];
  }

  get cycleId(): string {
    return `cycle/sandbox/${this.name}`;
  }

  get rollbackId(): string {
    return `${this.cycleId}:rollback`;
  }

  log(line: string): void {
    this.entries.push([Date.now(), line]);
  }

  /** What was logged, what the workers asked AWS to change, what the group did, and failed tasks, in order of time. */
  async timeline(): Promise<string[]> {
    const { aws } = this.bench.sandbox;
    const names = [...this.groupNames, ...this.instanceIds()];
    const calls = aws.calls
      .filter((call) => isMutating(call) && !isReadMarker(call) && isAbout(call, names))
      .filter(({ action }) => action !== 'RecordLifecycleActionHeartbeat')
      .map(({ time, action, params, error }) => ({
        time: Date.parse(time),
        line: `  ${action} ${error ?? 'ok'} ${JSON.stringify(params, leaveOutRoutine)}`,
      }));
    const pages = await Promise.all(
      this.groupNames.map((AutoScalingGroupName) =>
        aws.call('autoscaling', 'DescribeScalingActivities', { AutoScalingGroupName }),
      ),
    );
    const activities = pages
      .flatMap(({ Activities = [] }) => Activities)
      .map(({ StartTime, Description = '', Details = '', Cause = '' }) => ({
        time: Number(StartTime),
        line: `  AWS: ${Description} ${/us-east-1./.exec(Details)?.[0] ?? ''}: ${Cause.replace(/At \S+ /g, '')}`,
      }));
    const failures = await taskFailuresOf(this.bench.temporal, this.cycleId);
    return [...this.entries.map(([time, line]) => ({ time, line })), ...calls, ...activities, ...failures]
      .sort((a, b) => a.time - b.time)
      .map(({ time, line }) => `${((time - this.begunAt) / 1000).toFixed(1).padStart(6)}s  ${line}`);
  }

  audit(ratio?: number): Promise<Audit> {
    const migration = this.migrates ? { from: this.name, to: this.destination, ratio } : undefined;
    return this.bench.sandbox.audit({ groups: this.groupNames, namespaces: [this.name], migration });
  }

  /** Straight through Temporal, which takes work also while no worker is there. */
  async startCycle(cycleSettings: object, ratio?: number, spec = {}) {
    const { name } = this;
    const migration = this.migrates ? { to: this.destination, ratio } : undefined;
    const manifest = {
      apiVersion: 'noderoll.dev/v1',
      kind: 'CycleNodeRequest',
      metadata: { name },
      spec: { nodeGroupName: name, cycleSettings, migration, ...spec },
    };
    const options = { workflowId: this.cycleId, taskQueue: 'noderoll/sandbox', args: [manifest] };
    await this.retry(() =>
      this.bench.temporal.workflow.start('cycleNodes', { ...options, workflowIdConflictPolicy: 'USE_EXISTING' }),
    );
  }

  async signal(name: string, ...args: object[]): Promise<void> {
    await this.retry(async () => {
      if (await this.isRunning(this.cycleId))
        await this.bench.temporal.workflow.getHandle(this.cycleId).signal(name, ...args);
    });
  }

  /** Waits until no workflow is left for the group or any of its instances, and Auto Scaling has nothing left to do. */
  async untilIdle(): Promise<void> {
    const { aws, until } = this.bench.sandbox;
    const isIdle = async () => {
      for (const { instances, desired, willRebalance } of this.groupNames.map((name) => aws.group(name))) {
        if (willRebalance || instances.length !== desired) return false;
        if (instances.some(({ lifecycleState }) => lifecycleState !== 'InService')) return false;
      }
      for (const id of this.workflowIds()) if (await this.isRunning(id)) return false;
      return true;
    };
    await until(`${this.name} is idle`, isIdle, { ...LONG_WAIT, intervalMs: 1000 }).catch(async (error: unknown) => {
      for (const id of this.workflowIds())
        if (await this.isRunning(id))
          this.log(`Still running: ${JSON.stringify(await this.bench.noderoll.status(id))}`);
      throw error;
    });
  }

  /** How the cycle has ended. Throws if it claims more than it has done. */
  async outcome(): Promise<Status> {
    const status = await this.bench.noderoll.status(this.cycleId);
    const { aws } = this.bench.sandbox;
    const left = this.nodes.find(({ instanceId }) => aws.instance(instanceId).state === 'running');
    if (status.phase === 'Successful' && left) throw new Error(`It ended Successful, and ${left.name} is still there`);
    return status;
  }

  /** Also of those that have left the group. */
  instanceIds(): string[] {
    const role = new RegExp(`role=${this.name}(?![\\w-])`);
    return this.bench.sandbox.aws.instances().flatMap(({ id, userData }) => (role.test(userData) ? id : []));
  }

  private *workflowIds(): Generator<string> {
    yield this.cycleId;
    yield this.rollbackId;
    for (const id of this.instanceIds()) yield* [`node/sandbox/${id}`, `kept/sandbox/${id}`];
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
  private async retry(call: () => Promise<unknown>): Promise<void> {
    await this.bench.sandbox.until('Temporal takes the call', () => call().then(() => true), LONG_WAIT);
  }
}

function leaveOutRoutine(key: string, value: unknown): unknown {
  return /^(AutoScalingGroupName|Resource(Id|Type)|PropagateAtLaunch|LifecycleActionToken)$/.test(key)
    ? undefined
    : value;
}
