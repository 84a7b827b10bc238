import type { Status } from '../../client/model';
import type { Spell } from './hints';
import { Journal } from './journal';
import { renderStatus } from './status';
import type { Terminal } from './terminal';
import { shortName } from './text';
import { clockTime, span } from './words';

interface Entry {
  status: Status;
  journal: Journal;
}

/** Shows work as it goes: redrawn in place on a terminal, as a line per change anywhere else. */
export class Board {
  private readonly entries = new Map<string, Entry>();
  private outage?: { text: string; since: number };
  private readonly ticker = setInterval(() => this.draw(), 1000).unref();

  constructor(
    private readonly terminal: Terminal,
    private readonly spell: Spell,
    private readonly options: { remedies?: boolean } = {},
  ) {}

  show(status: Status): void {
    const journal =
      this.entries.get(status.id)?.journal ??
      new Journal(this.spell, this.options.remedies === false ? Infinity : undefined);
    this.entries.set(status.id, { status, journal });
    if (this.outage) this.log(`Back after ${span(Date.now() - this.outage.since)}`);
    this.outage = undefined;
    this.draw();
  }

  /** Says what the follower is waiting for, until the next status comes. */
  waitFor(text: string): void {
    if (text !== this.outage?.text) this.log(text);
    this.outage = { text, since: this.outage?.since ?? Date.now() };
    this.draw();
  }

  /** Leaves the last statuses on the screen, whole. */
  close(): void {
    clearInterval(this.ticker);
    if (!this.terminal.live) return;
    this.terminal.erase();
    for (const { status } of this.entries.values()) {
      const page = renderStatus(status, { layout: this.terminal.layout, now: Date.now(), spell: this.spell });
      this.terminal.say('');
      this.terminal.print(page);
    }
  }

  private draw(): void {
    const { terminal, spell } = this;
    const now = Date.now();
    if (!terminal.live) {
      for (const { status, journal } of this.entries.values()) {
        for (const line of journal.changes(status, now)) this.log(line);
      }
      return;
    }
    const foot = terminal.page().add('');
    if (this.outage) foot.add([['yellow', `${this.outage.text} (${span(now - this.outage.since)})`]], { hang: 0 });
    const room = Math.floor((terminal.room - foot.height) / this.entries.size) - 1;
    for (const { status, journal } of this.entries.values()) {
      for (const node of journal.finished(status, now)) {
        terminal.say(['dim', clockTime(now)], ' ', ['green', '✓'], ` ${shortName(node.name)} is gone`);
      }
      const isStuck = (node: Status['nodes'][number]) => journal.isStuck(node, now);
      foot.blank().append(renderStatus(status, { layout: terminal.layout, now, spell, room, isStuck }));
    }
    terminal.redraw(foot);
  }

  private log(line: string): void {
    if (!this.terminal.live) this.terminal.say(`${clockTime(Date.now())} ${line}`);
  }
}
