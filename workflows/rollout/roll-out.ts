import {
  ApplicationFailure,
  condition,
  continueAsNew,
  proxyLocalActivities,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import type { SharedActivities } from '../../activities/rollout/shared';
import { signal } from '../../model/messages';
import { applyCommand, ROLLOUT_COMMANDS, type RolloutCommand } from '../../model/rollout/commands';
import { type GroupLaunches, rolloutId } from '../../model/rollout/rollout';
import { beginRollout, clustersOf, type RolloutState } from '../../model/rollout/state';
import type { RolloutStatus } from '../../model/rollout/status';
import { rolloutStatus } from '../messages';
import { uncancellable } from '../runtime/cancellation';
import { historyIsLong } from '../runtime/history';
import { inOrderSent, onSignal } from '../runtime/signals';
import { ClusterLoop } from './cluster-loop';
import { Notifier } from './notifier';
import { Run } from './run';

const { readRollout, readRolloutSettings } = proxyLocalActivities<SharedActivities>({ startToCloseTimeout: '10s' });

/** Each run begins with a look at every cluster, and has to have room for more than that. */
const EVENTS_PER_CLUSTER = 50;

const DESCRIPTIONS: Record<RolloutCommand, string> = {
  pause: 'Pause every cycle under way, start no other, and stop the soak',
  resume: 'End a pause, or approve the next stage',
  abort: 'Start nothing further, and heal every cycle under way',
  retry: 'Try a cluster again that has failed. Takes {"cluster": "NAME", "reason": "WHY"}',
  skip: 'Leave a cluster out. Takes {"cluster": "NAME", "reason": "WHY"}',
};

export interface RolloutStart {
  /** What the plan has found that each cluster's groups launch. Default: the rollout asks. */
  launches?: [cluster: string, launches: GroupLaunches][];
  /** For the workflow itself, when it continues as new. */
  carried?: RolloutState;
}

/**
 * Cycles the clusters of a Rollout manifest, stage by stage. It only decides: whatever touches a cluster is sent to that
 * cluster's own task queue.
 */
export async function rollOut(manifest: unknown, start?: RolloutStart): Promise<RolloutStatus> {
  return uncancellable(async (onCancel) => {
    const settings = await readRolloutSettings();
    const run = new Run(start?.carried ?? (await begin(manifest, start)), settings);
    const { state } = run;
    const obey = (command: RolloutCommand, argument: unknown) => {
      applyCommand(state, command, argument);
      run.changed();
    };
    setHandler(rolloutStatus, () => run.status);
    inOrderSent(() => {
      for (const command of ROLLOUT_COMMANDS) {
        onSignal(signal<[unknown]>(command), (argument) => obey(command, argument), DESCRIPTIONS[command]);
      }
    });
    onCancel(() => obey('abort', { reason: 'cancelled in Temporal' }));
    run.changed();

    const notifier = new Notifier(run);
    const loops = Promise.all([
      notifier.keepTelling(),
      ...state.stages.flatMap((stage) => stage.clusters.map((each) => new ClusterLoop(run, stage, each).keepGoing())),
    ]);
    const historyLimit = Math.max(settings.historyLimit, EVENTS_PER_CLUSTER * clustersOf(state).length);
    await Promise.race([loops, condition(() => state.endedAt !== undefined || historyIsLong({ historyLimit }))]);
    run.closing = true;
    await loops;
    if (state.endedAt === undefined) return continueAsNew<typeof rollOut>(null, { carried: state });
    await notifier.tellWhatIsDue();
    return run.status;
  });
}

async function begin(manifest: unknown, start: RolloutStart | undefined): Promise<RolloutState> {
  const spec = await readRollout(manifest);
  const id = rolloutId(spec.name);
  if (workflowInfo().workflowId !== id) {
    throw ApplicationFailure.nonRetryable(`Start this rollout with the workflow id ${id}`, 'InvalidRequest');
  }
  const state = beginRollout(id, spec, new Map(start?.launches), Date.now());
  upsertMemo({ clusters: clustersOf(state).map(({ name }) => name) });
  return state;
}
