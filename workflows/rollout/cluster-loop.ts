import { ActivityCancellationType, ActivityFailure, TimeoutFailure } from '@temporalio/workflow';
import { expectedOf } from '../../model/gates/readings';
import { applySighting, orderFor, soakRuns, watchOf } from '../../model/rollout/decisions';
import { type ClusterState, cycleOf, type StageState } from '../../model/rollout/state';
import type { ClusterSighting, ClusterWatch, WatchPlan } from '../../model/rollout/watch';
import { HOUR, MINUTE, SECOND } from '../../model/runtime/duration';
import { taskQueueOf } from '../../model/runtime/ids';
import { reasonOf, truncate } from '../../model/runtime/text';
import { activitiesWith } from '../runtime/activities';
import { conditionBy, interruptible } from '../runtime/cancellation';
import { rollBackCluster, startCycle, steerCycle } from './cycles';
import type { Run } from './run';

/** A watch that is lost counts for nothing, so this is the most that a crash adds to a soak. */
const LONGEST_SOAK_WATCH_MS = 10 * MINUTE;
const LONGEST_WATCH_MS = 6 * HOUR;

/** Does all that a rollout does in one cluster. Each cluster has its own, so that one with no worker holds up no other. */
export class ClusterLoop {
  /** The last answer, and what it answers. Unset when the cluster needs a fresh look. */
  private last?: { seen: ClusterSighting; key: string };
  private failuresInARow = 0;

  constructor(
    private readonly run: Run,
    private readonly stage: StageState,
    private readonly cluster: ClusterState,
  ) {}

  async keepGoing(): Promise<void> {
    const { run, cluster } = this;
    while (!run.closing) {
      const { step } = cluster;
      const cycle = cycleOf(cluster);
      const watch = watchOf(run.state, cluster);
      if (cycle && cycle.told !== orderFor(run.state, cluster)) await steerCycle(run.state, cluster, cycle);
      else if (step.is === 'failed' && step.rollsBack) await rollBackCluster(run.state, cluster, step);
      else if (step.is === 'starting' && this.last?.key === this.key()) await startCycle(run.state, cluster);
      else if (watch) await this.look(watch);
      else return;
      run.changed();
    }
  }

  /** It differs whenever the look under way is no longer the one that is needed. */
  private key(): string {
    const { run, stage, cluster } = this;
    const { state } = run;
    const order = cycleOf(cluster) && orderFor(state, cluster);
    const counts = soakRuns(state, stage, cluster);
    const commands = [!state.abort, !state.pause];
    return JSON.stringify([cluster.step.is, cluster.cycles.length, !cluster.launches, commands, order, counts]);
  }

  private async look(watch: ClusterWatch): Promise<void> {
    const { run, stage, cluster } = this;
    const key = this.key();
    const isOutdated = () => run.closing || this.key() !== key;
    const askedAt = Date.now();
    const plan = this.last?.key === key ? this.planFor(this.last.seen) : undefined;
    const soak = cluster.step.is === 'soaking' && plan && soakRuns(run.state, stage, cluster) && cluster.step;
    if (soak) soak.countedAt = askedAt;
    this.last = undefined;
    try {
      const answer = await interruptible(() => this.ask(watch, plan), { when: isOutdated });
      // A signal may have come together with the answer, which is then about something else.
      const seen = this.key() === key ? answer?.value : undefined;
      if (seen) applySighting(run.state, stage, cluster, seen, Date.now());
      if (seen) [this.last, this.failuresInARow] = [{ seen, key: this.keyAfter(watch) }, 0];
      // The gates passed until the watch ended, or it would have ended sooner.
      if (soak) soak.soakedMs += Math.max(0, Math.min(Date.now(), plan.until) - askedAt);
    } catch (error) {
      if (!(error instanceof ActivityFailure)) throw error;
      await this.noteFailure(error, isOutdated);
    } finally {
      if (soak) soak.countedAt = undefined;
    }
  }

  /** An answer that has moved the cluster on says nothing of what comes next. */
  private keyAfter(watch: ClusterWatch): string {
    return JSON.stringify(watchOf(this.run.state, this.cluster)) === JSON.stringify(watch) ? this.key() : '';
  }

  private planFor({ launches, problem, cycle }: ClusterSighting): WatchPlan {
    const { run, stage, cluster } = this;
    const { step, gates = [] } = cluster;
    const leftMs = step.is === 'soaking' && soakRuns(run.state, stage, cluster) ? stage.soakMs - step.soakedMs : 0;
    const longestMs = step.is === 'soaking' ? LONGEST_SOAK_WATCH_MS : LONGEST_WATCH_MS;
    return {
      last: { launches, problem, cycle },
      expected: gates.map(expectedOf),
      intervalMs: run.state.gateIntervalMs,
      until: Date.now() + (leftMs > 0 ? Math.min(leftMs, longestMs) : longestMs),
    };
  }

  /** No attempt is repeated by Temporal: the rollout has to hear of each failure, to name the cluster and stop its soak. */
  private ask(watch: ClusterWatch, plan: WatchPlan | undefined): Promise<ClusterSighting> {
    const { name, unansweredSince } = this.cluster;
    const activities = activitiesWith({
      taskQueue: taskQueueOf(name),
      summary: `${plan ? 'Watch' : 'Look at'} cluster ${name}`,
      // Once the cluster is known to have no worker, the task waits for one.
      scheduleToStartTimeout: unansweredSince === undefined ? this.run.settings.answerMs : undefined,
      startToCloseTimeout: '1 day',
      heartbeatTimeout: '9s',
      retry: { maximumAttempts: 1 },
      cancellationType: ActivityCancellationType.TRY_CANCEL,
    });
    return plan ? activities.watchCluster(watch, plan) : activities.lookAtCluster(watch);
  }

  /** One failure is a worker that has stopped, and another may take over. A second is shown, and tried ever more rarely. */
  private async noteFailure({ cause }: ActivityFailure, isOutdated: () => boolean): Promise<void> {
    const { run, cluster } = this;
    const now = Date.now();
    if (cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START') {
      cluster.unansweredSince ??= now;
      return;
    }
    if (++this.failuresInARow < 2) return;
    const detail = /not registered/.test(reasonOf(cause))
      ? 'its worker is too old for rollouts. Upgrade it'
      : truncate(reasonOf(cause), 300);
    cluster.unansweredSince = undefined;
    cluster.unreadable = { detail, since: cluster.unreadable?.since ?? now };
    run.changed();
    await conditionBy(isOutdated, now + Math.min(MINUTE, SECOND * 2 ** (this.failuresInARow - 2)));
  }
}
