import { type Clients, createClients } from '../../activities/clients';
import { toNode } from '../../activities/clients/kubernetes/convert';
import { Transport } from '../../activities/clients/kubernetes/transport';
import { Denial, Refusal } from '../../activities/runtime/refusal';
import { DriftDetector } from '../../activities/schedule/drift';
import type { Node } from '../../model/clients/kubernetes';
import { InputError, problemOf } from '../../model/input/errors';
import { machinesFromAws, type ReadGroup, regionOf } from '../../model/rehearsal/groups';
import { type Kind, KIND_NAMES, KINDS, noObjects, type ObjectOf } from '../../model/rehearsal/objects';
import { omitted } from '../../model/rehearsal/omissions';
import { refuseBeyondLimits, type Snapshot } from '../../model/rehearsal/snapshot';
import { toSnapshot } from '../../model/rehearsal/take';
import { unique } from '../../model/runtime/lists';
import { reasonOf, some } from '../../model/runtime/text';
import { DEFAULT_SETTINGS } from '../../model/settings';

export interface SnapshotOptions {
  /** Default: every group that has a node in the cluster. */
  groups?: string[];
  /** Groups to describe besides those, although they may have no node. */
  alsoGroups?: string[];
  /** Default: `KUBECONFIG`, or the user's file. */
  kubeconfig?: string;
  /** Default: the kubeconfig's current one. */
  context?: string;
}

/** They only add to what a report says was not modelled. */
const OPTIONAL: Kind[] = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'];

/** Reads the cluster and its groups with the credentials of this process. It only lists and describes. */
export async function takeSnapshot({ groups = [], alsoGroups = [], ...access }: SnapshotOptions): Promise<Snapshot> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const takenAt = new Date().toISOString();
  const { objects, nodes, unread } = await readCluster(access);
  const region = regionOf(objects.Node);
  const settings = { ...DEFAULT_SETTINGS, cluster: '' };
  const clients = createClients({ settings, ...access, allowedHosts: [], aws: { region, rate: 10 } });
  try {
    const machines = machinesFromAws(objects.Node, await readGroups(clients, nodes, groups, alsoGroups));
    machines.notModelled.push(...omitted('not-read', unread));
    return toSnapshot(objects, machines, { takenAt });
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    const mend = 'Without AWS credentials, give rehearse --from what kubectl get prints';
    throw new Error(`The groups could not be read: ${reasonOf(cause)}\n${mend}`, { cause });
  } finally {
    clients.cluster.close();
  }
}

async function readCluster({ kubeconfig, context }: SnapshotOptions) {
  const api = new Transport(kubeconfig, context);
  const objects = noObjects();
  const nodes: Node[] = [];
  const unread: string[] = [];
  let pods = 0;
  const keep = (kind: Kind, raw: { metadata?: { name?: string }; status?: { phase?: string } }) => {
    const { data, error } = KINDS[kind].schema.safeParse(raw);
    if (error) throw new InputError(error.issues.map(problemOf), `${kind} ${raw.metadata?.name ?? ''}`);
    (objects[kind] as ObjectOf<Kind>[]).push(data);
    if (kind === 'Node') nodes.push(toNode(raw));
    if (kind === 'Pod' && raw.status?.phase !== 'Succeeded' && raw.status?.phase !== 'Failed') pods += 1;
    refuseBeyondLimits({ nodes: nodes.length, pods });
  };
  try {
    for (const kind of KIND_NAMES) {
      const { apiVersion, resource } = KINDS[kind];
      try {
        await api.list(`/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/${resource}`, (raw) => keep(kind, raw));
      } catch (cause) {
        // Any other refusal is about the kubeconfig.
        if (!(cause instanceof Denial))
          throw cause instanceof Refusal ? new InputError([{ message: cause.message }]) : cause;
        if (!OPTIONAL.includes(kind))
          throw new Error(`You may not list ${resource} in all namespaces, which a snapshot needs`, { cause });
        unread.push(resource);
      }
    }
    return { objects, nodes, unread };
  } finally {
    api.close();
  }
}

async function readGroups(clients: Clients, nodes: Node[], named: string[], also: string[]): Promise<ReadGroup[]> {
  const { fleet } = clients;
  const members = await Promise.all(nodes.flatMap(({ instanceId }) => (instanceId ? fleet.member(instanceId) : [])));
  const found = unique(members.flatMap((member) => member?.group ?? [])).sort();
  const detector = await DriftDetector.of(clients, nodes);
  const read = async (name: string): Promise<ReadGroup> => {
    const group = await fleet.findGroup(name);
    // A group whose instances are no Nodes here most likely belongs to another cluster than the kubeconfig's.
    if (!group || (group.members.length > 0 && !found.includes(name))) {
      const message = `The cluster has no Auto Scaling group ${name}, but ${some(found, 10) || 'none'}. Check the name and the kubeconfig's context, or give a NodeGroup with -f`;
      throw new InputError([{ message }]);
    }
    const { stale, problem } = await detector.findStale([group], undefined);
    return { group, stale: problem === undefined ? stale : undefined };
  };
  return Promise.all(unique([...(named.length > 0 ? named : found), ...also]).map(read));
}
