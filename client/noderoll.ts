import type { Check } from '../model/diagnosis';
import type { FreezeOutcome } from '../model/freeze';
import type { Manifest, NodeGroupManifest } from '../model/input';
import type { Inventory } from '../model/inventory';
import type { Entry } from '../model/lineup';
import type { Plan } from '../model/plan';
import type { Leftover, RepairOutcome } from '../model/repair';
import type { Attribution } from '../model/status';
import type { Report } from '../model/timeline';
import * as control from './control';
import { planCycle, type StartedCycle, startCycle, type StartOptions } from './cycles';
import { findRun } from './find';
import * as fleet from './fleet';
import { follow, type FollowOptions } from './follow';
import { Link } from './link';
import { list, type ListOptions, type Summary, withProgress } from './list';
import { doctor } from './operations/doctor';
import { leftovers, repair, type RepairOptions } from './operations/repair';
import { report } from './operations/report';
import type { CycleInput } from './requests';
import { type DrainOptions, type RetireOptions, type StartedRetirement, startRetirement } from './retirements';
import { Schedules } from './schedules';
import { type ConnectOptions, requireCluster, resolveSettings } from './settings';
import { type Observed, statusOf } from './status';

/**
 * Starts, watches and steers cycles and retirements. It talks to Temporal only.
 *
 * Wherever a method takes an `id`, that may be a full workflow id, a cycle's name, an instance id or a node's name.
 * Any method may throw an `UnreachableError`.
 */
export class Noderoll {
  readonly schedules: Schedules;

  private constructor(private readonly link: Link) {
    this.schedules = new Schedules(link);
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
  plan(request: CycleInput): Promise<Plan> {
    return planCycle(this.link, request);
  }

  /** Plans a cycle and starts it. It returns at once; `follow` and `result` take the id. */
  cycle(request: CycleInput, options: StartOptions = {}): Promise<StartedCycle> {
    return startCycle(this.link, request, options);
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
    const statuses = this.follow(id, options);
    for (;;) {
      const next = await statuses.next();
      if (next.done) return next.value;
    }
  }

  /** No further node or eviction starts, and the timeouts stand still. The status says `paused` once that holds. */
  pause(id: string, who: Attribution = {}): Promise<control.Receipt> {
    return control.pause(this.link, id, who);
  }

  /** Ends a pause, or the wait after a canary. */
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

  /** Holds every cycle, drain and retirement in the cluster until `unfreeze`. Hooks and interruptions go on. */
  freeze(who: Attribution = {}): Promise<FreezeOutcome> {
    return fleet.freeze(this.link, who);
  }

  /** What a person has paused stays paused. */
  unfreeze(): Promise<FreezeOutcome> {
    return fleet.unfreeze(this.link);
  }

  /** Where the time went, and who intervened. It needs no worker. */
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
