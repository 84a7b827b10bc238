import type { V1ControllerRevision, V1DaemonSet } from '@kubernetes/client-node';
import type { Group, Machine, Member } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import { describeLaunches, driftOf, REVISION_LABEL, type Rollout } from '../../model/schedule/drift';
import { unique } from '../../model/runtime/lists';
import { toDaemonSet } from '../clients/kubernetes/convert';
import type { Clients } from '../clients';
import { Refusal } from '../runtime/refusal';
import { launchesOf } from './launches';

export interface Examined {
  member: Member;
  machine?: Machine;
  node?: Node;
  reasons: string[];
}

export interface GroupDrift {
  instances: Examined[];
  launches?: string;
  /** Why its launch template could not be compared. */
  problem?: string;
}

/** Judges instances against one reading of the cluster. */
export class DriftDetector {
  private readonly byInstance: Map<string | undefined, Node>;

  private constructor(
    private readonly task: Clients,
    nodes: Node[],
    private readonly rollouts: Rollout[],
    readonly warnings: string[],
  ) {
    this.byInstance = new Map(nodes.map((node) => [node.instanceId, node]));
  }

  static async of(task: Clients, nodes: Node[]): Promise<DriftDetector> {
    try {
      return new DriftDetector(task, nodes, await readRollouts(task), []);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return new DriftDetector(task, nodes, [], [`OnDelete DaemonSets were not checked. ${error.message}`]);
    }
  }

  /** The ids of the groups' instances that need an update. */
  async findStale(groups: Group[], maxAgeMs: number | undefined) {
    const drifts = await Promise.all(groups.map((group) => this.examine(group, maxAgeMs)));
    const stale = drifts.flatMap(({ instances }) => instances.filter(({ reasons }) => reasons.length > 0));
    return {
      stale: new Set(stale.map(({ member }) => member.instanceId)),
      launches: drifts.map(({ launches }) => launches).join('; '),
      problem: drifts.find(({ problem }) => problem)?.problem,
      warnings: this.warnings,
    };
  }

  async examine(group: Group, maxAgeMs: number | undefined, members = group.members): Promise<GroupDrift> {
    const { task, rollouts } = this;
    // Read after the members, so that no instance can be of a newer version than the one that it is held against.
    const { launches, problem } = await launchesOf(task, group);
    const pods = rollouts.length > 0 ? await task.cluster.pods.view() : undefined;
    const judge = async (member: Member): Promise<Examined> => {
      const machine = await task.fleet.machine(member.instanceId);
      const node = this.byInstance.get(member.instanceId);
      const facts = { member, machine, node, launches, rollouts, maxAgeMs, now: Date.now() };
      return { member, machine, node, reasons: driftOf({ ...facts, pods: (node && pods?.at(node.name)) ?? [] }) };
    };
    return { instances: await Promise.all(members.map(judge)), launches: describeLaunches(launches), problem };
  }
}

/** The newest revision of each `OnDelete` DaemonSet. A rollback renumbers the old revision, so it counts as newest. */
async function readRollouts({ cluster: { api } }: Clients): Promise<Rollout[]> {
  const { items } = await api.list('/apis/apps/v1/daemonsets', (raw: V1DaemonSet) => {
    const { namespace, name, uid } = toDaemonSet(raw);
    return raw.spec?.updateStrategy?.type === 'OnDelete' ? [{ namespace, name, uid }] : [];
  });
  const daemonSets = items.flat();
  const lists = unique(daemonSets.map(({ namespace }) => namespace)).map((namespace) =>
    api.list(`/apis/apps/v1/namespaces/${namespace}/controllerrevisions`, toRevision, {
      labelSelector: REVISION_LABEL,
    }),
  );
  const revisions = (await Promise.all(lists)).flatMap((list) => list.items).sort((a, b) => b.number - a.number);
  return daemonSets.flatMap((daemonSet) => {
    const revision = revisions.find(({ owner }) => owner === daemonSet.uid)?.hash;
    return revision === undefined ? [] : { ...daemonSet, revision };
  });
}

function toRevision({ metadata, revision }: V1ControllerRevision) {
  const owner = metadata?.ownerReferences?.find(({ controller }) => controller)?.uid;
  return { owner, number: revision, hash: metadata?.labels?.[REVISION_LABEL] };
}
