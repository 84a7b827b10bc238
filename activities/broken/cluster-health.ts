import type { V1Lease } from '@kubernetes/client-node';
import { uniqBy } from 'es-toolkit/array/uniqBy';
import type { Group, Member } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import { isRemovedByAutoscaler } from '../../model/gates/cluster-budget';
import { type Brake, type BrakeFacts, brakesOn } from '../../model/broken/brakes';
import { isKept } from '../../model/broken/kept';
import type { BrokenNodePolicy } from '../../model/broken/policy';
import { diagnose, type Diagnosis, type Host, OPT_OUT } from '../../model/broken/symptoms';
import { unique } from '../../model/runtime/lists';
import { describeLaunches } from '../../model/schedule/drift';
import { roleOf } from '../../model/schedule/inventory';
import { unlessDenied } from '../plan/reads';
import type { Task } from '../runtime/task';
import { findGroups } from '../schedule/groups';
import { launchesOf } from '../schedule/launches';
import { readReplaced } from './log';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

/** One reading of how well the whole cluster is, which any policy can be held against. */
export class ClusterHealth {
  readonly now = Date.now();
  private evidence?: Promise<Pick<BrakeFacts, 'leases' | 'replaced' | 'launches'>>;

  private constructor(
    private readonly task: Task,
    private readonly groups: Group[],
    private readonly hosts: Host[],
    private readonly unmatched: string[],
  ) {}

  /** `names` are groups that count even without the cluster's tag. */
  static async read(task: Task, names: readonly string[]): Promise<ClusterHealth> {
    const [tagged, named] = await Promise.all([
      findGroups(task),
      Promise.all(names.map((n) => task.fleet.findGroup(n))),
    ]);
    const groups = uniqBy([...named.flatMap((group) => group ?? []), ...tagged], ({ name }) => name);
    // After the groups, so that an instance that has just joined is not taken for one without a Node.
    const nodes = await task.cluster.listNodes();
    const byInstance = new Map(nodes.map((node) => [node.instanceId, node]));
    const grouped = new Set(groups.flatMap(({ members }) => members.map(({ instanceId }) => instanceId)));
    const inGroups = groups.flatMap((group) =>
      group.members
        .filter(({ state }) => state === 'InService')
        .map((member) => readMember(task, group, member, byInstance.get(member.instanceId))),
    );
    const others = nodes.filter(({ instanceId = '' }) => !grouped.has(instanceId)).map((n) => readOther(task, n));
    const found = (await Promise.all([...inGroups, ...others])).flat();
    const hosts = found.filter(({ node }) => !node || !(isKept(node) || isRemovedByAutoscaler(node)));
    const anonymous = new Set(nodes.flatMap(({ instanceId, address }) => (instanceId ? [] : (address ?? []))));
    const unmatched = hosts.flatMap(({ name, address = '' }) => (anonymous.has(address) ? name : []));
    return new ClusterHealth(task, groups, hosts, unmatched);
  }

  diagnose(policy: BrokenNodePolicy): Diagnosis[] {
    return this.hosts.map((host) => diagnose(host, policy, this.now));
  }

  async brakes(groups: readonly string[], policy: BrokenNodePolicy): Promise<Brake[]> {
    const facts = { hosts: this.diagnose(policy), unmatched: this.unmatched, now: this.now };
    return brakesOn(groups, { ...facts, ...(await (this.evidence ??= this.readEvidence())) }, policy);
  }

  async launchesOf(name: string): Promise<string | undefined> {
    const group = this.groups.find((each) => each.name === name);
    return group && describeLaunches((await launchesOf(this.task, group)).launches);
  }

  private async readEvidence() {
    const renewal = ({ metadata, spec }: V1Lease) =>
      spec?.renewTime ? [[metadata?.name ?? '', new Date(spec.renewTime).getTime()] as const] : [];
    const [leases, replaced] = await Promise.all([
      unlessDenied(this.task.cluster.api.list(LEASES, renewal)),
      readReplaced(this.task),
    ]);
    const names = unique(replaced.map(({ group }) => group));
    const launches = await Promise.all(names.map(async (name) => [name, await this.launchesOf(name)] as const));
    return { leases: new Map(leases?.items.flat()), replaced, launches: new Map(launches) };
  }
}

type Found = Host & { address?: string };

const optOutIn = (...marks: Record<string, string>[]) =>
  marks.some((each) => OPT_OUT in each && each[OPT_OUT] !== 'false') ? `it is marked ${OPT_OUT}` : undefined;

async function readMember(task: Task, group: Group, { instanceId, zone }: Member, node?: Node): Promise<Found[]> {
  if (!node && roleOf(group, []) === 'bastion') return [];
  const machine = await task.fleet.machine(instanceId);
  const optOut = group.suspended.includes('ReplaceUnhealthy')
    ? `the process ReplaceUnhealthy of ${group.name} is suspended`
    : optOutIn(node?.annotations ?? {}, node?.labels ?? {}, machine?.tags ?? {});
  const host = { instanceId, group: group.name, zone, optOut };
  if (node) return [{ ...host, name: node.name, node, startedAt: node.createdAt }];
  // One that comes from a warm pool, or is attached, was launched long before it could join.
  const entry = (await task.fleet.activities(group.name)).find(({ description }) => description.includes(instanceId));
  const startedAt = Math.max(machine?.launchedAt ?? Date.now(), entry?.startedAt ?? 0);
  return [{ ...host, name: instanceId, startedAt, address: machine?.address }];
}

/** Such a Node is never replaced, but tells of its zone and the cluster. One whose machine has gone tells nothing. */
async function readOther({ fleet }: Task, node: Node): Promise<Found[]> {
  const { name, instanceId, zone, ready, createdAt } = node;
  const hasGone = !ready && instanceId !== undefined && (await fleet.machine(instanceId))?.state !== 'running';
  return hasGone ? [] : [{ name, instanceId, zone, node, startedAt: createdAt }];
}
