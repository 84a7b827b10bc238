import type { Amount } from '../cycle/request';
import { HOUR, MINUTE, SECOND } from '../runtime/duration';
import { groupBy } from '../runtime/lists';
import { count, some } from '../runtime/text';
import type { Replaced } from './log';
import type { BrokenNodePolicy } from './policy';
import { type Diagnosis, isCounted } from './symptoms';

/** A kubelet renews its Lease every ten seconds, and Kubernetes notices a silent one within a minute. */
const STALE_LEASE_MS = 3 * MINUTE;
/** A node that came into its group this soon after another was taken out is that one's replacement. */
const REPLACEMENT_COMES_WITHIN_MS = HOUR;
/** A replacement that has run well for this long is no evidence against its image. */
const PROVEN_AFTER_MS = 24 * HOUR;
/** One may be bad luck. */
const MOST_BROKEN_REPLACEMENTS = 1;
const MOST_NAMED = 10;

/** Why what Kubernetes shows may not be what is so. */
type Doubt = 'no-nodes' | 'no-provider-id' | 'stale-leases';

/** Why no broken node is replaced. `nodes` are some of those that show it. It is part of `status --json`. */
export type Brake = { nodes: string[]; total: number } & (
  | { on: 'group' | 'zone' | 'cluster'; name?: string; of: number; limit: number }
  | { on: 'replacements'; name: string }
  | { on: 'view'; doubt: Doubt }
);

export interface BrakeFacts {
  /** All of the cluster's. */
  hosts: Diagnosis[];
  /** Instances without a Node, whose address is that of a Node without a provider id. */
  unmatched: string[];
  /** When each kubelet last renewed its Lease, by the Node's name, as far as that can be read. */
  leases: ReadonlyMap<string, number>;
  replaced: Replaced[];
  /** What the groups in `replaced` launch now. */
  launches: ReadonlyMap<string, string | undefined>;
  now: number;
}

/** The brakes that keep the nodes of these groups from being replaced, with the one that explains most first. */
export function brakesOn(groups: readonly string[], facts: BrakeFacts, policy: BrokenNodePolicy): Brake[] {
  if (policy.ignoreBrakes) return [];
  const counted = facts.hosts.filter(isCounted);
  const over = (on: keyof BrokenNodePolicy['limits'], name: string | undefined, hosts: Diagnosis[]) => {
    const suspects = hosts.filter(({ symptom }) => symptom);
    const limit = limitOf(policy.limits[on], hosts.length);
    return suspects.length > limit ? [{ on, name, ...naming(suspects), of: hosts.length, limit }] : [];
  };
  const byGroup = groupBy(counted, ({ group }) => group);
  const crowded = [
    groups.flatMap((name) => over('group', name, byGroup.get(name) ?? [])),
    // Any zone: while one is away, the others carry its load.
    [...groupBy(counted, ({ zone }) => zone)].flatMap(([name, hosts]) => (name ? over('zone', name, hosts) : [])),
    over('cluster', undefined, counted),
  ].flat();
  return [
    ...doubtsAbout(facts, policy),
    ...groups.flatMap((name) => brokenReplacements(name, facts)),
    ...crowded.sort((a, b) => b.total - a.total || a.of - b.of),
  ];
}

/** It holds for every group alike. */
export const isClusterWide = ({ on }: Brake) => on !== 'group' && on !== 'replacements';

/** Rounded up, so that one node can always be replaced, however small its group. */
const limitOf = (amount: Amount, size: number) =>
  typeof amount === 'number' ? amount : Math.ceil((size * parseInt(amount, 10)) / 100);

function naming(hosts: { name: string }[]) {
  const names = hosts.map(({ name }) => name).sort();
  return { nodes: names.slice(0, MOST_NAMED), total: names.length };
}

function doubtsAbout({ hosts, unmatched, leases, now }: BrakeFacts, { limits }: BrokenNodePolicy): Brake[] {
  const doubt = (kind: Doubt, about: { name: string }[]): Brake[] => [{ on: 'view', doubt: kind, ...naming(about) }];
  if (hosts.length > 0 && !hosts.some(({ node }) => node)) return doubt('no-nodes', hosts);
  const misread = hosts.filter(({ name }) => unmatched.includes(name));
  if (misread.length > 0) return doubt('no-provider-id', misread);
  const ready = hosts.filter(({ name, node }) => node?.ready && leases.has(name));
  const silent = ready.filter(({ name }) => now - (leases.get(name) ?? now) > STALE_LEASE_MS);
  const isWidespread = silent.length > limitOf(limits.cluster, ready.length) || silent.length === ready.length;
  return silent.length > 0 && isWidespread ? doubt('stale-leases', silent) : [];
}

function brokenReplacements(group: string, { hosts, replaced, launches }: BrakeFacts): Brake[] {
  const earlier = replaced.filter((each) => each.group === group && each.launches === launches.get(group));
  const present = hosts.flatMap(({ symptom, ...host }) =>
    symptom && host.group === group ? { ...host, brokeAt: symptom.since } : [],
  );
  const byInstance = new Map([...earlier, ...present].map((each) => [each.instanceId, each]));
  const failed = [...byInstance.values()].filter(
    ({ instanceId, startedAt, brokeAt }) =>
      brokeAt - startedAt < PROVEN_AFTER_MS &&
      earlier.some(
        (other) =>
          other.instanceId !== instanceId &&
          // Kubernetes rounds a Node's creation down to the second.
          startedAt + SECOND > other.askedAt &&
          startedAt <= other.at + REPLACEMENT_COMES_WITHIN_MS,
      ),
  );
  return failed.length > MOST_BROKEN_REPLACEMENTS ? [{ on: 'replacements', name: group, ...naming(failed) }] : [];
}

const DOUBTS: Record<Doubt, (nodes: string) => string> = {
  'no-nodes': () => "Kubernetes shows no Node at all. Check the worker's kubeconfig and the API server",
  'no-provider-id': (nodes) =>
    `a Node without a provider id has the address of ${nodes}, which may have joined after all. Check the cloud controller manager`,
  'stale-leases': (nodes) =>
    `Kubernetes calls ${nodes} Ready, but no heartbeat has come for minutes. Check the controller manager, the API server and the worker's clock`,
};

export function describeBrake(brake: Brake): string {
  const nodes =
    brake.total > 3 ? `${brake.nodes.slice(0, 3).join(', ')} and ${brake.total - 3} more` : some(brake.nodes);
  const stopped = 'No broken node is replaced';
  if (brake.on === 'view')
    return `${stopped}, since the fault may be in what noderoll sees: ${DOUBTS[brake.doubt](nodes)}`;
  if (brake.on === 'replacements') {
    return `${stopped} in ${brake.name}, since its replacements break too (${nodes}). Publish a mended launch template`;
  }
  const where = brake.on === 'cluster' ? 'the cluster' : `${brake.on} ${brake.name ?? ''}`;
  const figures = `${brake.total} of the ${count(brake.of, 'node')} in ${where} look broken (${nodes}), and the limit is ${brake.limit}`;
  return `${stopped}, since ${figures}. Look for a common cause`;
}
