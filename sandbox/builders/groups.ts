import { randomBytes } from 'node:crypto';
import { BAD_IMAGE } from '../kubelets';
import { readTaint, writeUserData, type Bootstrap } from '../kubelets/user-data';
import { instanceIdOf, isReady } from '../kubernetes/objects';
import type { Labels, Node } from '../kubernetes/types';
import { until } from '../until';
import type { Systems } from '../systems';

export interface GroupSpec extends Partial<Bootstrap> {
  name: string;
  /** The desired capacity. */
  nodes: number;
  /** Default 0. */
  min?: number;
  /** Default: `nodes`. */
  max?: number;
  /** Default: all three. */
  zones?: string[];
  /** Node labels, beside `role=<name>`. */
  labels?: Labels;
  /** The group's tags, which its instances get too. */
  tags?: Record<string, string>;
  /** Whether it is tagged as the cluster's. Default true. */
  ours?: boolean;
  /** Whether its instances become Nodes. Default: as `ours`. */
  joins?: boolean;
  /** Default `ami-00000000000000001`. */
  image?: string;
}

export interface SandboxNode {
  name: string;
  instanceId: string;
  zone: string;
  /** Its InternalIP, a loopback address on which a test can serve health checks. */
  address: string;
}

const FIRST_IMAGE = 'ami-00000000000000001';

/** Creates a group on a launch template of the same name, at `$Latest`, and waits until its nodes can take pods. */
export async function addGroup(systems: Systems, spec: GroupSpec): Promise<SandboxNode[]> {
  const { aws } = systems;
  const { name, nodes, min = 0, max = nodes, ours = true, joins = ours, image = FIRST_IMAGE, taints = [] } = spec;
  const registerMs = joins ? spec.registerMs : Infinity;
  const userData = writeUserData({ ...spec, labels: { role: name, ...spec.labels }, taints, registerMs });
  const tags = { ...(ours && { [`kubernetes.io/cluster/${systems.clusterName}`]: 'owned' }), ...spec.tags };

  await aws.call('ec2', 'CreateLaunchTemplate', {
    LaunchTemplateName: name,
    LaunchTemplateData: {
      ImageId: image,
      InstanceType: 'm5.4xlarge',
      UserData: Buffer.from(userData).toString('base64'),
    },
  });
  await aws.call('autoscaling', 'CreateAutoScalingGroup', {
    AutoScalingGroupName: name,
    LaunchTemplate: { LaunchTemplateName: name, Version: '$Latest' },
    MinSize: min,
    MaxSize: max,
    DesiredCapacity: nodes,
    AvailabilityZones: spec.zones ?? aws.zones,
    Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value, PropagateAtLaunch: true })),
  });

  const inService = () => aws.group(name).instances.filter((instance) => instance.lifecycleState === 'InService');
  const patience = { timeoutMs: 600_000, intervalMs: 25 + nodes / 4 };
  await until(`group ${name} has ${nodes} instances in service`, () => inService().length >= nodes, patience);
  if (registerMs === Infinity || image === BAD_IMAGE) return [];

  const lasting = (spec.untaintMs ?? Infinity) === Infinity ? taints.map((taint) => readTaint(taint).key) : [];
  const isUsable = (node: Node | undefined) =>
    node && isReady(node) && (node.spec.taints ?? []).every(({ key }) => lasting.includes(key));
  const usable = () => nodesOf(systems, name).filter((node) => isUsable(systems.cluster.nodes.get(node.name)));
  await until(`group ${name} has ${nodes} Ready nodes`, () => usable().length >= nodes, {
    ...patience,
    timeoutMs: 60_000 + (registerMs ?? 0) + (lasting.length > 0 ? 0 : (spec.untaintMs ?? 0)),
  });
  return usable();
}

/** The Nodes, Ready or not, of the instances that are in the group now; oldest first. */
export function nodesOf({ aws, cluster }: Systems, group: string): SandboxNode[] {
  const names = new Map(cluster.nodes.all().map((node) => [instanceIdOf(node), node.metadata.name]));
  return aws.group(group).instances.flatMap(({ id, zone, privateIp }) => {
    const name = names.get(id);
    return name ? [{ name, instanceId: id, zone, address: privateIp }] : [];
  });
}

/** Adds a version to the group's launch template, which makes its instances out of date. Default: a new, good image. */
export async function publishImage({ aws }: Systems, group: string, image = newImage()): Promise<string> {
  await aws.call('ec2', 'CreateLaunchTemplateVersion', {
    LaunchTemplateName: group,
    SourceVersion: '$Latest',
    LaunchTemplateData: { ImageId: image },
  });
  return image;
}

function newImage(): string {
  return `ami-0${randomBytes(8).toString('hex')}`;
}

/** As the cluster autoscaler removes a node. */
export async function scaleIn({ aws }: Systems, instanceId: string, { decrement = true } = {}): Promise<void> {
  await aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', {
    InstanceId: instanceId,
    ShouldDecrementDesiredCapacity: decrement,
  });
}
