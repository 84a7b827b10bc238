import { noticesOf, type RolloutNotice } from '../../model/rollout/notices';
import { clustersOf } from '../../model/rollout/state';
import { MINUTE } from '../../model/runtime/duration';
import { taskQueueOf } from '../../model/runtime/ids';
import { earliest } from '../../model/runtime/lists';
import { orGiveUp } from '../notify/deliveries';
import { activitiesWith } from '../runtime/activities';
import { conditionBy } from '../runtime/cancellation';
import type { Run } from './run';

/**
 * Tells people of a rollout through the first of its clusters whose worker answers and has a channel. The worker that
 * happens to run the rollout may be another team's, so its channels are never used.
 */
export class Notifier {
  /** The clusters whose workers have said that they have no channel, and those that have not taken a notice. */
  private readonly silent = new Set<string>();
  private readonly failed = new Set<string>();

  constructor(private readonly run: Run) {}

  async keepTelling(): Promise<void> {
    const { run } = this;
    while (!run.closing) {
      if (!(await this.tellWhatIsDue())) {
        await conditionBy(() => run.closing, Date.now() + MINUTE);
        continue;
      }
      const { revision } = run;
      const dueAt = earliest(this.untold().map((each) => each.dueAt));
      await conditionBy(() => run.closing || run.revision !== revision, dueAt);
    }
  }

  /** Returns false if it has to be tried again. */
  async tellWhatIsDue(): Promise<boolean> {
    const { state, status } = this.run;
    const due = this.untold().flatMap(({ notice, dueAt }) => (dueAt <= Date.now() ? notice : []));
    if (due.length === 0) return true;
    const current = noticesOf(status).map(({ notice }) => notice.key);
    if (!(await this.handOver(due))) return false;
    state.told = [...state.told.filter((key) => current.includes(key)), ...due.map(({ key }) => key)];
    return true;
  }

  private untold() {
    const { state, status } = this.run;
    return noticesOf(status).filter(({ notice }) => !state.told.includes(notice.key));
  }

  private async handOver(notices: RolloutNotice[]): Promise<boolean> {
    const { run, silent, failed } = this;
    const clusters = clustersOf(run.state).filter(({ name }) => !silent.has(name));
    const answering = clusters.flatMap(({ name, unansweredSince }) => (unansweredSince === undefined ? name : []));
    for (const name of answering.sort((a, b) => Number(failed.has(a)) - Number(failed.has(b)))) {
      // No command reaches a cycle until the next run has begun, and that one tries again.
      if (run.closing && run.state.endedAt === undefined) return false;
      const activities = activitiesWith({
        taskQueue: taskQueueOf(name),
        summary: `Tell people, through cluster ${name}`,
        scheduleToStartTimeout: run.settings.answerMs,
        startToCloseTimeout: '15s',
        retry: { maximumAttempts: 3 },
      });
      const hasChannel = await orGiveUp(activities.tellOfRollout(notices));
      if (hasChannel) return true;
      (hasChannel === undefined ? failed : silent).add(name);
    }
    return clusters.every(({ name }) => silent.has(name));
  }
}
