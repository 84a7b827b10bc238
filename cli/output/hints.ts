import { HOUR, type NodeStatus, type Status } from '../../client/model';
import { shellWord } from './text';

/** Writes a command that can be pasted as it is. */
export type Spell = (...words: string[]) => string;

/** `carried` are the flags of this invocation that the next one needs too. */
export function speller(carried: readonly string[] = []): Spell {
  return (...words) => ['noderoll', ...words, ...carried].map(shellWord).join(' ');
}

export type Hint = readonly [label: string, command: string];

/** The ways to unstick a blocked node. */
export function remedies(status: Status, node: NodeStatus, spell: Spell): Hint[] {
  const hints: Hint[] = [
    status.kind === 'cycle'
      ? ['Leave it out:', spell('skip', status.id, node.name)]
      : ['Keep the node:', spell('abort', status.id)],
    ['Override budgets:', spell('force', status.id, node.name, '--reason', 'WHY')],
  ];
  if (node.timesOutAt !== undefined) {
    // The timeout in force is no longer than this, so the one that is offered never shortens it.
    const atMost = Date.parse(node.timesOutAt) - Date.parse(status.startedAt);
    hints.push(['Wait longer:', spell('set', status.id, '--timeout', `${Math.round(atMost / HOUR) + 2}h`)]);
  }
  return hints;
}
