import { isDeepStrictEqual } from 'node:util';
import type { Group, Member } from '../model/aws';
import { describeLaunches, type Launch, STALE_SPARE } from '../model/drift';
import { awaitedWorkloads, type Slot } from '../model/gate';
import { retirementId } from '../model/ids';
import { compare, type GroupView, type Ledger, owed, reconcile, type Spare } from '../model/ledger';
import { whyNotReady } from '../model/readiness';
import type { HealthCheck } from '../model/request';
import { fittingLines } from '../model/sizes';
import { truncate } from '../model/text';
import { findClosed } from './coordination';
import { launchesOf, staleAmong } from './fleet/launches';
import { Again } from './kubernetes/cluster';
import { addressed } from './node-checks';
import type { Task } from './task';
import { sleep, untilNextTick } from './time';

/** A change of wording alone waits this long, so that pods starting one by one do not fill the history. */
const WORDING_DELAY_MS = 1500;
/** With nothing expected of a group, it is read at every fifth poll. */
const IDLE_POLLS = 5;

export interface Watchlist {
  /** A group's template is read only if `launches` says what it was. */
  groups: { ledger: Ledger; lastingTaints: string[]; launches?: string }[];
  healthChecks: HealthCheck[];
  slots: Slot[];
  /** Among how many nodes the room in a payload is shared. */
  load: number;
  /** Instances whose retirement should be running. */
  retiring: string[];
}

export interface Sighting {
  /** In the order of the watchlist's groups. */
  groups: GroupView[];
  /** In the same order: what the group launches, where that has changed. */
  launches: (string | null)[];
  /** For each settling slot, by instance: what it still waits for. */
  slots: Record<string, string[]>;
  /** Instances whose retirement has closed. */
  silent: string[];
}

/** Looks at a cycle's groups, replacements and workloads once. */
export function look(task: Task, watchlist: Watchlist): Promise<Sighting> {
  return new Watcher(task, watchlist).see();
}

/** Returns as soon as what it sees differs from what the watchlist says. */
export function watch(task: Task, watchlist: Watchlist): Promise<Sighting> {
  const watcher = new Watcher(task, watchlist);
  const { livenessIntervalMs, cluster } = task.settings;
  const tellWordingAt = Date.now() + WORDING_DELAY_MS;
  let checkLivenessAt = Date.now() + livenessIntervalMs;

  return task.cluster.until(task.signal, async () => {
    const sighting = await watcher.see();
    if (Date.now() >= checkLivenessAt) {
      checkLivenessAt = Date.now() + livenessIntervalMs;
      const closed = await findClosed(
        task,
        watchlist.retiring.map((id) => retirementId(cluster, id)),
      );
      sighting.silent = watchlist.retiring.filter((id) => closed.includes(retirementId(cluster, id)));
    }
    const news = newsIn(sighting, watchlist);
    if (news === 'facts' || (news === 'wording' && Date.now() >= tellWordingAt)) return sighting;
    const keys = [
      ...sighting.groups.flatMap(({ fresh }) =>
        fresh.flatMap(({ instanceId, nodeName = '' }) => [instanceId, nodeName]),
      ),
      ...watchlist.slots.flatMap(({ settling, workloads }) => (settling ? workloads.map(({ uid }) => uid) : [])),
    ];
    return new Again(keys, Math.min(watcher.readAgainAt, checkLivenessAt, news ? tellWordingAt : Infinity));
  });
}

function newsIn(sighting: Sighting, watchlist: Watchlist): 'facts' | 'wording' | undefined {
  const before = watchlist.groups.map(({ ledger }) => ledger);
  const after = before.map((ledger, at) => (sighting.groups[at] ? reconcile(ledger, sighting.groups[at]) : ledger));
  const differ = (part: (ledger: Ledger) => unknown) =>
    JSON.stringify(before.map(part)) !== JSON.stringify(after.map(part));
  const facts = ({ surplus, old, vacated, others, spares, launchProblem }: Ledger) => [
    [surplus, old.length, vacated.length, others.length, launchProblem !== undefined],
    spares
      .map((spare) => [spare.instanceId, spare.nodeName, spare.waitingFor === undefined, spare.failingCheck])
      .sort(),
  ];
  const wording = ({ spares, launchProblem }: Ledger) => [
    launchProblem,
    spares.map(({ waitingFor }) => waitingFor).sort(),
  ];
  const settling = watchlist.slots.filter((slot) => slot.settling);
  const passed = settling.some(({ instanceId }) => sighting.slots[instanceId]?.length === 0);
  if (passed || sighting.launches.some(Boolean) || sighting.silent.length > 0 || differ(facts)) return 'facts';
  const reworded = settling.some(
    ({ instanceId, waitingFor }) => !isDeepStrictEqual(waitingFor, sighting.slots[instanceId]),
  );
  return reworded || differ(wording) ? 'wording' : undefined;
}

interface Reading {
  group: Group;
  launchProblem?: string;
  launches: Launch[];
  /** Fresh instances that came stale from the warm pool. */
  stale: string[];
}

/** Reads AWS and the health checks once a poll, and the cluster's mirrors whenever asked. */
class Watcher {
  readAgainAt = 0;
  private readings: Reading[] = [];
  private readonly probes = new Map<string, Pick<Spare, 'checksPassed' | 'failingCheck' | 'waitingFor'>>();
  private readonly templates = new Map<string, { key: string; until: number; launches: Launch[] }>();
  private readonly checksPassed = new Map<string, number>();

  constructor(
    private readonly task: Task,
    private readonly watchlist: Watchlist,
  ) {
    for (const spare of watchlist.groups.flatMap(({ ledger }) => ledger.spares)) {
      this.checksPassed.set(spare.instanceId, spare.checksPassed);
    }
  }

  async see(): Promise<Sighting> {
    if (Date.now() >= this.readAgainAt) await this.readGroups();
    let groups = await this.views();
    // Writing surplus off is for good, a pause needs a person, and one stale read would be enough to suggest either.
    if (groups.some((view, at) => this.suggestsLoss(view, at)) || this.changedLaunches().some(Boolean)) {
      this.templates.clear();
      await sleep(this.task.settings.settleMs, this.task.signal);
      await this.readGroups();
      groups = await this.views();
    }
    return { groups, launches: this.changedLaunches(), slots: await this.slots(), silent: [] };
  }

  private changedLaunches(): Sighting['launches'] {
    const now = this.readings.map(({ launches }) => describeLaunches(launches) ?? null);
    return now.map((launches, at) => (launches === this.watchlist.groups[at]?.launches ? null : launches));
  }

  /** Read again with each new member, so that no replacement is seen before the change that it was launched with. */
  private async launchesOf(group: Group): Promise<Launch[]> {
    const key = JSON.stringify([group.sources, group.members.map(({ instanceId }) => instanceId)]);
    const known = this.templates.get(group.name);
    if (known?.key === key && Date.now() < known.until) return known.launches;
    const { launches } = await launchesOf(this.task, group);
    this.templates.set(group.name, {
      key,
      launches,
      until: Date.now() + IDLE_POLLS * this.task.settings.pollIntervalMs,
    });
    return launches;
  }

  private suggestsLoss(view: GroupView, at: number): boolean {
    const ledger = this.watchlist.groups[at]?.ledger;
    if (!ledger) return false;
    const { surplus, vacated } = reconcile(ledger, view);
    const expected = reconcile(ledger, { ...view, size: { ...view.size, desired: Infinity } });
    return surplus < expected.surplus || vacated.length < expected.vacated.length;
  }

  private async readGroups(): Promise<void> {
    const { fleet, settings } = this.task;
    const read = async ({ ledger, launches: known }: Watchlist['groups'][number]): Promise<Reading> => {
      const group = await fleet.group(ledger.group);
      const { size, fresh } = compare(ledger, group);
      const launches = known === undefined ? [] : await this.launchesOf(group);
      const stale = group.hasWarmPool ? await staleAmong(this.task, fresh, launches) : [];
      const reading = { group, launches, stale: stale.map(({ instanceId }) => instanceId) };
      if (size.live >= size.desired || owed(ledger) === 0) return reading;
      if (group.suspended.includes('Launch')) return { ...reading, launchProblem: 'its Launch process is suspended' };
      const launch = (await fleet.activities(ledger.group)).find(({ description }) => /^Launching/.test(description));
      return {
        ...reading,
        launchProblem: launch?.failed ? truncate(launch.message ?? launch.description, 400) : undefined,
      };
    };
    this.readings = await Promise.all(this.watchlist.groups.map(read));
    this.probes.clear();
    const expecting = this.watchlist.groups.some(
      ({ ledger }) => owed(ledger) > 0 || ledger.spares.some((s) => s.waitingFor),
    );
    this.readAgainAt = Date.now() + untilNextTick(settings.pollIntervalMs * (expecting ? 1 : IDLE_POLLS));
  }

  private views(): Promise<GroupView[]> {
    const view = async (
      { group, launchProblem, stale }: Reading,
      { ledger, lastingTaints }: Watchlist['groups'][number],
    ) => {
      const { fresh, ...rest } = compare(ledger, group);
      const assessed = await Promise.all(fresh.map((member) => this.assess(member, lastingTaints, stale)));
      return { ...rest, fresh: assessed, launchProblem };
    };
    const { groups } = this.watchlist;
    return Promise.all(this.readings.flatMap((reading, at) => (groups[at] ? [view(reading, groups[at])] : [])));
  }

  private async assess({ instanceId, zone, state }: Member, lastingTaints: string[], stale: string[]): Promise<Spare> {
    const { cluster } = this.task;
    const [nodes, pods, daemonSets] = await Promise.all([
      cluster.nodes.view(),
      cluster.pods.view(),
      cluster.daemonSets.view(),
    ]);
    const [node] = nodes.at(instanceId);
    const spare = { instanceId, zone, nodeName: node?.name, checksPassed: this.checksPassed.get(instanceId) ?? 0 };
    if (stale.includes(instanceId)) return { ...spare, waitingFor: STALE_SPARE };
    if (!node) return { ...spare, waitingFor: 'it has not joined the cluster' };
    const waitingFor =
      whyNotReady(node, pods.at(node.name), daemonSets.all(), lastingTaints) ??
      (state === 'InService' ? undefined : `it is ${state} in its group`);
    if (waitingFor) return { ...spare, waitingFor };

    const probed = this.probes.get(instanceId) ?? (await this.probe(addressed(node), spare.checksPassed));
    this.probes.set(instanceId, probed);
    this.checksPassed.set(instanceId, probed.checksPassed);
    return { ...spare, ...probed };
  }

  private async probe(node: { name: string; address: string }, from: number) {
    const { healthChecks } = this.watchlist;
    for (const [at, check] of [...healthChecks.entries()].slice(from)) {
      const result = await this.task.checker.probe(check, node, this.task.signal);
      if (!result.passed) return { checksPassed: at, failingCheck: at, waitingFor: `health check: ${result.reason}` };
    }
    return { checksPassed: healthChecks.length };
  }

  private async slots(): Promise<Sighting['slots']> {
    const { slots, load } = this.watchlist;
    const settling = slots.filter((slot) => slot.settling);
    if (settling.length === 0) return {};
    const { cluster } = this.task;
    const [pods, replicasOf] = await Promise.all([cluster.pods.view(), cluster.replicas()]);
    const facts = { podsOf: (uid: string) => pods.at(uid), replicasOf: (uid: string) => replicasOf(uid) ?? 0 };
    return Object.fromEntries(
      settling.map((slot) => [slot.instanceId, fittingLines(awaitedWorkloads(slot, slots, facts).slice(0, 5), load)]),
    );
  }
}
