import { hasEnded, type NodeStatus, SECOND, type Status } from '../../client/model';
import { remedies, type Spell } from './hints';
import { nameOfReplacement } from './status';
import { shortName } from './text';
import { describeIntervention, isActive, limitOf, progressOf, repeatsALine, timeLeft, timingOf } from './words';

/** Most budgets hold a drain up for a moment. A follower offers remedies only for a block that lasts. */
const PATIENCE_MS = 5 * SECOND;

/** Remembers what has been said of one cycle or retirement, so that each change is told once. */
export class Journal {
  private readonly said = new Map<string, string>();
  private readonly blockedSince = new Map<string, number>();
  private begun = false;

  constructor(
    private readonly spell: Spell,
    private readonly patienceMs = PATIENCE_MS,
  ) {}

  /** A line for each change since the last call, for output that cannot be redrawn. */
  changes(status: Status, now: number): string[] {
    const lines: string[] = [];
    const tell = (topic: string, text: string, aside = '') => {
      if (this.isNews(topic, text)) lines.push(text + aside);
    };
    for (const each of status.interventions) tell(`${each.at} ${each.action}`, describeIntervention(each));
    for (const node of this.watch(status, now)) {
      const name = shortName(node.name);
      const limit = isActive(node) && node.waitingFor.length > 0 ? limitOf(node, now) : '';
      tell(node.instanceId, `${name} ${node.phase}${reasons(node)}`, limit);
      if (!this.isStuck(node, now) || hasEnded(status.phase)) continue;
      for (const [label, command] of remedies(status, node, this.spell)) {
        tell(`${node.instanceId} ${label}`, `${name} is blocked. ${label} ${command}`);
      }
    }
    for (const each of status.kind === 'cycle' ? status.replacements : []) {
      const name = nameOfReplacement(each);
      tell(
        `${name} ${each.name ? '' : each.waitingFor}`,
        `${name} Replacement: ${each.waitingFor}`,
        limitOf(each, now),
      );
    }
    for (const note of status.notes) tell(note, `Note: ${note}`);
    const timing = hasEnded(status.phase) ? timingOf(status, now) : timeLeft(status, now);
    const state = stateOf(status);
    const aside = timing ? ` (${timing})` : '';
    tell('headline', isRoutine(status) ? state : `${state}: ${status.message}`, aside);
    return lines;
  }

  /** The nodes of a cycle that have been finished since the last call. */
  finished(status: Status, now: number): NodeStatus[] {
    const done = this.watch(status, now).filter((node) => status.kind === 'cycle' && node.phase === 'Done');
    return done.filter((node) => this.isNews(node.instanceId, 'Done'));
  }

  isStuck(node: NodeStatus, now: number): boolean {
    return now - (this.blockedSince.get(node.instanceId) ?? now) >= this.patienceMs;
  }

  /** The nodes worth a word: not those still to come, nor those that were done before anyone looked. */
  private watch({ nodes }: Status, now: number): NodeStatus[] {
    for (const node of nodes) {
      const id = node.instanceId;
      if (!this.begun && node.phase === 'Done') this.said.set(`old ${id}`, '');
      const first = this.begun || !node.since ? now : Date.parse(node.since);
      if (!node.blocked || !isActive(node)) this.blockedSince.delete(id);
      else if (!this.blockedSince.has(id)) this.blockedSince.set(id, first);
    }
    this.begun = true;
    return nodes.filter((node) => node.phase !== 'Pending' && !this.said.has(`old ${node.instanceId}`));
  }

  private isNews(topic: string, text: string): boolean {
    if (this.said.get(topic) === text) return false;
    this.said.set(topic, text);
    return true;
  }
}

const reasons = ({ waitingFor }: NodeStatus) => (waitingFor.length > 0 ? `: ${waitingFor.join('; ')}` : '');

/** A cycle's message names the nodes that it is busy with, which have lines of their own. */
function isRoutine(status: Status): boolean {
  if (status.message === '' || repeatsALine(status)) return true;
  if (status.kind !== 'cycle' || status.phase === 'Healing' || hasEnded(status.phase)) return false;
  return status.nodes.some((node) => isActive(node) && status.message.includes(node.name));
}

function stateOf(status: Status): string {
  const progress = status.kind === 'cycle' && status.progress.total > 0 ? `, ${progressOf(status)}` : '';
  return `${status.id} ${status.phase}${status.paused ? ', paused' : ''}${progress}`;
}
