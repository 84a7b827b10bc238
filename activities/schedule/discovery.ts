import { type Group, isLive } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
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
} from '../../model/schedule/inventory';
import { chunks, unique } from '../../model/runtime/lists';
import { optionalTime } from '../../model/status/status';
import { some } from '../../model/runtime/text';
import { readPins } from '../rollback/pins';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { type Examined, DriftDetector } from './drift';
import { findGroups } from './groups';
import { addHealth } from '../broken/report';
import { isKept } from '../../model/broken/kept';

export interface InventoryRequest {
  /** Default: all of the cluster's. */
  groups?: string[];
  maxAgeMs?: number;
  unhealthyAfterMs?: number;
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

  const detector = await DriftDetector.of(task, nodes);
  const report = async (group: Group): Promise<GroupReport> => {
    const members = [...group.members, ...(await task.fleet.warmPool(group))];
    const { instances, launches, problem } = await detector.examine(group, request.maxAgeMs, members);
    const unjoined = instances.filter(({ member, node }) => isLive(member) && !node);
    const noNode = `No Node for ${some(unjoined.map(({ member }) => member.instanceId))} of ${group.name}`;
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
      pins: await readPins(task, group),
      images: unique(instances.flatMap(({ machine }) => machine?.image ?? [])).map((id) => ({ id })),
      instances: instances.map(toReport),
      warnings: [problem, eksWarning(group), zoneWarning(group, zones), unjoined[0] && noNode].flatMap(
        (warning) => warning ?? [],
      ),
    };
  };
  const groups = await Promise.all(all.filter(({ name }) => request.groups?.includes(name) ?? true).map(report));
  await Promise.all([nameImages(task, groups), addHealth(task, groups, request.unhealthyAfterMs)]);

  const grouped = new Set(all.flatMap(({ members }) => members.map(({ instanceId }) => instanceId)));
  const others = request.groups ? [] : nodes.filter((node) => !grouped.has(node.instanceId ?? '') && !isKept(node));
  const otherNodes = await Promise.all(
    others.map(async (node) => ({ name: node.name, instanceId: node.instanceId, reason: await whyOther(task, node) })),
  );
  return { cluster, region, groups, otherNodes, warnings: [...warnings, ...detector.warnings] };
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
