import { type Group, isLive } from '../../model/clients/aws';
import { type Candidate, chooseExtras } from '../../model/cycle/extras';
import type { Spare } from '../../model/cycle/ledger';
import { DEFAULT_DRAIN } from '../../model/cycle/request';
import { sizesByZone } from '../../model/cycle/zones';
import { RETIREMENT, SHIELDED_BY } from '../../model/retirement/marks';
import { isMovable } from '../../model/retirement/pods';
import type { Task } from '../runtime/task';

/** How to tell the replacements of a cycle, beside the mark that it has put on their Nodes. */
export interface Replacements {
  /** The cycle's id. */
  owner: string;
  /** Those that it had not used, if its ledger is at hand. */
  spares?: Pick<Spare, 'instanceId' | 'waitingFor'>[];
  /** If not: any instance launched since then. */
  launchedSince?: number;
}

/** Which replacements a group should give back, for healing and for `repair`. An old node is never among them. */
export async function extrasOf(
  { cluster, fleet }: Task,
  group: Group,
  amount: number,
  { owner, spares = [], launchedSince = Infinity, firstImbalance = 0 }: Replacements & { firstImbalance?: number },
) {
  const [listed, pods] = await Promise.all([cluster.listNodes(), cluster.pods.view()]);
  const nodes = new Map(listed.map((node) => [node.instanceId, node]));
  const unused = new Map(spares.map((spare) => [spare.instanceId, spare]));
  const candidates = await Promise.all(
    group.members.filter(isLive).map(async ({ instanceId, zone }): Promise<Candidate[]> => {
      const [node, spare] = [nodes.get(instanceId), unused.get(instanceId)];
      const launchedAt = (await fleet.machine(instanceId))?.launchedAt ?? Date.now();
      const isReplacement = node?.annotations[SHIELDED_BY] === owner || launchedAt >= launchedSince;
      if (!spare && (!isReplacement || (node && RETIREMENT in node.annotations))) return [];
      const ready = spare ? spare.waitingFor === undefined : (node?.ready ?? false);
      const movable = pods.at(node?.name ?? '').filter((pod) => isMovable(pod, DEFAULT_DRAIN));
      return [{ instanceId, nodeName: node?.name, zone, ready, used: !spare, launchedAt, pods: movable.length }];
    }),
  );
  return chooseExtras(candidates.flat(), amount, { sizes: sizesByZone(group), firstImbalance });
}

export interface ExtrasRequest extends Pick<Replacements, 'spares'> {
  group: string;
  amount: number;
  /** Instances that are being given back already. */
  leaving: string[];
  firstImbalance: number;
  /** A spare that the zones need may yet become ready. Until then, nothing is chosen. */
  mayWait: boolean;
}

/** For a cycle that heals: the instances to retire next. */
export async function findExtras(task: Task, { group: name, amount, leaving, mayWait, ...rest }: ExtrasRequest) {
  const group = await task.fleet.currentGroup(name, task);
  const members = group.members.filter(({ instanceId }) => !leaving.includes(instanceId));
  const { plain, even, keepsUnready } = await extrasOf(task, { ...group, members }, amount, {
    ...rest,
    owner: task.workflowId,
  });
  const chosen = keepsUnready ? (mayWait ? [] : plain) : even;
  return chosen.map(({ instanceId, nodeName, zone }) => ({ instanceId, nodeName, zone }));
}
