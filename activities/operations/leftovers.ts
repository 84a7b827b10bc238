import { type Group, isLive } from '../../model/aws';
import type { Node } from '../../model/cluster';
import { cycleId, retirementId } from '../../model/ids';
import { unique } from '../../model/lists';
import { retirementMarkOf, SELECTED_BY, SHIELDED_BY } from '../../model/marks';
import { query } from '../../model/messages';
import { CYCLE_TAG, DETACHED_TAG, isAllowed, isOurs } from '../../model/ownership';
import { type Account, accountOf, ledgerTagOf, type Leftover } from '../../model/repair';
import type { InstanceRef } from '../../model/reports';
import type { RetirementStatus } from '../../model/status';
import { count, some } from '../../model/text';
import { findClosed } from '../coordination';
import type { Task } from '../task';
import { inParallel, sleep } from '../time';

export interface HeldGroup {
  name: string;
  owner: string;
  /** Instances with the tag of a detached one. `outside` is false if the tag is all that is left of that. */
  detached: { instanceId: string; outside: boolean }[];
}

export interface MarkedNode extends InstanceRef {
  nodeName: string;
  owner: string;
  epoch: string;
}

/** A running retirement that serves a dead cycle. */
export interface Orphan {
  id: string;
  cycle: string;
}

export interface Findings {
  leftovers: Leftover[];
  orphans: Orphan[];
  nodes: MarkedNode[];
  groups: HeldGroup[];
  cycles: string[];
}

export const readRetirement = ({ temporal }: Task, id: string) =>
  temporal.workflow.getHandle(id).query(query<RetirementStatus>('status'));

export async function readAccount({ fleet }: Task, group: Group): Promise<Account> {
  return accountOf(group, await fleet.activities(group.name, ledgerTagOf(group).at));
}

/** Every mark of this cluster's workflows, running or not. */
async function scan({ cluster, fleet, settings }: Task) {
  const [nodes, all, machines] = await Promise.all([
    cluster.listNodes(),
    fleet.listGroups({}),
    fleet.listMachines('tag-key', [DETACHED_TAG]),
  ]);
  const isCycle = (id: string | undefined): id is string => id?.startsWith(cycleId(settings.cluster, '')) ?? false;
  const joined = new Set(nodes.map(({ instanceId }) => instanceId));

  const groups = all.flatMap((group) => {
    const detached = machines
      .filter(({ state, tags }) => state === 'running' && tags[DETACHED_TAG] === group.name)
      .filter(({ instanceId }) => joined.has(instanceId) || isOurs(group, settings))
      .map(({ instanceId }) => ({
        instanceId,
        outside: !group.members.some((member) => member.instanceId === instanceId && isLive(member)),
      }));
    // A cycle that was refused an attachment has taken its name off the group.
    const owner = group.tags[CYCLE_TAG] ?? (detached.length > 0 ? cycleId(settings.cluster, 'unknown') : undefined);
    return isCycle(owner) && isAllowed(group.name, settings) ? { group, owner, detached } : [];
  });
  const marked = nodes.flatMap((node) => {
    const { instanceId = '', annotations } = node;
    const mark = retirementMarkOf(annotations);
    return mark?.workflow === retirementId(settings.cluster, instanceId) ? { node, instanceId, mark } : [];
  });
  const cycles = unique([
    ...groups.map(({ owner }) => owner),
    ...nodes.flatMap(({ annotations }) => [annotations[SELECTED_BY], annotations[SHIELDED_BY]].filter(isCycle)),
  ]);
  return { nodes, groups, marked, cycles, owners: [...cycles, ...marked.map(({ mark }) => mark.workflow)] };
}

/** The marks of workflows that are not running. */
async function scanDead(task: Task) {
  const suspects = await findClosed(task, (await scan(task)).owners);
  if (suspects.length === 0) return undefined;
  // One may have tidied up and ended since the scan, or have an activity that has not heard of its end yet.
  await sleep(task.settings.settleMs, task.signal);
  const { nodes, groups, marked, cycles, owners } = await scan(task);
  const dead = await findClosed(
    task,
    suspects.filter((id) => owners.includes(id)),
  );
  return {
    nodes,
    dead,
    cycles: cycles.filter((id) => dead.includes(id)),
    groups: groups.filter(({ owner }) => dead.includes(owner)),
    marked: marked.filter(({ mark }) => dead.includes(mark.workflow)),
  };
}

export async function findDeadOwners(task: Task): Promise<string[]> {
  return (await scanDead(task))?.dead.sort() ?? [];
}

/** What workflows left that ended without healing. It changes nothing. */
export async function findLeftovers(task: Task): Promise<Findings> {
  const { nodes = [], groups = [], marked = [], cycles = [] } = (await scanDead(task)) ?? {};
  const instances = groups.flatMap(({ group, detached }) => [...group.members, ...detached]);
  const orphans = await findOrphans(task, instances, cycles);
  const accounts = await Promise.all(groups.map(({ group }) => readAccount(task, group)));

  const leftovers: Leftover[] = [
    ...orphans.map(({ name, cycle }) => ({
      owner: cycle,
      subject: name,
      found: 'is still being retired',
      undo: 'withdraw it, so that the node is restored',
    })),
    ...marked.map(({ node, mark: { workflow, cordoned, deregistered = [] } }) => ({
      owner: workflow,
      subject: node.name,
      found: `is ${cordoned ? 'cordoned and ' : ''}tainted${deregistered.length > 0 ? ', and out of its load balancers' : ''}`,
      undo: 'restore it, or delete the Node if its instance has gone',
    })),
    ...cycles.flatMap((cycle) => describeMarks(cycle, nodes)),
    ...groups.flatMap(({ group, ...held }, at) => describeGroup(group, held, accounts[at])),
  ];
  return {
    leftovers,
    cycles,
    orphans: orphans.map(({ id, cycle }) => ({ id, cycle })),
    groups: groups.map(({ group: { name }, ...held }) => ({ name, ...held })),
    nodes: marked.map(({ node, instanceId, mark }) => ({
      instanceId,
      nodeName: node.name,
      owner: mark.workflow,
      epoch: mark.epoch,
    })),
  };
}

/** Such a retirement notices that its cycle has gone only when it next has something to report. */
async function findOrphans(task: Task, instances: { instanceId: string }[], deadCycles: string[]) {
  const ids = unique(instances.map(({ instanceId }) => retirementId(task.settings.cluster, instanceId)));
  const closed = await findClosed(task, ids);
  const running = ids.filter((id) => !closed.includes(id));
  const orphans: (Orphan & { name: string })[] = [];
  await inParallel(running, 8, async (id) => {
    const { causes, nodes } = await readRetirement(task, id);
    const name = nodes[0]?.name ?? id;
    orphans.push(...causes.filter((cause) => deadCycles.includes(cause)).map((cycle) => ({ id, cycle, name })));
  });
  return orphans.sort((a, b) => a.name.localeCompare(b.name));
}

function describeMarks(owner: string, nodes: Node[]): Leftover[] {
  const kinds = [
    { key: SELECTED_BY, state: 'tainted PreferNoSchedule', undo: 'lift the taint' },
    { key: SHIELDED_BY, state: 'shielded from scale-down', undo: 'remove the annotation' },
  ];
  return kinds.flatMap(({ key, state, undo }) => {
    const names = nodes.filter(({ annotations }) => annotations[key] === owner).map(({ name }) => name);
    const found = `${names.length === 1 ? 'is' : 'are'} ${state}`;
    return names.length > 0 ? { owner, subject: some(names, 2), found, undo } : [];
  });
}

function describeGroup(group: Group, { owner, detached }: Omit<HeldGroup, 'name'>, account?: Account): Leftover[] {
  const { surplus = 0, max, suspended, doubts = [] } = account ?? {};
  const leftovers: Leftover[] = detached.map(({ instanceId, outside }) => ({
    owner,
    subject: instanceId,
    found: `is ${outside ? '' : 'tagged as '}detached from ${group.name}`,
    undo: outside ? 'attach it, then drain and terminate its replacement' : 'remove the tag',
  }));
  const add = (found: string, undo: string) => leftovers.push({ owner, subject: group.name, found, undo });
  if (surplus > 0) {
    const undo = `drain and terminate ${count(surplus, 'replacement')}, leaving ${group.desired - surplus}`;
    add(`has ${count(surplus, 'instance')} too many`, undo);
  }
  for (const doubt of doubts) add('has a size that is in doubt', `keep the capacity. ${doubt}`);
  if (max?.slice(1).includes(group.max)) add(`has its maximum raised to ${group.max}`, `put it back to ${max[0]}`);
  if (suspended && group.suspended.includes('AZRebalance')) add('has AZRebalance suspended', 'resume it');
  if (CYCLE_TAG in group.tags) add('is tagged as being cycled, so that no new cycle takes it', 'remove the tags');
  return leftovers;
}
