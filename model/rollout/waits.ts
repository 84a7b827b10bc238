import { formatDuration } from '../runtime/duration';
import { attributed } from '../status/interventions';
import type { Attribution } from '../status/status';
import { describeChange, type LaunchChange } from './rollout';

/** What a rollout waits for. `since` and `until` are ISO 8601 times. */
export type RolloutWait = { since?: string } & (
  | ({ kind: 'paused' } & Attribution)
  | { kind: 'approval'; stage: string }
  /** `until` is unset while no time counts toward it. */
  | { kind: 'soak'; stage: string; leftMs: number; until?: string }
  | { kind: 'failed'; cluster: string; why: string; rollbackId?: string }
  | { kind: 'changed'; cluster: string; changes: LaunchChange[] }
  | { kind: 'no-worker'; cluster: string }
  | { kind: 'unreadable'; cluster: string; detail: string }
  | { kind: 'gate'; cluster: string; gate: string; verdict: string; detail: string }
  /** The cycle is held up by something of its own: a budget, a window, a freeze, a gate or an approval. */
  | { kind: 'cycle'; cluster: string; cycle: string; message: string; blocked: boolean }
);

export function describeRolloutWait(wait: RolloutWait): string {
  switch (wait.kind) {
    case 'paused':
      return attributed('Paused', wait);
    case 'approval':
      return `Stage ${wait.stage} awaits approval`;
    case 'soak':
      return wait.until
        ? `Stage ${wait.stage} soaks until ${wait.until.slice(0, 16).replace('T', ' ')} UTC`
        : `The soak of stage ${wait.stage} stands still, with ${formatDuration(wait.leftMs)} left`;
    case 'failed':
      return `Cluster ${wait.cluster} has failed, so nothing further starts. ${wait.why}`;
    case 'changed':
      return `Nothing further starts until cluster ${wait.cluster} is put back: ${wait.changes.map(describeChange).join('; ')}`;
    case 'no-worker':
      return `No worker answers for cluster ${wait.cluster}. It goes on when one is back`;
    case 'unreadable':
      return `What cluster ${wait.cluster} launches cannot be read: ${wait.detail}`;
    case 'gate':
      return `Gate ${wait.gate} of cluster ${wait.cluster} ${wait.verdict}: ${wait.detail}`;
    case 'cycle':
      return `${wait.cycle}: ${wait.message}`;
  }
}

/** A command's words, after `noderoll`. */
export type RolloutRemedy = readonly [label: string, words: string[]];

/** What a person can do about a wait, besides aborting the rollout. */
export function remediesForRollout(id: string, wait: RolloutWait): RolloutRemedy[] {
  const about = (command: string, cluster: string) => [command, id, cluster, '--reason', 'WHY'];
  switch (wait.kind) {
    case 'paused':
      return [['Go on:', ['resume', id]]];
    case 'approval':
      return [['Approve it:', ['resume', id]]];
    case 'soak':
      return [];
    case 'cycle':
      return [['See what to do:', ['status', wait.cycle]]];
    case 'failed':
      return [
        ...(wait.rollbackId
          ? [['Follow its rollback:', ['status', wait.rollbackId, '--follow']] as RolloutRemedy]
          : []),
        ['Try it again:', about('retry', wait.cluster)],
        ['Leave it out:', about('skip', wait.cluster)],
        ['Undo the rollout:', ['rollback', id]],
      ];
    default:
      return [['Leave it out:', about('skip', wait.cluster)]];
  }
}
