import { type Group, isClusterTagged, isLive } from '../../model/aws';
import type { Node } from '../../model/cluster';
import {
  eksWarning,
  foreignZones,
  type GroupReport,
  type InstanceReport,
  type Inventory,
  isKarpenters,
  isRegionName,
  KARPENTER_REASON,
  roleOf,
  zoneWarning,
} from '../../model/inventory';
import { chunks, unique } from '../../model/lists';
import { optionalTime } from '../../model/status';
import { some } from '../../model/text';
import { Refusal } from '../refusal';
import type { Task } from '../task';
import { type Examined, Examiner } from './drift';

export interface InventoryRequest {
  /** Default: all of the cluster's. */
  groups?: string[];
  maxAgeMs?: number;
}

/** The groups that the worker is limited to, or else those with one of the cluster's tags, by name. */
export async function findGroups({ fleet, settings: { cluster, groups: names } }: Task): Promise<Group[]> {
  // Filters of one call must all hold, so each tag takes a call of its own.
  const searches = [
    { Name: 'tag-key', Values: [`kubernetes.io/cluster/${cluster}`] },
    { Name: 'tag:KubernetesCluster', Values: [cluster] },
    { Name: 'tag:eks:cluster-name', Values: [cluster] },
  ];
  const tagged = async () =>
    (await Promise.all(searches.map((filter) => fleet.listGroups({ filters: [filter] }))))
      .flat()
      .filter(({ tags }) => isClusterTagged(tags, cluster));
  const found = names.length > 0 ? await Promise.all(names.map((name) => fleet.findGroup(name))) : await tagged();
  const byName = new Map(found.flatMap((group) => (group ? [[group.name, group] as const] : [])));
  return [...byName.values()].sort((a, b) => a.name.localeCompare(b.name));
}

export async function takeInventory(task: Task, request: InventoryRequest): Promise<Inventory> {
  const { cluster } = task.settings;
  const nodes = await task.cluster.listNodes();
  const { region, zones, warnings } = await checkRegion(task, nodes);
  const all = await findGroups(task);
  const unknown = request.groups?.filter((name) => !all.some((group) => group.name === name)) ?? [];
  if (unknown.length > 0) {
    throw new Refusal(`Cluster ${cluster} has no group ${some(unknown)}. Leave the name out to see those that it has.`);
  }

  const examiner = await Examiner.of(task, nodes);
  const report = async (group: Group): Promise<GroupReport> => {
    const members = [...group.members, ...(await task.fleet.warmPool(group))];
    const { instances, launches, problem } = await examiner.examine(group, request.maxAgeMs, members);
    const strangers = instances.filter(({ member, node }) => isLive(member) && !node);
    const unjoined = `No Node for ${some(strangers.map(({ member }) => member.instanceId))} of ${group.name}`;
    const { name, min, max, desired } = group;
    return {
      name,
      role: roleOf(
        group,
        instances.flatMap(({ node }) => node ?? []),
      ),
      zones: group.zones,
      min,
      max,
      desired,
      launches,
      images: unique(instances.flatMap(({ machine }) => machine?.image ?? [])).map((id) => ({ id })),
      instances: instances.map(toReport),
      warnings: [problem, eksWarning(group), zoneWarning(group, zones), strangers[0] && unjoined].flatMap(
        (warning) => warning ?? [],
      ),
    };
  };
  const groups = await Promise.all(all.filter(({ name }) => request.groups?.includes(name) ?? true).map(report));
  await nameImages(task, groups);

  const grouped = new Set(all.flatMap(({ members }) => members.map(({ instanceId }) => instanceId)));
  const others = request.groups ? [] : nodes.filter(({ instanceId = '' }) => !grouped.has(instanceId));
  const otherNodes = await Promise.all(
    others.map(async (node) => ({ name: node.name, instanceId: node.instanceId, reason: await whyOther(task, node) })),
  );
  return { cluster, region, groups, otherNodes, warnings: [...warnings, ...examiner.warnings] };
}

/** A worker in the wrong region would find no group, and report an empty cluster. */
async function checkRegion({ aws }: Task, nodes: Node[]) {
  const mend = "Set AWS_REGION, or the worker's --region.";
  const region = await aws.ec2.config.region().catch(() => '');
  if (!isRegionName(region)) throw new Refusal(`The worker's AWS region is "${region}", which is no region. ${mend}`);
  const { AvailabilityZones = [] } = await aws.ec2.describeAvailabilityZones({});
  const zones = new Map(AvailabilityZones.map(({ ZoneName = '', State }) => [ZoneName, State ?? 'unknown']));
  const foreign = foreignZones(nodes, zones);
  if (foreign.length === 0) return { region, zones, warnings: [] };
  const problem = `There are Nodes in ${some(foreign)}, outside the worker's region ${region}`;
  if (!nodes.some(({ zone = '' }) => zones.has(zone))) throw new Refusal(`${problem}, and none inside. ${mend}`);
  return { region, zones, warnings: [problem] };
}

function toReport({ member, machine, node, reasons }: Examined): InstanceReport {
  return {
    id: member.instanceId,
    node: node?.name ?? null,
    state: member.state,
    zone: member.zone,
    type: member.instanceType,
    image: machine?.image,
    launchedAt: optionalTime(machine?.launchedAt),
    needsUpdate: reasons.length > 0,
    reasons,
  };
}

/** By filter, since asking by id fails the whole call for one deregistered image. */
async function nameImages({ aws }: Task, groups: GroupReport[]): Promise<void> {
  const images = groups.flatMap((group) => group.images);
  for (const Values of chunks(unique(images.map(({ id }) => id)), 200)) {
    const { Images = [] } = await aws.ec2.describeImages({
      Filters: [{ Name: 'image-id', Values }],
      IncludeDeprecated: true,
    });
    for (const image of images) {
      const found = Images.find(({ ImageId }) => ImageId === image.id);
      if (found) Object.assign(image, { name: found.Name, createdAt: found.CreationDate });
    }
  }
}

async function whyOther({ fleet, settings }: Task, node: Node): Promise<string> {
  if (isKarpenters(node)) return KARPENTER_REASON;
  if (!node.instanceId) return 'it is not an EC2 instance';
  const [member, machine] = await Promise.all([fleet.member(node.instanceId), fleet.machine(node.instanceId)]);
  if (!machine || machine.state === 'terminated') return 'its instance no longer exists';
  if (!member) return 'its instance is in no Auto Scaling group';
  if (member.state.startsWith('Warmed:')) return `its instance is in the warm pool of ${member.group}`;
  return settings.groups.length > 0
    ? `its group ${member.group} is not one of the worker's`
    : `its group ${member.group} lacks the tag kubernetes.io/cluster/${settings.cluster}`;
}
