import { type Group, isLive } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import { cycleId, retirementId } from '../../model/runtime/ids';
import { unique } from '../../model/runtime/lists';
import { retirementMarkOf, SELECTED_BY, SHIELDED_BY } from '../../model/retirement/marks';
import { query } from '../../model/messages';
import { CYCLE_TAG, DETACHED_TAG, isAllowed, isOurs } from '../../model/cycle/ownership';
import type { Account, Leftover } from '../../model/repair/repair';
import type { InstanceRef } from '../../model/retirement/reports';
import type { RetirementStatus } from '../../model/status/status';
import { count, some } from '../../model/runtime/text';
import { findSurged } from '../pod-surge/repair';
import { findClosed } from '../coordinator/requests';
import { queryIfChanged } from '../runtime/queries';
import type { Task } from '../runtime/task';
import { inParallel, sleep } from '../runtime/time';
import { readAccount, unknownCycle } from './account';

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
  queryIfChanged(temporal, id, query<RetirementStatus>('status'));

/** Every mark of this cluster's workflows, running or not. */
async function scan({ cluster, fleet, settings }: Task) {
  const [nodes, all, machines] = await Promise.all([
    cluster.listNodes(),
    fleet.listGroups({}),
    fleet.listMachines('tag-key', [DETACHED_TAG]),
  ]);
  const isCycle = (id: string | undefined): id is string => id?.startsWith(cycleId(settings.cluster, '')) ?? false;
  const joined = new Set(nodes.map(({ instanceId }) => instanceId));
  const cyclesOn = ({ annotations }: Node) => [annotations[SELECTED_BY], annotations[SHIELDED_BY]].filter(isCycle);
  const markedBy = new Map(nodes.map((node) => [node.instanceId, cyclesOn(node)]));

  const groups = all.flatMap((group) => {
    const detached = machines
      .filter(({ state, tags }) => state === 'running' && tags[DETACHED_TAG] === group.name)
      .filter(({ instanceId }) => joined.has(instanceId) || isOurs(group, settings))
      .map(({ instanceId }) => ({
        instanceId,
        outside: !group.members.some((member) => member.instanceId === instanceId && isLive(member)),
      }));
    // Terraform removes the tags that it does not know, and a cycle that was refused an attachment has removed its own.
    const [marker] = [...group.members, ...detached].flatMap(({ instanceId }) => markedBy.get(instanceId) ?? []);
    const owner = group.tags[CYCLE_TAG] ?? marker ?? (detached.length > 0 ? unknownCycle(settings.cluster) : undefined);
    return isCycle(owner) && isAllowed(group.name, settings) ? { group, owner, detached } : [];
  });
  const marked = nodes.flatMap((node) => {
    const { instanceId = '', annotations } = node;
    const mark = retirementMarkOf(annotations);
    return mark?.workflow === retirementId(settings.cluster, instanceId) ? { node, instanceId, mark } : [];
  });
  const surged = await findSurged({ cluster, settings }, nodes);
  const cycles = unique([...groups.map(({ owner }) => owner), ...nodes.flatMap(cyclesOn)]);
  const retirements = unique([...marked.map(({ mark }) => mark.workflow), ...surged.map(({ owner }) => owner)]);
  return { nodes, groups, marked, surged, cycles, owners: [...cycles, ...retirements] };
}

/** The marks of workflows that are not running. */
async function scanDead(task: Task) {
  const suspects = await findClosed(task, (await scan(task)).owners);
  if (suspects.length === 0) return undefined;
  // One may have tidied up and ended since the scan, or have an activity that has not heard of its end yet.
  await sleep(task.settings.settleMs, task.signal);
  const { nodes, groups, marked, surged, cycles, owners } = await scan(task);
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
    surged: surged.filter(({ owner }) => dead.includes(owner)),
  };
}

export async function findDeadOwners(task: Task): Promise<string[]> {
  return (await scanDead(task))?.dead.sort() ?? [];
}

/** What workflows left that ended without healing. It changes nothing. */
export async function findLeftovers(task: Task): Promise<Findings> {
  const { nodes = [], groups = [], marked = [], surged = [], cycles = [] } = (await scanDead(task)) ?? {};
  const instances = groups.flatMap(({ group, detached }) => [...group.members, ...detached]);
  const orphans = await findOrphans(task, instances, cycles);
  const accounts = await Promise.all(groups.map(({ group, owner }) => readAccount(task, group, owner)));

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
    ...surged.flatMap((each) => each.leftovers),
    ...cycles.flatMap((cycle) => describeMarks(cycle, nodes)),
    ...groups.flatMap(({ group, ...held }, at) => describeGroup(group, held, accounts[at])),
  ];
  return {
    leftovers,
    cycles,
    orphans: orphans.map(({ id, cycle }) => ({ id, cycle })),
    groups: groups.map(({ group: { name }, ...held }) => ({ name, ...held })),
    nodes: [
      ...marked.map(({ node, instanceId, mark }) => ({
        instanceId,
        nodeName: node.name,
        owner: mark.workflow,
        epoch: mark.epoch,
      })),
      // Only their pods are marked.
      ...surged
        .filter(({ owner }) => !marked.some(({ mark }) => mark.workflow === owner))
        .map(({ instanceId, nodeName, owner }) => ({ instanceId, nodeName, owner, epoch: '' })),
    ],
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
  const { surplus = 0, max, min, suspended, terminateSuspended, doubts = [] } = account ?? {};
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
  if (min?.slice(1).includes(group.min) && group.min < group.desired)
    add(`has its minimum lowered to ${group.min}`, `put it back to ${Math.min(min[0], group.desired)}`);
  if (suspended && group.suspended.includes('AZRebalance')) add('has AZRebalance suspended', 'resume it');
  if (terminateSuspended && group.suspended.includes('Terminate')) add('has Terminate suspended', 'resume it');
  if (CYCLE_TAG in group.tags) add('is tagged as being cycled, so that no new cycle takes it', 'remove the tags');
  return leftovers;
}
