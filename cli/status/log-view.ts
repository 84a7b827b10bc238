import { describeVerdict, hasEnded, type NodeStatus, SECOND, type Status } from '../../client/model';
import { remedies, type CommandWriter } from './hints';
import { nameOfReplacement } from './render';
import { shortName } from '../output/text';
import {
  describeIntervention,
  heldAs,
  isActive,
  limitOf,
  progressOf,
  repeatsALine,
  span,
  timeLeft,
  timingOf,
} from './words';

/** Most budgets hold a drain up for a moment. A follower offers remedies only for a block that lasts. */
const REMEDY_DELAY_MS = 5 * SECOND;
/** A line bears the time at which it is printed, so one about anything older than this says how old. */
const RECENT_MS = 10 * SECOND;

/** Remembers what has been printed of one cycle or retirement, so that each change is printed once. */
export class LogView {
  private readonly printed = new Map<string, string>();
  private readonly blockedSince = new Map<string, number>();
  private begun = false;

  constructor(
    private readonly commandLine: CommandWriter,
    private readonly remedyDelayMs = REMEDY_DELAY_MS,
  ) {}

  /** A line for each change since the last call, for output that cannot be redrawn. */
  changes(status: Status, now: number): string[] {
    const lines: string[] = [];
    const print = (topic: string, text: string, aside = '') => {
      if (this.hasChanged(topic, text)) lines.push(text + aside);
    };
    for (const each of status.interventions) {
      const age = now - Date.parse(each.at);
      print(`${each.at} ${each.action}`, describeIntervention(each), age < RECENT_MS ? '' : ` (${span(age)} ago)`);
    }
    for (const node of this.track(status, now)) {
      const name = shortName(node.name);
      const limit = isActive(node) && node.waitingFor.length > 0 ? limitOf(node, now) : '';
      print(node.instanceId, `${name} ${node.phase}${reasons(node)}`, limit);
      if (!this.isStuck(node, now) || hasEnded(status.phase)) continue;
      for (const [label, command] of remedies(status, node, this.commandLine)) {
        print(`${node.instanceId} ${label}`, `${name} is blocked. ${label} ${command}`);
      }
    }
    for (const each of status.kind === 'cycle' ? status.replacements : []) {
      const name = nameOfReplacement(each);
      print(
        `${name} ${each.name ? '' : each.waitingFor}`,
        `${name} Replacement: ${each.waitingFor}`,
        limitOf(each, now),
      );
    }
    for (const gate of (status.kind === 'cycle' && status.gates) || []) {
      if (!gate.latest || gate.latest.verdict === 'not-read') continue;
      print(`gate ${gate.name}`, `Gate ${gate.name} ${describeVerdict(gate)}`, `: ${gate.latest.detail}`);
    }
    for (const note of status.notes) print(note, `Note: ${note}`);
    if (status.kind === 'cycle' && status.rollbackId) {
      print('rollback', `Follow its rollback: ${this.commandLine('status', status.rollbackId, '--follow')}`);
    }
    const timing = hasEnded(status.phase) ? timingOf(status, now) : timeLeft(status, now);
    const state = stateOf(status);
    const aside = timing ? ` (${timing})` : '';
    print('headline', isRoutine(status) ? state : `${state}: ${status.message}`, aside);
    return lines;
  }

  /** The nodes of a cycle that have been finished since the last call. */
  finished(status: Status, now: number): NodeStatus[] {
    const done = this.track(status, now).filter((node) => status.kind === 'cycle' && node.phase === 'Done');
    return done.filter((node) => this.hasChanged(node.instanceId, 'Done'));
  }

  isStuck(node: NodeStatus, now: number): boolean {
    return now - (this.blockedSince.get(node.instanceId) ?? now) >= this.remedyDelayMs;
  }

  /** Gives the nodes to print: not those that have yet to start, nor those that were done before the following began. */
  private track({ nodes }: Status, now: number): NodeStatus[] {
    for (const node of nodes) {
      const id = node.instanceId;
      if (!this.begun && node.phase === 'Done') this.printed.set(`old ${id}`, '');
      const first = this.begun || !node.since ? now : Date.parse(node.since);
      if (!node.blocked || !isActive(node)) this.blockedSince.delete(id);
      else if (!this.blockedSince.has(id)) this.blockedSince.set(id, first);
    }
    this.begun = true;
    return nodes.filter((node) => node.phase !== 'Pending' && !this.printed.has(`old ${node.instanceId}`));
  }

  private hasChanged(topic: string, text: string): boolean {
    if (this.printed.get(topic) === text) return false;
    this.printed.set(topic, text);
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
  return `${status.id} ${status.phase}${heldAs(status) && `, ${heldAs(status)}`}${progress}`;
}
