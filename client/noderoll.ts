import type { Check } from '../model/doctor/checks';
import type { FreezeOutcome } from '../model/coordinator/freeze';
import type { CycleOptions, Manifest, NodeGroupManifest } from '../model/input';
import type { Inventory } from '../model/schedule/inventory';
import type { Entry } from '../model/schedule/group-order';
import type { NodePlan, Plan } from '../model/plan/plan';
import type { Leftover, RepairOutcome } from '../model/repair/repair';
import type { Unpinning } from '../model/rollback/pin';
import type { Attribution } from '../model/status/status';
import type { Report } from '../model/report/timeline';
import * as control from './control/commands';
import { planCycle, type PlanOptions, type StartedCycle, startCycle, type StartOptions } from './cycle/start';
import { findLikely, findRun, type Found } from './status/find';
import * as fleet from './schedule/groups';
import { follow, type FollowOptions, lastOf } from './status/follow';
import { Link } from './runtime/connection';
import { list, type ListOptions, type Summary, withProgress } from './status/list';
import { doctor } from './doctor/doctor';
import { leftovers, repair, type RepairOptions } from './repair/repair';
import { report } from './report/report';
import type { CycleInput } from './cycle/requests';
import {
  type DrainOptions,
  planRetirement,
  type RetireOptions,
  type StartedRetirement,
  startRetirement,
} from './retirement/start';
import { planRollback, type RollbackOptions, startRollback, unpin } from './rollback/rollback';
import { Clusters } from './rollout/clusters';
import { Rollouts } from './rollout/rollouts';
import { Schedules } from './schedule/schedules';
import { type ConnectOptions, requireCluster, resolveSettings } from './settings';
import { type Observed, statusOf } from './status/status';

/**
 * Starts, watches and steers cycles and retirements. It talks to Temporal only.
 *
 * Wherever a method takes an `id`, that may be a full workflow id, a cycle's name, an instance id or a node's name.
 * Any method may throw an `UnreachableError`.
 */
export class Noderoll {
  readonly schedules: Schedules;
  readonly rollouts: Rollouts;
  readonly clusters: Clusters;

  private constructor(private readonly link: Link) {
    this.schedules = new Schedules(link);
    this.rollouts = new Rollouts(link);
    this.clusters = new Clusters(link);
  }

  /** Fails within seconds if Temporal does not answer. */
  static async connect(options: ConnectOptions = {}): Promise<Noderoll> {
    return new Noderoll(await Link.open(resolveSettings(options)));
  }

  /** Throws a `SettingsError` when none is named. */
  get cluster(): string {
    return requireCluster(this.link.settings);
  }

  /** The cluster's groups and their instances, and which of those need an update. */
  groups(options: fleet.GroupsOptions = {}): Promise<Inventory> {
    return fleet.listGroups(this.link, options);
  }

  /** The NodeGroup resources of these names, as far as there are any. Each can be given to `plan` and `cycle`. */
  nodeGroups(names: readonly string[]): Promise<NodeGroupManifest[]> {
    return fleet.getNodeGroups(this.link, names);
  }

  /** Puts manifests in order: control plane first, then by priority. Default: one for every group of the cluster. */
  lineUp(manifests?: readonly Manifest[]): Promise<Entry[]> {
    return fleet.lineUp(this.link, manifests);
  }

  /** What a cycle would do and what would block it. It changes nothing. */
  plan(request: CycleInput, options: PlanOptions = {}): Promise<Plan> {
    return planCycle(this.link, request, options);
  }

  /** Plans a cycle and starts it. It returns at once; `follow` and `result` take the id. */
  cycle(request: CycleInput, options: StartOptions = {}): Promise<StartedCycle> {
    return startCycle(this.link, request, options);
  }

  /** What `rollback` would pin and replace. It changes nothing, and throws a `RefusedError` if that cannot work. */
  planRollback(id: string, options: Pick<RollbackOptions, 'to'> = {}): Promise<Plan> {
    return planRollback(this.link, id, options);
  }

  /**
   * Stops the cycle if it is running, pins its groups to the template version that the old nodes ran, and replaces the
   * nodes that run the rejected one. The rollback is a cycle of its own. It returns at once with that cycle's id.
   */
  rollback(id: string, options: RollbackOptions = {}): Promise<StartedCycle> {
    return startRollback(this.link, id, options);
  }

  /** Gives a group the template version that it had before a rollback, and forgets what that rejected. No node is replaced. */
  unpin(group: string, { dry = false } = {}): Promise<Unpinning> {
    return unpin(this.link, group, dry);
  }

  /** A cycle whose replacements come in the group `to`, while `from` shrinks. `plan` takes the same as `migrateTo`. */
  migrate(from: string, to: string, request: CycleOptions = {}, options: StartOptions = {}): Promise<StartedCycle> {
    return this.cycle({ ...request, groups: [from], migrateTo: to }, options);
  }

  /** What `drain` would do and what would block it. It changes nothing. */
  planDrain(node: string, options: DrainOptions = {}): Promise<NodePlan> {
    return planRetirement(this.link, 'drain', node, options);
  }

  /** What `retire` would do and what would block it. It changes nothing. */
  planRetire(node: string, options: RetireOptions = {}): Promise<NodePlan> {
    return planRetirement(this.link, 'retire', node, options);
  }

  /** Starts to empty a node, which is left cordoned. `node` is its name or its instance's id. */
  drain(node: string, options: DrainOptions = {}): Promise<StartedRetirement> {
    return startRetirement(this.link, 'drain', node, options);
  }

  /** Starts to drain a node and terminate its instance. */
  retire(node: string, options: RetireOptions = {}): Promise<StartedRetirement> {
    return startRetirement(this.link, 'retire', node, options);
  }

  /** Running work first, then the most recently ended. With no cluster named, that of all clusters. */
  async list(options: ListOptions = {}): Promise<Summary[]> {
    return withProgress(this.link, await list(this.link, options));
  }

  /** The work that a person most likely means. A group's or a NodeGroup's name gives its running or latest cycle. */
  find(name: string): Promise<Found> {
    return findLikely(this.link, name);
  }

  /** Running work needs a worker to answer; ended work does not. */
  async status(id: string): Promise<Observed> {
    return statusOf(this.link, await findRun(this.link, id));
  }

  /** Yields the status and then each change, up to the final one. It waits out restarts of Temporal and the workers. */
  async *follow(id: string, options: FollowOptions = {}): AsyncGenerator<Observed, Observed> {
    return yield* follow(this.link, id, options);
  }

  /** Waits for the end. Failed and Aborted are results like Successful, not errors: read `phase`. */
  async result(id: string, options: FollowOptions = {}): Promise<Observed> {
    return lastOf(this.follow(id, options));
  }

  /** No further node or eviction starts, and the timeouts stand still. The status says `paused` once that holds. */
  pause(id: string, who: Attribution = {}): Promise<control.Receipt> {
    return control.pause(this.link, id, who);
  }

  /** Ends a pause, or approves a canary or a step. It is refused while the gate that paused the cycle still fails. */
  resume(id: string, who: Attribution = {}): Promise<control.Receipt> {
    return control.resume(this.link, id, who);
  }

  /** Stops the work and undoes its changes. An instance that is already terminating finishes. */
  abort(id: string, who: Attribution = {}): Promise<control.Receipt> {
    return control.abort(this.link, id, who);
  }

  /** Changes the concurrency or the timeout of running work. */
  set(id: string, options: control.SetOptions): Promise<control.Receipt> {
    return control.set(this.link, id, options);
  }

  /** Leaves a node out of a cycle. The node is restored, and the cycle cannot end Successful. */
  skip(id: string, node: string, who: Attribution = {}): Promise<control.Receipt> {
    return control.skip(this.link, id, node, who);
  }

  /** Gives a node a deadline, by which its pods are deleted whatever their budgets say. */
  force(id: string, node: string, options: control.ForceOptions): Promise<control.Receipt> {
    return control.force(this.link, id, node, options);
  }

  /** Lets a health gate decide nothing for the rest of a cycle, and ends the pause that it has caused. */
  override(id: string, gate: string, options: control.OverrideOptions): Promise<control.Receipt> {
    return control.override(this.link, id, gate, options);
  }

  /** Holds every cycle, drain and retirement in the cluster until `unfreeze`. Hooks and interruptions go on. */
  freeze(who: Attribution = {}): Promise<FreezeOutcome> {
    return fleet.freeze(this.link, who);
  }

  /** What a person has paused stays paused. */
  unfreeze(): Promise<FreezeOutcome> {
    return fleet.unfreeze(this.link);
  }

  /** Who started the work and why, what it replaced, what its gates read, and where the time went. Ended work needs no worker. */
  report(id: string): Promise<Report> {
    return report(this.link, id);
  }

  /** Checks Temporal, and a worker's access to Kubernetes and AWS. A missing worker is a finding, not an error. */
  doctor(): Promise<Check[]> {
    return doctor(this.link);
  }

  /** What workflows left behind that were terminated or lost. It changes nothing. */
  leftovers(): Promise<Leftover[]> {
    return leftovers(this.link);
  }

  /** Undoes the leftovers, and waits until that is done. Extra instances are drained first. */
  repair(options: RepairOptions = {}): Promise<RepairOutcome> {
    return repair(this.link, options);
  }

  /** Closes the connection. Work that was started goes on. */
  close(): Promise<void> {
    return this.link.close();
  }
}
