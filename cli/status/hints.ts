import { hasEnded, HOUR, type NodeStatus, reasonsOf, remediesFor, type Status } from '../../client/model';
import { shellWord } from '../output/text';

/** Writes a command that can be pasted as it is. */
export type CommandWriter = (...words: string[]) => string;

/** `carried` are the flags of this invocation that the next one needs too. */
export function commandWriter(carried: readonly string[] = []): CommandWriter {
  return (...words) => ['noderoll', ...words, ...carried].map(shellWord).join(' ');
}

export type Hint = readonly [label: string, command: string];

/** The commands that let paused work go on. */
export function waysOn(status: Status, commandLine: CommandWriter): Hint[] {
  const { id, cluster, phase, paused, holds = ['person'] } = status;
  const unfreeze: Hint[] = holds.includes('freeze')
    ? [['Unfreeze:', commandLine('unfreeze', '--cluster', cluster)]]
    : [];
  if (status.kind === 'cycle' && status.rollbackId) {
    return [['Follow its rollback:', commandLine('status', status.rollbackId, '--follow')]];
  }
  if (status.kind === 'cycle' && status.rollback && phase === 'Successful') {
    const unpin = (group: string) => commandLine('rollback', '--unpin', group, '--cluster', cluster);
    return status.groups.map((group) => ['Once a mended version is published:', unpin(group)]);
  }
  const overrides = (status.kind === 'cycle' ? remediesFor(status.reasons ?? []) : []).flatMap((remedy) =>
    remedy.action === 'override' ? [overrideHint(id, remedy.gate, commandLine)] : [],
  );
  if (status.kind === 'cycle' && overrides.length > 0 && (status.gateFailure || holds.length === 0)) {
    return [...unfreeze, ...overrides, ['Stop here:', commandLine('abort', id)]];
  }
  if (status.kind === 'cycle' && status.awaitingApproval) {
    return [...unfreeze, ['Approve it:', commandLine('resume', id)], ['Stop here: ', commandLine('abort', id)]];
  }
  if (!paused || hasEnded(phase)) return [];
  return holds.includes('person') || holds.includes('gate')
    ? [...unfreeze, ['Go on:', commandLine('resume', id)]]
    : unfreeze;
}

function overrideHint(id: string, gate: string, commandLine: CommandWriter): Hint {
  return ['Go on anyway:', commandLine('override', id, gate, '--reason', 'WHY')];
}

/** The ways to unstick a node, as commands. */
export function remedies(status: Status, node: NodeStatus, commandLine: CommandWriter): Hint[] {
  return remediesFor(reasonsOf(node)).flatMap((remedy): Hint[] => {
    switch (remedy.action) {
      case 'kubectl':
        return [[remedy.purpose, ['kubectl', ...remedy.words].map(shellWord).join(' ')]];
      case 'leave-node':
        if (status.kind === 'cycle') return [['Leave it out:', commandLine('skip', status.id, node.name)]];
        return status.imposed ? [] : [['Keep the node:', commandLine('abort', status.id)]];
      case 'force':
        return [['Override budgets:', commandLine('force', status.id, node.name, '--reason', 'WHY')]];
      case 'wait-longer': {
        if (node.timesOutAt === undefined) return [];
        // The timeout in force is no longer than this, so the one that is offered never shortens it.
        const atMost = Date.parse(node.timesOutAt) - Date.parse(status.startedAt);
        return [['Wait longer:', commandLine('set', status.id, '--timeout', `${Math.round(atMost / HOUR) + 2}h`)]];
      }
      case 'approve':
        return [['Approve it:', commandLine('resume', status.id)]];
      case 'override':
        return [overrideHint(status.id, remedy.gate, commandLine)];
      case 'unfreeze':
        return [['Go on:', commandLine('unfreeze', '--cluster', status.cluster)]];
    }
  });
}
