import { paginateDescribeVolumes } from '@aws-sdk/client-ec2';
import { type Group, isClusterTagged, liveIdsOf } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import type { Quorum } from '../../model/etcd/quorum';
import {
  CONTROL_PLANE_TAGS,
  controlPlaneQuorum,
  ETCD_TAG,
  type EtcdVolume,
  isControlPlaneNode,
  isTaggedControlPlane,
  nodeEtcdNames,
  nodeEtcdQuorum,
  type ControlPlaneInstance,
} from '../../model/etcd/control-plane';
import { unique } from '../../model/runtime/lists';
import type { View } from '../clients/kubernetes/informer';
import type { Task } from '../runtime/task';
import { askMember } from './members';

export const isControlPlaneGroup = (group: Group, nodes: View<Node>) =>
  isTaggedControlPlane(group) || group.members.some(({ instanceId }) => nodes.at(instanceId).some(isControlPlaneNode));

/**
 * The control plane, and each etcd on its nodes. `known` names groups that belong to it: an untagged group whose only
 * node has just gone could not be found otherwise.
 */
export async function readControlPlane(task: Task, known: string[]): Promise<Quorum[]> {
  const { controlPlaneNodes, etcdEndpoints } = task.settings;
  const { groups, instances } = await findControlPlaneInstances(task, known);
  const volumes = await findVolumes(task, instances);
  const readEtcd = async (name: string) => {
    const endpoint = etcdEndpoints[name];
    const askAt = async (at: string, { instanceId, node }: ControlPlaneInstance) =>
      [instanceId, await askMember(task, { name, endpoint: at }, node?.address)] as const;
    const answers = endpoint
      ? new Map(await Promise.all(instances.map((instance) => askAt(endpoint, instance))))
      : undefined;
    const own = volumes.filter(({ etcd }) => etcd === name);
    return nodeEtcdQuorum({ name, volumes: own, answers }, instances, controlPlaneNodes);
  };
  const etcds = await Promise.all(nodeEtcdNames(volumes, etcdEndpoints).map(readEtcd));
  return [controlPlaneQuorum(instances, groups, controlPlaneNodes), ...etcds];
}

/** AWS says which instances count: a Node stays Ready for a while after its machine has gone. */
async function findControlPlaneInstances({ cluster, fleet, settings }: Task, known: string[]) {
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
    ...groups.flatMap(liveIdsOf),
    ...ungrouped.flatMap((machine) => (machine?.state === 'running' ? machine.instanceId : [])),
  ]);
  const readInstance = async (instanceId: string): Promise<ControlPlaneInstance> => {
    const node = await cluster.nodeOf({ instanceId });
    return { instanceId, node, pods: node ? await cluster.listPodsOn(node.name) : [] };
  };
  return { groups, instances: await Promise.all(instanceIds.map(readInstance)) };
}

async function findVolumes({ aws, settings }: Task, instances: ControlPlaneInstance[]): Promise<EtcdVolume[]> {
  const pages = paginateDescribeVolumes(
    { client: aws.ec2, pageSize: 500 },
    { Filters: [{ Name: 'tag-key', Values: [`${ETCD_TAG}*`] }] },
  );
  const found: EtcdVolume[] = [];
  for await (const { Volumes = [] } of pages) {
    for (const { VolumeId: id = '', Tags = [], Attachments = [] } of Volumes) {
      const tags = Object.fromEntries(Tags.map(({ Key = '', Value = '' }) => [Key, Value]));
      const attachedTo = Attachments.find(({ State }) => State === 'attached')?.InstanceId;
      const isOurs =
        isClusterTagged(tags, settings.cluster) || instances.some((instance) => instance.instanceId === attachedTo);
      for (const [key, membership] of isOurs ? Object.entries(tags) : []) {
        if (key.startsWith(ETCD_TAG)) found.push({ id, etcd: key.slice(ETCD_TAG.length), membership, attachedTo });
      }
    }
  }
  return found;
}
