import { paginateDescribeVolumes } from '@aws-sdk/client-ec2';
import { type Group, isClusterTagged, isLive } from '../../model/aws';
import type { Node } from '../../model/cluster';
import type { Quorum } from '../../model/etcd';
import {
  CONTROL_PLANE_TAGS,
  controlPlaneQuorum,
  ETCD_TAG,
  type EtcdVolume,
  isControlPlaneNode,
  isTaggedControlPlane,
  nodeEtcdNames,
  nodeEtcdQuorum,
  type Seat,
} from '../../model/etcd-control-plane';
import { unique } from '../../model/lists';
import type { View } from '../kubernetes/mirror';
import type { Task } from '../task';
import { askMember } from './members';

export const isControlPlaneGroup = (group: Group, nodes: View<Node>) =>
  isTaggedControlPlane(group) || group.members.some(({ instanceId }) => nodes.at(instanceId).some(isControlPlaneNode));

/**
 * The control plane, and each etcd on its nodes. `known` names groups that belong to it: an untagged group whose only
 * node has just gone could not be found otherwise.
 */
export async function readControlPlane(task: Task, known: string[]): Promise<Quorum[]> {
  const { controlPlaneNodes, etcdEndpoints } = task.settings;
  const { groups, seats } = await findSeats(task, known);
  const volumes = await findVolumes(task, seats);
  const readEtcd = async (name: string) => {
    const endpoint = etcdEndpoints[name];
    const hear = async (at: string, { instanceId, node }: Seat) =>
      [instanceId, await askMember(task, at, node?.address)] as const;
    const answers = endpoint ? new Map(await Promise.all(seats.map((seat) => hear(endpoint, seat)))) : undefined;
    const own = volumes.filter(({ etcd }) => etcd === name);
    return nodeEtcdQuorum({ name, volumes: own, answers }, seats, controlPlaneNodes);
  };
  const etcds = await Promise.all(nodeEtcdNames(volumes, etcdEndpoints).map(readEtcd));
  return [controlPlaneQuorum(seats, groups, controlPlaneNodes), ...etcds];
}

/** AWS says which instances count: a Node stays Ready for a while after its machine has gone. */
async function findSeats({ cluster, fleet, settings }: Task, known: string[]) {
  const nodes = await cluster.nodes.view();
  const labelled = nodes.all().flatMap((node) => (isControlPlaneNode(node) ? (node.instanceId ?? []) : []));
  const [tagged, members] = await Promise.all([
    fleet.listGroups({ filters: [{ Name: 'tag-key', Values: CONTROL_PLANE_TAGS }] }),
    Promise.all(labelled.map((id) => fleet.member(id))),
  ]);
  const isThisCluster = ({ tags, members: own }: Group) =>
    isClusterTagged(tags, settings.cluster) || own.some(({ instanceId }) => nodes.at(instanceId).length > 0);
  const names = unique([
    ...known,
    ...tagged.filter(isThisCluster).map(({ name }) => name),
    ...members.flatMap((member) => member?.group ?? []),
  ]);
  const groups = (await Promise.all(names.map((name) => fleet.findGroup(name)))).filter((group) => group !== undefined);

  const ungrouped = await Promise.all(labelled.filter((_, at) => !members[at]).map((id) => fleet.machine(id)));
  const instanceIds = unique([
    ...groups.flatMap((group) => group.members.filter(isLive).map(({ instanceId }) => instanceId)),
    ...ungrouped.flatMap((machine) => (machine?.state === 'running' ? machine.instanceId : [])),
  ]);
  const seatOf = async (instanceId: string): Promise<Seat> => {
    const node = await cluster.nodeOf({ instanceId });
    return { instanceId, node, pods: node ? await cluster.listPodsOn(node.name, { consistent: true }) : [] };
  };
  return { groups, seats: await Promise.all(instanceIds.map(seatOf)) };
}

async function findVolumes({ aws, settings }: Task, seats: Seat[]): Promise<EtcdVolume[]> {
  const pages = paginateDescribeVolumes(
    { client: aws.ec2, pageSize: 500 },
    { Filters: [{ Name: 'tag-key', Values: [`${ETCD_TAG}*`] }] },
  );
  const found: EtcdVolume[] = [];
  for await (const { Volumes = [] } of pages) {
    for (const { VolumeId: id = '', Tags = [], Attachments = [] } of Volumes) {
      const tags = Object.fromEntries(Tags.map(({ Key = '', Value = '' }) => [Key, Value]));
      const attachedTo = Attachments.find(({ State }) => State === 'attached')?.InstanceId;
      const isOurs = isClusterTagged(tags, settings.cluster) || seats.some((seat) => seat.instanceId === attachedTo);
      for (const [key, membership] of isOurs ? Object.entries(tags) : []) {
        if (key.startsWith(ETCD_TAG)) found.push({ id, etcd: key.slice(ETCD_TAG.length), membership, attachedTo });
      }
    }
  }
  return found;
}
