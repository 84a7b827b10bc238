import { isDeepStrictEqual } from 'node:util';
import { keyBy } from 'es-toolkit/array/keyBy';
import { mapValues } from 'es-toolkit/object/mapValues';
import type { Group, Member } from '../../model/clients/aws';
import { describeLaunches, type Launch } from '../../model/schedule/drift';
import { awaitedWorkloads, type Slot } from '../../model/gates/workloads';
import { retirementId } from '../../model/runtime/ids';
import { type GroupView, type Ledger, owed, reconcile } from '../../model/cycle/ledger';
import type { HealthCheck } from '../../model/cycle/request';
import { fittingProgress } from '../../model/cycle/payload-limits';
import { truncate } from '../../model/runtime/text';
import { waiting } from '../../model/status/progress';
import type { WaitReason } from '../../model/status/wait-reasons';
import { heldUntilServing } from '../balancers/serving';
import { findClosed } from '../coordinator/requests';
import { brokenByRejectedNodes } from '../rollback/rejected';
import { launchesOf, staleAmong } from '../schedule/launches';
import { Recheck } from '../clients/kubernetes/cluster';
import type { Task } from '../runtime/task';
import { sleep, untilNextTick } from '../runtime/time';
import { type GroupReading, readGroup } from './read-group';
import { SpareAssessor } from './spares';

/** A change of wording alone waits this long, so that pods starting one by one do not fill the history. */
const WORDING_DELAY_MS = 1500;
/** With nothing expected of a group, it is read at every fifth poll. */
const IDLE_POLLS = 5;

export interface Watchlist {
  /** A group's template is read only if `launches` says what it was. */
  groups: { ledger: Ledger; lastingTaints: string[]; failingDaemonSets?: string[]; launches?: string }[];
  healthChecks: HealthCheck[];
  slots: Slot[];
  /** Among how many nodes the room in a payload is shared. */
  load: number;
  /** Instances whose retirement should be running. */
  retiring: string[];
  /** Asks for `GroupView.byOthers` and `Observation.mustLook`, which a workflow of the first release does not know. */
  reportsOthers?: boolean;
}

export interface Observation {
  /** In the order of the watchlist's groups. */
  groups: GroupView[];
  /** In the same order: what the group launches, where that has changed. */
  launches: (string | null)[];
  /** For each settling slot, by instance: what it still waits for. */
  slots: Record<string, string[]>;
  /** The same as values. A worker of the first release sends none. */
  slotReasons?: Record<string, WaitReason[] | undefined>;
  /** Instances whose retirement has closed. */
  silent: string[];
  /**
   * A group seems to have changed, and the groups are left out. A watch does not make the current read that would tell:
   * that writes a tag, and a watch may run on for a moment after its cycle has ended.
   */
  mustLook?: boolean;
}

/** Looks at a cycle's groups, replacements and workloads once. */
export function look(task: Task, watchlist: Watchlist): Promise<Observation> {
  return new Watcher(task, watchlist, true).see();
}

/** Returns as soon as what it sees differs from what the watchlist says. */
export function watch(task: Task, watchlist: Watchlist): Promise<Observation> {
  const watcher = new Watcher(task, watchlist);
  const { livenessIntervalMs, cluster } = task.settings;
  const tellWordingAt = Date.now() + WORDING_DELAY_MS;
  let checkLivenessAt = Date.now() + livenessIntervalMs;

  return task.cluster.until(task.signal, async () => {
    const observation = await watcher.see();
    if (Date.now() >= checkLivenessAt) {
      checkLivenessAt = Date.now() + livenessIntervalMs;
      const closed = await findClosed(
        task,
        watchlist.retiring.map((id) => retirementId(cluster, id)),
      );
      observation.silent = watchlist.retiring.filter((id) => closed.includes(retirementId(cluster, id)));
    }
    const news = watcher.groupsDiffer ? 'facts' : newsIn(observation, watchlist);
    if (news === 'facts' || (news === 'wording' && Date.now() >= tellWordingAt)) return observation;
    const keys = [
      ...observation.groups.flatMap(({ fresh }) =>
        fresh.flatMap(({ instanceId, nodeName = '' }) => [instanceId, nodeName]),
      ),
      ...watchlist.slots.flatMap(({ settling, workloads }) => (settling ? workloads.map(({ uid }) => uid) : [])),
    ];
    return new Recheck(keys, Math.min(watcher.readAgainAt, checkLivenessAt, news ? tellWordingAt : Infinity));
  });
}

function newsIn(observation: Observation, watchlist: Watchlist): 'facts' | 'wording' | undefined {
  const before = watchlist.groups.map(({ ledger }) => ledger);
  const after = before.map((ledger, at) =>
    observation.groups[at] ? reconcile(ledger, observation.groups[at]) : ledger,
  );
  const differ = (part: (ledger: Ledger) => unknown) =>
    JSON.stringify(before.map(part)) !== JSON.stringify(after.map(part));
  const facts = ({ spares, launchProblem }: Ledger) => [
    launchProblem !== undefined,
    spares
      .map((spare) => [spare.instanceId, spare.nodeName, spare.waitingFor === undefined, spare.failingCheck])
      .sort(),
  ];
  const wording = ({ spares, launchProblem }: Ledger) => [
    launchProblem,
    spares.map(({ waitingFor }) => waitingFor).sort(),
  ];
  const settling = watchlist.slots.filter((slot) => slot.settling);
  const passed = settling.some(({ instanceId }) => observation.slots[instanceId]?.length === 0);
  if (passed || observation.launches.some(Boolean) || observation.silent.length > 0 || differ(facts)) return 'facts';
  const reworded = settling.some(
    ({ instanceId, waitingFor }) => !isDeepStrictEqual(waitingFor, observation.slots[instanceId]),
  );
  return reworded || differ(wording) ? 'wording' : undefined;
}

interface Reading extends GroupReading {
  launchProblem?: string;
  launches: Launch[];
  /** Fresh instances that came stale from the warm pool. */
  stale: string[];
}

/** Reads AWS and the health checks once a poll, and the cluster's informers whenever asked. */
class Watcher {
  readAgainAt = 0;
  private readings: Reading[] = [];
  private readonly templates = new Map<string, { key: string; until: number; launches: Launch[] }>();
  private readonly spares: SpareAssessor;

  constructor(
    private readonly task: Task,
    private readonly watchlist: Watchlist,
    private readonly mustBeCurrent = false,
  ) {
    const known = watchlist.groups.flatMap(({ ledger }) => ledger.spares);
    this.spares = new SpareAssessor(task, watchlist.healthChecks, known);
  }

  get groupsDiffer(): boolean {
    return this.readings.some(({ differs }) => differs);
  }

  async see(settled = false): Promise<Observation> {
    if (Date.now() >= this.readAgainAt) await this.readGroups();
    if (this.readings.some(({ differs, mayBeOld }) => differs && mayBeOld)) {
      return { groups: [], launches: [], ...(await this.slots()), silent: [], mustLook: true };
    }
    const groups = await this.views();
    // Writing surplus off is for good, and a pause needs a person. A launch may be just about to show.
    const needsSecondRead =
      groups.some((view, at) => this.suggestsLoss(view, at)) || this.changedLaunches().some(Boolean);
    if (needsSecondRead && !settled) {
      this.templates.clear();
      await sleep(this.task.settings.settleMs, this.task.signal);
      await this.readGroups();
      return this.see(true);
    }
    return { groups, launches: this.changedLaunches(), ...(await this.slots()), silent: [] };
  }

  private changedLaunches(): Observation['launches'] {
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
    if (!ledger || view.byOthers?.setSize) return false;
    const { surplus, vacated } = reconcile(ledger, view);
    const expected = reconcile(ledger, { ...view, size: { ...view.size, desired: Infinity } });
    return surplus < expected.surplus || vacated.length < expected.vacated.length;
  }

  private async readGroups(): Promise<void> {
    const { fleet, settings } = this.task;
    const { mustBeCurrent } = this;
    const { reportsOthers = false } = this.watchlist;
    const read = async ({ ledger, launches: known }: Watchlist['groups'][number]): Promise<Reading> => {
      const compared = await readGroup(this.task, ledger, { mustBeCurrent, reportsOthers });
      const { group, view } = compared;
      const { size, fresh } = view;
      const launches = known === undefined || group.isBeingDeleted ? [] : await this.launchesOf(group);
      const stale = group.hasWarmPool ? await staleAmong(this.task, fresh, launches) : [];
      // An old answer may show the template as it was before a rollback pinned it.
      const isInDoubt = reportsOthers && compared.mayBeOld && (describeLaunches(launches) ?? known) !== known;
      const reading = {
        ...compared,
        differs: compared.differs || Boolean(isInDoubt),
        launches,
        stale: stale.map(({ instanceId }) => instanceId),
      };
      if (size.live >= size.desired || owed(ledger) === 0) return reading;
      if (group.suspended.includes('Launch')) return { ...reading, launchProblem: 'its Launch process is suspended' };
      const launch = (await fleet.activities(ledger.group)).find(({ description }) => /^Launching/.test(description));
      return {
        ...reading,
        launchProblem: launch?.failed ? truncate(launch.message ?? launch.description, 400) : undefined,
      };
    };
    this.readings = await Promise.all(this.watchlist.groups.map(read));
    this.spares.forgetProbes();
    const expecting = this.watchlist.groups.some(
      ({ ledger }) => owed(ledger) > 0 || ledger.spares.some((s) => s.waitingFor),
    );
    this.readAgainAt = Date.now() + untilNextTick(settings.pollIntervalMs * (expecting ? 1 : IDLE_POLLS));
  }

  private views(): Promise<GroupView[]> {
    const ledgers = this.watchlist.groups.map(({ ledger }) => ledger);
    const view = async (
      { group, view: { fresh, ...rest }, launchProblem, stale }: Reading,
      watched: Watchlist['groups'][number],
    ) => {
      const assess = async (member: Member) =>
        heldUntilServing(this.task, await this.spares.assess(member, watched, stale), watched.ledger, group, ledgers);
      const assessed = await Promise.all(fresh.map(assess));
      return { ...rest, fresh: assessed, launchProblem };
    };
    const { groups } = this.watchlist;
    return Promise.all(this.readings.flatMap((reading, at) => (groups[at] ? [view(reading, groups[at])] : [])));
  }

  private async slots(): Promise<Pick<Observation, 'slots' | 'slotReasons'>> {
    const { slots, load } = this.watchlist;
    const settling = slots.filter((slot) => slot.settling);
    if (settling.length === 0) return { slots: {} };
    const { cluster } = this.task;
    const [pods, replicasOf] = await Promise.all([cluster.pods.view(), cluster.replicas()]);
    const excusedOf = await brokenByRejectedNodes(this.task);
    const facts = {
      podsOf: (uid: string) => pods.at(uid),
      replicasOf: (uid: string) => (replicasOf(uid) ?? 0) - excusedOf(pods.at(uid)),
    };
    const waits = mapValues(
      keyBy(settling, ({ instanceId }) => instanceId),
      (slot) => fittingProgress(waiting(...awaitedWorkloads(slot, slots, facts).slice(0, 5)), load),
    );
    return {
      slots: mapValues(waits, ({ waitingFor }) => waitingFor),
      slotReasons: mapValues(waits, ({ reasons }) => reasons),
    };
  }
}
