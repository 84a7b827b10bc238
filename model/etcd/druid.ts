import type { Node, Pod } from '../clients/kubernetes';
import { moverOf, type Quorum, type QuorumMember, type Sidecar } from './quorum';
import { truncate } from '../runtime/text';

interface DruidTls {
  tlsCASecretRef?: { name?: string; dataKey?: string };
}

/** etcd-druid's `Etcd` resource, old and new, cut down to what is read. */
export interface DruidEtcd {
  metadata: {
    namespace: string;
    name: string;
    generation?: number;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  spec?: {
    replicas?: number;
    etcd?: { tls?: DruidTls };
    backup?: { port?: number; store?: object; tls?: DruidTls };
  };
  status?: {
    observedGeneration?: number;
    ready?: boolean;
    lastError?: string;
    lastErrors?: { code?: string; description?: string }[];
    lastOperation?: { type: string; state: string };
    conditions?: { type: string; status: string }[];
    members?: { name: string; role?: string; status?: string }[];
  };
}

export type MemberPod = Pod & { address?: string };

const SIDECAR_PORT = 8080;
const OPERATIONS = ['druid.gardener.cloud/operation', 'gardener.cloud/operation'];

const druidKey = ({ metadata }: DruidEtcd) => `etcd/${metadata.namespace}/${metadata.name}`;

export const isMemberOf = ({ metadata }: DruidEtcd, { namespace, owner }: Pod) =>
  namespace === metadata.namespace && owner?.kind === 'StatefulSet' && owner.name === metadata.name;

export function druidQuorum(etcd: DruidEtcd, pods: MemberPod[], nodeNamed: (name: string) => Node | undefined): Quorum {
  const { metadata, spec, status = {} } = etcd;
  const denies = (type: string) => status.conditions?.some((each) => each.type === type && each.status !== 'True');
  // Each part of such an etcd can look healthy by itself. Older sidecars leave the condition Unknown.
  const isSplit = status.conditions?.some((each) => each.type === 'ClusterIDMismatch' && each.status === 'True');
  const memberOf = (pod: MemberPod): QuorumMember => {
    // A member's name is its pod's, perhaps with a prefix.
    const listed = status.members?.find(({ name }) => name === pod.name || name.endsWith(`-${pod.name}`));
    const node = nodeNamed(pod.nodeName ?? '');
    return {
      name: pod.name,
      instanceId: node?.instanceId,
      address: pod.address,
      movedBy: moverOf(node),
      leader: listed?.role === 'Leader',
      problem: problemOf(pod, node, listed?.status),
    };
  };
  return {
    key: druidKey(etcd),
    title: `${metadata.labels?.class === 'important' ? 'important ' : ''}etcd ${metadata.namespace}/${metadata.name}`,
    size: spec?.replicas ?? 1,
    members: pods.filter((pod) => isMemberOf(etcd, pod)).map(memberOf),
    faults: [
      ...reconciliationFaults(etcd),
      ...(denies('AllMembersUpdated') ? ['its members are being updated'] : []),
      ...(isSplit ? ['its members have different cluster ids'] : []),
    ],
    // The condition Ready means only quorum, and counts a member of unknown status as alive.
    symptoms: status.ready !== true || denies('AllMembersReady') ? ['its status says that it is not ready'] : [],
    onControlPlane: false,
    sidecar: sidecarOf(etcd),
  };
}

/** The status comes from leases, and goes on saying Ready for over a minute after a member has died. */
function problemOf(pod: Pod, node: Node | undefined, status: string | undefined): string | undefined {
  if (pod.deletion) return 'is shutting down';
  if (!pod.ready) return `has a pod that is not ready${pod.trouble ? ` (${pod.trouble})` : ''}`;
  if (!node?.ready) return 'is on a node that is not Ready';
  return status === 'Ready' ? undefined : `is ${status ?? 'missing'} in the resource's status`;
}

function reconciliationFaults({ metadata, status = {} }: DruidEtcd): string[] {
  const [listed] = status.lastErrors ?? [];
  const error = listed ? (listed.description ?? listed.code ?? 'no reason given') : status.lastError;
  if (error) return [`etcd-druid reports an error: ${truncate(error, 200)}`];
  if (metadata.deletionTimestamp) return ['it is being deleted'];
  if (status.observedGeneration !== metadata.generation) return ['etcd-druid has not reconciled its latest change'];
  const pending = OPERATIONS.find((key) => metadata.annotations?.[key]);
  if (pending) return [`the operation in its annotation ${pending} is pending`];
  const { type = '', state = 'Succeeded' } = status.lastOperation ?? {};
  return state === 'Succeeded' ? [] : [`etcd-druid's last operation, ${type}, is in state ${state}`];
}

function sidecarOf({ metadata: { namespace, name }, spec = {} }: DruidEtcd): Sidecar | undefined {
  if (!spec.backup?.store) return undefined;
  // Before the sidecar had settings of its own, it shared etcd's.
  const authority = (spec.backup.tls ?? spec.etcd?.tls)?.tlsCASecretRef;
  const tls = authority && {
    serverName: `${name}-client.${namespace}`,
    caSecret: authority.name ?? '',
    // By default etcd-druid mounts the first, and reads the second when it calls the sidecar itself.
    caKeys: authority.dataKey ? [authority.dataKey] : ['ca.crt', 'bundle.crt'],
  };
  return { namespace, port: spec.backup.port ?? SIDECAR_PORT, tls };
}
