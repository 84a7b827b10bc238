import type { Group } from '../clients/aws';
import type { Node } from '../clients/kubernetes';
import { isControlPlaneNode, isTaggedControlPlane } from '../etcd/control-plane';
import type { PinState } from '../rollback/pin';
import { unique } from '../runtime/lists';
import { some } from '../runtime/text';

// Times are ISO 8601 strings: these objects are what `groups --json` prints.

/** In the order in which a whole cluster is cycled. */
export const ROLES = ['control-plane', 'api-server', 'node', 'bastion'] as const;
export type Role = (typeof ROLES)[number];

export interface Inventory {
  cluster: string;
  region: string;
  groups: GroupReport[];
  /** Nodes that are not an instance of any of the groups. */
  otherNodes: { name: string; instanceId?: string; reason: string }[];
  warnings: string[];
}

export interface GroupReport {
  name: string;
  role: Role;
  zones: string[];
  min: number;
  max: number;
  desired: number;
  /** What it would launch now. Unset when that cannot be read. */
  launches?: string;
  /** What rollbacks have left on it. Unset by a worker of the first release. */
  pins?: PinState[];
  /** The images of its instances. A deregistered one has no name. */
  images: { id: string; name?: string; createdAt?: string }[];
  /** Those of its warm pool too. */
  instances: InstanceReport[];
  /** Instances that were taken out of it for inspection, and when each is terminated. */
  kept?: { id: string; state: string; until: string }[];
  warnings: string[];
}

export interface InstanceReport {
  id: string;
  node: string | null;
  /** Its lifecycle state in the group. */
  state: string;
  zone: string;
  type?: string;
  image?: string;
  launchedAt?: string;
  needsUpdate: boolean;
  reasons: string[];
  /** Set if it looks broken. It is `broken`, and needs replacing, once that has lasted until `brokenAt`. */
  unhealthy?: { broken: boolean; symptom: string; brokenAt: string; optOut?: string };
}

/** From kops' tags on the group, or the labels of its Nodes. */
export function roleOf({ tags }: Pick<Group, 'tags'>, nodes: Pick<Node, 'labels'>[]): Role {
  const isMarked = (name: string) =>
    `k8s.io/role/${name}` in tags || nodes.some(({ labels }) => `node-role.kubernetes.io/${name}` in labels);
  if (isTaggedControlPlane({ tags }) || nodes.some(isControlPlaneNode)) return 'control-plane';
  if (isMarked('apiserver') || isMarked('api-server')) return 'api-server';
  return isMarked('bastion') && !isMarked('node') ? 'bastion' : 'node';
}

export const isKarpenters = ({ labels }: Pick<Node, 'labels'>) =>
  'karpenter.sh/nodepool' in labels || 'karpenter.sh/provisioner-name' in labels;

export const KARPENTER_REASON = 'Karpenter manages it, and replaces its nodes by itself when they drift';

export function eksWarning({ name, tags }: Group): string | undefined {
  const nodeGroup = tags['eks:nodegroup-name'];
  if (nodeGroup === undefined) return undefined;
  return (
    `EKS manages ${name} as node group ${nodeGroup}. It drains and resizes the group by itself, and may report ` +
    'changes from outside as a health issue. Prefer aws eks update-nodegroup-version, and never run both at once'
  );
}

export const isRegionName = (name: string) => /^[a-z]{2,}(-[a-z]+)+-\d+$/.test(name);

/** The zones of EC2 Nodes that the region does not have. */
export function foreignZones(nodes: Node[], zones: ReadonlyMap<string, string>): string[] {
  return unique(nodes.flatMap(({ instanceId, zone }) => (instanceId && zone && !zones.has(zone) ? zone : [])));
}

/** `zones` gives the state of each of the region's. */
export function zoneWarning({ name, zones: own }: Group, zones: ReadonlyMap<string, string>): string | undefined {
  const unusable = own.filter((zone) => zones.get(zone) !== 'available');
  if (unusable.length === 0) return undefined;
  const states = unusable.map((zone) => `${zone} (${zones.get(zone) ?? 'not in the region'})`);
  return `${name} may fail to launch in ${some(states)}`;
}
