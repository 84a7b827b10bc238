import type { AwsEvents, GroupView, InstanceView, Stopping } from '../aws';
import type { KubeObject } from '../kubernetes/types';
import { until } from '../until';
import type { World } from '../world';
import { BudgetWatch } from './budgets';
import { CapacityWatch } from './capacity';
import { Leftovers } from './leftovers';
import { isAlive, Members, nameOf } from './members';
import { sizeViolations } from './sizes';
import { TerminationWatch } from './terminations';
import type { Allowances, AuditReport, AuditScope } from './types';

export type * from './types';

export class AuditError extends Error {
  override readonly name = 'AuditError';

  constructor(readonly report: AuditReport) {
    const lines = report.violations.map(({ check, message }) => `  ${check}: ${message}`);
    super(['The audit found promises broken:', ...lines].join('\n'));
  }
}

export async function startAudit(world: World, scope: AuditScope = {}): Promise<Audit> {
  await catchUp(world);
  return new Audit(world, scope);
}

/** Judges whether the promises held, from what Kubernetes and AWS show and from nothing that noderoll says. */
export class Audit {
  private readonly groups: GroupView[];
  private readonly members: Members;
  private readonly originalNodes: Set<string>;
  private readonly budgets: BudgetWatch;
  private readonly capacity: CapacityWatch;
  private readonly terminations: TerminationWatch;
  private readonly leftovers: Leftovers;
  private readonly stopListening: () => void;

  constructor(
    private readonly world: World,
    { groups, namespaces }: AuditScope,
  ) {
    const inScope = ({ metadata }: KubeObject) => namespaces?.includes(metadata.namespace ?? '') ?? true;
    this.groups = groups?.map((name) => world.aws.group(name)) ?? world.aws.groups();
    this.members = new Members(
      world,
      this.groups.map(({ name }) => name),
    );
    this.originalNodes = new Set(world.cluster.nodes.all().map((node) => node.metadata.name));
    this.budgets = new BudgetWatch(world.cluster, inScope);
    this.capacity = new CapacityWatch(this.members);
    this.terminations = new TerminationWatch(world, this.members);
    this.leftovers = new Leftovers(world, this.members, this.groups, inScope);
    this.stopListening = this.listen();
  }

  /** Ends the audit, and reports. Calling it again judges the same events, and the world as it is by then. */
  async finish(allowances: Allowances = {}): Promise<AuditReport> {
    const { aws } = this.world;
    // What has not settled in time is judged as it stands.
    const timeoutMs = allowances.settleMs ?? 10_000;
    await until('AWS has settled', () => this.hasSettled(allowances), { timeoutMs }).catch(() => undefined);
    await catchUp(this.world);
    this.stopListening();

    const leftovers = this.leftovers.violations(allowances);
    const violations = [
      ...this.budgets.violations(allowances),
      ...this.capacity.violations(allowances),
      ...this.groups.flatMap((start) => sizeViolations(start, aws.group(start.name), allowances)),
      ...leftovers,
      ...(await this.terminations.violations(allowances)),
    ];
    const running = this.members.all().filter((member) => member.firstNode && isAlive(aws.instance(member.id)));
    return {
      replaced: [...this.terminations.stopped].map(nameOf).filter((name) => this.originalNodes.has(name)),
      added: running.map(nameOf).filter((name) => !this.originalNodes.has(name)),
      budgets: this.budgets.report(),
      capacity: this.capacity.report(),
      evictions: this.budgets.evictions,
      deletions: this.budgets.deletions,
      leftovers: leftovers.map(({ message }) => message),
      violations,
    };
  }

  /** Like `finish`, but throws an error that lists every violation. */
  async assert(allowances?: Allowances): Promise<AuditReport> {
    const report = await this.finish(allowances);
    if (report.violations.length > 0) throw new AuditError(report);
    return report;
  }

  private listen(): () => void {
    const { aws, cluster } = this.world;
    const running = (instance: InstanceView) => this.members.instanceSeen(instance);
    const stopping = (event: Stopping) => this.terminations.stopping(event);
    const expired = (hook: AwsEvents['hook-expired'][0]) => this.terminations.hookExpired(hook);
    aws.events.on('running', running).on('stopping', stopping).on('hook-expired', expired);
    const leavePods = cluster.pods.onChange((change) => this.budgets.podChanged(change));
    const leaveNodes = cluster.nodes.onChange((change) => {
      this.members.nodeSeen(change.object);
      this.capacity.nodeChanged(change);
    });
    return () => {
      aws.events.off('running', running).off('stopping', stopping).off('hook-expired', expired);
      leavePods();
      leaveNodes();
    };
  }

  /** Only AWS is waited for. Marks get no time to disappear: work that has ended must have removed them already. */
  private hasSettled({ live }: Allowances): boolean {
    const { aws } = this.world;
    this.members.scanGroups();
    const isAtRest = ({ state, lifecycleState = '' }: InstanceView) =>
      ['running', 'stopped', 'terminated'].includes(state) &&
      !/(Pending|Terminating)(?!:Retained)|Detaching|EnteringStandby/.test(lifecycleState);
    // Rebalancing terminates a node. Whether the audit sees that must not depend on how soon it is asked.
    const isFull = ({ name, instances, desired, willRebalance }: GroupView) =>
      !willRebalance && instances.filter(isAlive).length === (live?.[name] ?? desired);
    return (
      this.members.all().every(({ id }) => isAtRest(aws.instance(id))) &&
      this.groups.every(({ name }) => isFull(aws.group(name)))
    );
  }
}

async function catchUp({ cluster }: World): Promise<void> {
  const { nodes, pods, budgets, attachments } = cluster;
  await Promise.all([nodes, pods, budgets, attachments].map((mirror) => mirror.catchUp()));
}
