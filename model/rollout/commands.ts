import { some } from '../runtime/text';
import { fieldOf, logIgnored, logIntervention, textOf } from '../status/interventions';
import { hasEnded } from '../status/status';
import { retryCluster } from './decisions';
import { clustersOf, currentStage, type RolloutState } from './state';
import { type RolloutStatus, statusOfRollout } from './status';
import { describeRolloutWait } from './waits';

export const ROLLOUT_COMMANDS = ['pause', 'resume', 'abort', 'retry', 'skip'] as const;
export type RolloutCommand = (typeof ROLLOUT_COMMANDS)[number];

/** A status stays small because of this. */
const MOST_TRIES = 10;

/**
 * Why a command would have no effect, if it would have none. The client asks before it sends one, and the workflow
 * again when it arrives. `argument` may have been typed by hand in the Temporal UI.
 */
export function whyRefused(status: RolloutStatus, command: RolloutCommand, argument: unknown): string | undefined {
  const { id, phase } = status;
  if (hasEnded(phase)) return `${id} has already ended: ${phase}`;
  if (phase === 'Healing' && command !== 'skip') return `${id} has been aborted already`;
  if (command === 'resume') return whyNotResumed(status, argument);
  return command === 'retry' || command === 'skip' ? whyNotOfCluster(status, command, argument) : undefined;
}

export const hasPause = ({ waits }: RolloutStatus) => waits.some(({ kind }) => kind === 'paused');

function whyNotResumed(status: RolloutStatus, argument: unknown): string | undefined {
  const { id, phase, waits } = status;
  if (hasPause(status)) return undefined;
  // Of two people who end one pause, the second must not approve a stage.
  if (phase === 'AwaitingApproval' && fieldOf(argument, 'onlyPause') !== true) return undefined;
  const [first] = waits;
  return `${id} is not paused, and ${first ? `waits for something else. ${describeRolloutWait(first)}` : 'awaits no approval'}`;
}

function whyNotOfCluster({ id, stages }: RolloutStatus, command: 'retry' | 'skip', argument: unknown) {
  const all = stages.flatMap(({ clusters }) => clusters);
  const name = textOf(argument, 'cluster') ?? '';
  const cluster = all.find((each) => each.name === name);
  const names = all.map((each) => each.name);
  if (!cluster) return `${id} has no cluster ${JSON.stringify(name)}. It has ${some(names, names.length)}`;
  if (!textOf(argument, 'reason')?.trim()) return `A ${command} of a cluster is recorded: give a reason`;
  if (cluster.skip) return `Cluster ${name} has been skipped already`;
  if (command === 'skip') return cluster.phase === 'Done' ? `Cluster ${name} is done already` : undefined;
  if (cluster.phase !== 'Failed') return `Cluster ${name} has not failed: its phase is ${cluster.phase}`;
  return cluster.cycles.length < MOST_TRIES
    ? undefined
    : `Cluster ${name} has been tried ${MOST_TRIES} times. Skip it, or abort and start another rollout`;
}

/** Records the command, and changes what is wanted. The workflow then acts on that. */
export function applyCommand(state: RolloutState, command: RolloutCommand, argument: unknown): void {
  const refusal = whyRefused(statusOfRollout(state), command, argument);
  if (refusal !== undefined) return void logIgnored(state.interventions, command, argument, refusal);

  const stage = currentStage(state);
  const isOfCluster = command === 'retry' || command === 'skip';
  const cluster = clustersOf(state).find(({ name }) => isOfCluster && name === textOf(argument, 'cluster'));
  const approves = command === 'resume' && !state.pause;
  const detail = approves ? `stage ${stage?.name ?? ''}` : cluster?.name;
  const { at, by, reason } = logIntervention(state.interventions, command, argument, detail);
  const who = { at, by, reason };
  if (command === 'pause') state.pause ??= who;
  if (command === 'resume') state.pause = undefined;
  if (command === 'abort') state.abort = { ...who, forRollback: fieldOf(argument, 'forRollback') === true };
  if (approves && stage) stage.approval = who;
  if (command === 'retry' && cluster) retryCluster(cluster);
  if (command === 'skip' && cluster) cluster.skip = who;
}
