import type { RolloutManifest } from '../../model/input';
import type { RolloutPlan } from '../../model/rollout/plan';
import type { RolloutStatus } from '../../model/rollout/status';
import type { Attribution } from '../../model/status/status';
import type { Link } from '../runtime/connection';
import type { Run } from '../status/find';
import { followRuns, type FollowOptions, lastOf } from '../status/follow';
import type { OfCluster } from './clusters';
import { command, type RolloutReceipt } from './commands';
import { listRollouts, type ListRolloutsOptions, type RolloutSummary } from './list';
import { reportOfRollout, type RolloutReport } from './report';
import { type ClusterRollback, planRollbacks, rollBack } from './rollback';
import { planRollout, requireStartable, type StartedRollout, startRollout, type StartRolloutOptions } from './start';
import { findRollout, refreshRollout, rolloutMeantBy, statusOfRun } from './status';

/** The reason is required, since it goes into the record of why a cluster was left out or cycled again. */
export type Justified = Attribution & { reason: string };

/** Takes one request through many clusters, in stages. An `id` is `rollout/NAME`, or the name alone. */
export class Rollouts {
  constructor(private readonly link: Link) {}

  /** Every cluster's plan. One that has no worker, or refuses the request, is a blocker in it. It changes nothing. */
  plan(manifest: RolloutManifest): Promise<RolloutPlan> {
    return planRollout(this.link, manifest);
  }

  /** Throws what `start` would throw for this plan, and starts nothing. */
  check(plan: RolloutPlan, { strict = false } = {}): Promise<void> {
    return requireStartable(this.link, plan, strict);
  }

  /** Plans a rollout and starts it, which every cluster needs a worker for. It returns at once. */
  start(manifest: RolloutManifest, options: StartRolloutOptions = {}): Promise<StartedRollout> {
    return startRollout(this.link, manifest, options);
  }

  /** Running ones first. With a cluster named, only those that it has a part in. */
  list(options: ListRolloutsOptions = {}): Promise<RolloutSummary[]> {
    return listRollouts(this.link, options);
  }

  /** The id of the rollout that a person means by this, unless they mean a cycle or a retirement. */
  find(name: string): Promise<string | undefined> {
    return rolloutMeantBy(this.link, name);
  }

  /** A running rollout needs the worker of any cluster to answer; one that has ended needs none. */
  async status(id: string): Promise<RolloutStatus> {
    return statusOfRun(this.link, await findRollout(this.link, id));
  }

  /** Yields the status and then each change, up to the final one. It waits out restarts of Temporal and the workers. */
  follow(id: string, options: FollowOptions = {}): AsyncGenerator<RolloutStatus, RolloutStatus> {
    const { link } = this;
    const next = (run?: Run) => (run ? refreshRollout(link, run) : findRollout(link, id));
    return followRuns(link, next, (run) => statusOfRun(link, run), options);
  }

  /** Waits for the end. A rollout in which a cluster has failed waits for a person, and so does this. */
  result(id: string, options: FollowOptions = {}): Promise<RolloutStatus> {
    return lastOf(this.follow(id, options));
  }

  /** Pauses every cycle under way, starts no other, and stops the soak. */
  pause(id: string, who: Attribution = {}): Promise<RolloutReceipt> {
    return command(this.link, id, 'pause', who);
  }

  /** Ends a pause or, if there is none, approves the stage that awaits it. */
  resume(id: string, who: Attribution = {}): Promise<RolloutReceipt> {
    return command(this.link, id, 'resume', who);
  }

  /** Starts nothing further, and heals every cycle under way. */
  abort(id: string, who: Attribution = {}): Promise<RolloutReceipt> {
    return command(this.link, id, 'abort', who);
  }

  /** Gives a cluster that has failed a new cycle or, if it failed in the soak, a new soak. */
  retry(id: string, cluster: string, who: Justified): Promise<RolloutReceipt> {
    return command(this.link, id, 'retry', { ...who, cluster });
  }

  /** Goes on without a cluster. Its cycle, if one is under way, is aborted and heals. */
  skip(id: string, cluster: string, who: Justified): Promise<RolloutReceipt> {
    return command(this.link, id, 'skip', { ...who, cluster });
  }

  /** What `rollback` would do in each cluster that the rollout has touched. It changes nothing. */
  planRollback(id: string): Promise<OfCluster<ClusterRollback>[]> {
    return planRollbacks(this.link, id);
  }

  /** Aborts the rollout if it is running, and starts a rollback in each cluster that it has touched. Safe to repeat. */
  rollback(id: string, who: Attribution = {}): Promise<OfCluster<ClusterRollback>[]> {
    return rollBack(this.link, id, who);
  }

  /** Who started, approved and steered it, what its gates read, and the report of each of its cycles. */
  report(id: string): Promise<RolloutReport> {
    return reportOfRollout(this.link, id);
  }
}
