import { randomUUID } from 'node:crypto';
import { chunk, groupBy, mapValues } from 'es-toolkit';
import type { InstanceView } from '../aws';
import type { Kubelets } from '../kubelets';
import type { NodeShape } from '../kubelets/status';
import { HOSTNAME_LABEL, instanceIdOf, paths, ZONE_LABEL } from '../kubernetes/objects';
import type { Systems } from '../systems';
import { until } from '../until';
import type { Item, Snapshot } from './snapshot';

const IMAGES = { stale: 'ami-00000000000000001', current: 'ami-00000000000000002' };
const MOST_IN_ONE_LAUNCH = 100;

const imageOf = ({ stale }: Item<'nodes'>) => (stale ? IMAGES.stale : IMAGES.current);
const placeOf = (group: string | undefined, zone: string, image: string) => JSON.stringify([group, zone, image]);

/** Launches an instance for each node, which registers as that node. Any further one is like its group's `newNodes`. */
export async function restoreMachines(systems: Systems, kubelets: Kubelets, snapshot: Snapshot) {
  const { aws, cluster } = systems;
  const { groups, nodes } = snapshot;
  const waiting = groupBy(nodes, (node) => placeOf(node.group, node.zone, imageOf(node)));
  kubelets.shapeOf = (instance) =>
    waiting[placeOf(instance.group, instance.zone, instance.image)]?.shift() ?? newNode(instance, snapshot);
  // A group that is uneven in the snapshot has its reasons.
  aws.setTimings({ rebalanceMs: Infinity });

  await Promise.all(groups.map((group, at) => restoreGroup(systems, group, `group-${at}`, nodes)));
  for (const node of nodes.filter(({ group }) => group === undefined)) {
    const Placement = { AvailabilityZone: node.zone };
    await aws.call('ec2', 'RunInstances', { ImageId: imageOf(node), MinCount: 1, MaxCount: 1, Placement });
  }
  await until("the snapshot's nodes have registered", () => nodes.every(({ name }) => cluster.nodes.get(name)));
  for (const { name, createdAt } of nodes) {
    const node = cluster.nodes.get(name);
    if (node && createdAt) aws.backdate(instanceIdOf(node) ?? '', new Date(createdAt));
  }
}

async function restoreGroup(
  { aws, clusterName }: Systems,
  group: Item<'groups'>,
  LaunchTemplateName: string,
  nodes: Item<'nodes'>[],
) {
  const AutoScalingGroupName = group.name;
  const LaunchTemplate = { LaunchTemplateName, Version: '$Latest' };
  const template = (ImageId: string) => ({
    LaunchTemplateName,
    LaunchTemplateData: { ImageId, InstanceType: 'm5.4xlarge' },
  });
  const launch = async (image: string) => {
    const own = nodes.filter((node) => node.group === group.name && imageOf(node) === image);
    for (const [zone, inZone] of Object.entries(groupBy(own, (node) => node.zone))) {
      for (const { length } of chunk(inZone, MOST_IN_ONE_LAUNCH)) {
        const what = { AvailabilityZones: [zone], RequestedCapacity: length, ClientToken: randomUUID() };
        await aws.call('autoscaling', 'LaunchInstances', { AutoScalingGroupName, ...what });
      }
    }
  };

  await aws.call('ec2', 'CreateLaunchTemplate', template(IMAGES.stale));
  await aws.call('autoscaling', 'CreateAutoScalingGroup', {
    AutoScalingGroupName,
    LaunchTemplate,
    MinSize: 0,
    MaxSize: Math.max(group.max, nodes.filter((node) => node.group === group.name).length),
    AvailabilityZones: group.zones,
    Tags: [{ Key: `kubernetes.io/cluster/${clusterName}`, Value: 'owned', PropagateAtLaunch: true }],
  });
  await launch(IMAGES.stale);
  await aws.call('ec2', 'CreateLaunchTemplateVersion', template(IMAGES.current));
  await launch(IMAGES.current);

  // Of all that rules LaunchInstances out, mixed markets change nothing else.
  const MixedInstancesPolicy = {
    LaunchTemplate: {
      LaunchTemplateSpecification: LaunchTemplate,
      Overrides: [{ InstanceType: 'm5.4xlarge', ...(group.weighted && { WeightedCapacity: '2' }) }],
    },
    InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: group.choosesZones ? 50 : 100 },
  };
  await aws.call('autoscaling', 'UpdateAutoScalingGroup', {
    AutoScalingGroupName,
    MinSize: Math.min(group.min, aws.group(group.name).desired),
    ...((group.choosesZones === true || group.weighted) && { MixedInstancesPolicy }),
  });
  if (group.suspended?.length)
    await aws.call('autoscaling', 'SuspendProcesses', { AutoScalingGroupName, ScalingProcesses: group.suspended });
}

function newNode(
  { id, group, zone, privateDnsName }: InstanceView,
  { groups, nodes }: Snapshot,
): NodeShape | undefined {
  const like = groups.find(({ name }) => name === group)?.newNodes;
  if (!like) return undefined;
  // A snapshot of another sandbox has names of the same pattern.
  const name = nodes.some((node) => node.name === privateDnsName) ? id : privateDnsName;
  const neighbour = nodes.find((node) => node.zone === zone)?.labels;
  const labels = mapValues(like.labels, (value, key) => {
    if (key.endsWith('/zone')) return zone;
    return key.endsWith('/zone-id') ? (neighbour?.[key] ?? zone) : value;
  });
  return { ...like, name, labels: { ...labels, [HOSTNAME_LABEL]: name, [ZONE_LABEL]: zone } };
}

/** Comes after the pods have started, which they would not on a node whose kubelet is silent. */
export async function restoreConditions({ kube }: Systems, kubelets: Kubelets, { nodes }: Snapshot): Promise<void> {
  await Promise.all(
    nodes.map(async ({ name, conditions = [] }) => {
      if (conditions.some(({ type, status }) => type === 'Ready' && status === 'Unknown')) await kubelets.freeze(name);
      await kube.patch(`${paths.node(name)}/status`, { status: { conditions } }, 'strategic');
    }),
  );
}
