import type { AwsEvents, GroupView, InstanceView, Stopping } from '../aws';
import { instanceIdOf } from '../kubernetes/objects';
import type { KubeObject } from '../kubernetes/types';
import { until } from '../until';
import type { Systems } from '../systems';
import { BudgetWatch } from './budgets';
import { CapacityWatch } from './capacity';
import { EndpointWatch } from './endpoints';
import { FencingWatch } from './fencing';
import { Leftovers } from './leftovers';
import { isAlive, type Member, Members, nameOf } from './members';
import { sizeViolations } from './sizes';
import { TerminationWatch } from './terminations';
import { TrafficWatch } from './traffic';
import type { Allowances, AuditReport, AuditScope } from './types';

export type * from './types';

export class AuditError extends Error {
  override readonly name = 'AuditError';

  constructor(readonly report: AuditReport) {
    const lines = report.violations.map(({ check, message }) => `  ${check}: ${message}`);
    super(['The audit found promises broken:', ...lines].join('\n'));
  }
}

export async function startAudit(systems: Systems, scope: AuditScope = {}): Promise<Audit> {
  await catchUp(systems);
  return new Audit(systems, scope);
}

/** Judges whether the promises held, from what Kubernetes and AWS show and from nothing that noderoll says. */
export class Audit {
  private readonly groups: GroupView[];
  private readonly members: Members;
  /** The ids of the instances that had a Node at the start. Names will not do, because they come back. */
  private readonly originals: Set<string | undefined>;
  private readonly budgets: BudgetWatch;
  private readonly endpoints: EndpointWatch;
  private readonly capacity: CapacityWatch;
  private readonly terminations: TerminationWatch;
  private readonly fencing: FencingWatch;
  private readonly traffic: TrafficWatch;
  private readonly leftovers: Leftovers;
  private readonly stopListening: () => void;

  constructor(
    private readonly systems: Systems,
    { groups, namespaces, migration }: AuditScope,
  ) {
    const inScope = ({ metadata }: KubeObject) => namespaces?.includes(metadata.namespace ?? '') ?? true;
    this.groups = groups?.map((name) => systems.aws.group(name)) ?? systems.aws.groups();
    this.members = new Members(
      systems,
      this.groups.map(({ name }) => name),
    );
    this.originals = new Set(systems.cluster.nodes.all().map(instanceIdOf));
    this.budgets = new BudgetWatch(systems.cluster, inScope);
    this.endpoints = new EndpointWatch(systems.cluster, inScope);
    this.capacity = new CapacityWatch(this.members, migration);
    this.terminations = new TerminationWatch(systems, this.members);
    this.fencing = new FencingWatch(systems, this.members);
    this.traffic = new TrafficWatch(systems, this.members);
    this.leftovers = new Leftovers(systems, this.members, this.groups, inScope);
    this.stopListening = this.listen();
  }

  /** Ends the audit, and reports. Calling it again judges the same events, and Kubernetes and AWS as they are by then. */
  async finish(allowances: Allowances = {}): Promise<AuditReport> {
    const { aws } = this.systems;
    // What has not settled in time is judged as it stands.
    const timeoutMs = allowances.settleMs ?? 10_000;
    await until('AWS has settled', () => this.hasSettled(allowances), { timeoutMs }).catch(() => undefined);
    await catchUp(this.systems);
    this.stopListening();

    const { undrained = [], dead = [] } = allowances;
    const leftovers = this.leftovers.violations(allowances);
    const violations = [
      ...this.budgets.violations(allowances),
      ...this.endpoints.violations(allowances),
      ...this.capacity.violations(allowances),
      ...this.groups
        .filter(({ name }) => aws.hasGroup(name))
        .flatMap((start) => sizeViolations(start, aws.group(start.name), allowances)),
      ...leftovers,
      ...(await this.terminations.violations({ ...allowances, undrained: [...undrained, ...dead] })),
      ...this.fencing.violations(dead),
      ...this.traffic.violations(allowances),
    ];
    const isOriginal = ({ id }: Member) => this.originals.has(id);
    const running = this.members.all().filter((member) => member.firstNode && isAlive(aws.instance(member.id)));
    return {
      replaced: [...this.terminations.stopped].filter(isOriginal).map(nameOf),
      added: running.filter((member) => !isOriginal(member)).map(nameOf),
      budgets: this.budgets.report(),
      endpoints: this.endpoints.report(),
      capacity: this.capacity.report(),
      evictions: this.budgets.evictions,
      deletions: this.budgets.deletions,
      droppedRequests: this.traffic.report(),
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
    const { aws, cluster } = this.systems;
    const running = (instance: InstanceView) => this.members.instanceSeen(instance);
    const stopping = (event: Stopping) => this.terminations.stopping(event);
    const expired = (hook: AwsEvents['hook-expired'][0]) => this.terminations.hookExpired(hook);
    const dropped = (request: AwsEvents['request-dropped'][0]) => this.traffic.requestDropped(request);
    aws.events
      .on('running', running)
      .on('stopping', stopping)
      .on('hook-expired', expired)
      .on('request-dropped', dropped);
    const leavePods = cluster.pods.onChange((change) => this.budgets.podChanged(change));
    const leaveSlices = cluster.endpointSlices.onChange(({ object }) => this.endpoints.sliceChanged(object));
    const leaveNodes = cluster.nodes.onChange((change) => {
      this.members.nodeSeen(change.object);
      this.capacity.nodeChanged(change);
    });
    return () => {
      aws.events
        .off('running', running)
        .off('stopping', stopping)
        .off('hook-expired', expired)
        .off('request-dropped', dropped);
      leavePods();
      leaveSlices();
      leaveNodes();
      this.fencing.stop();
    };
  }

  /** Only AWS is waited for. Marks get no time to disappear: work that has ended must have removed them already. */
  private hasSettled({ live }: Allowances): boolean {
    const { aws } = this.systems;
    this.members.scanGroups();
    const isAtRest = ({ state, lifecycleState = '' }: InstanceView) =>
      ['running', 'stopped', 'terminated'].includes(state) &&
      !/(Pending|Terminating)(?!:Retained)|Detaching|EnteringStandby|RootVolume/.test(lifecycleState);
    // Rebalancing terminates a node. Whether the audit sees that must not depend on how soon it is asked.
    const isFull = ({ name, instances, desired, willRebalance }: GroupView) =>
      !willRebalance && instances.filter(isAlive).length === (live?.[name] ?? desired);
    return this.members.all().every(({ id }) => isAtRest(aws.instance(id))) && this.members.groupsNow().every(isFull);
  }
}

async function catchUp({ cluster }: Systems): Promise<void> {
  const { nodes, pods, budgets, attachments, endpointSlices } = cluster;
  await Promise.all([nodes, pods, budgets, attachments, endpointSlices].map((informer) => informer.catchUp()));
}
