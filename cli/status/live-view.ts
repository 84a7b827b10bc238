import type { Status } from '../../client/model';
import type { CommandWriter } from './hints';
import { LogView } from './log-view';
import { renderStatus } from './render';
import type { Terminal } from '../output/terminal';
import { shortName } from '../output/text';
import { clockTime, span } from './words';

interface Entry {
  status: Status;
  logView: LogView;
}

/** Shows work as it goes: redrawn in place on a terminal, as a line per change anywhere else. */
export class LiveView {
  private readonly entries = new Map<string, Entry>();
  private outage?: { text: string; since: number };
  private readonly ticker = setInterval(() => this.draw(), 1000).unref();

  constructor(
    private readonly terminal: Terminal,
    private readonly commandLine: CommandWriter,
    private readonly options: { remedies?: boolean } = {},
  ) {}

  show(status: Status): void {
    const logView =
      this.entries.get(status.id)?.logView ??
      new LogView(this.commandLine, this.options.remedies === false ? Infinity : undefined);
    this.entries.set(status.id, { status, logView });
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
      const page = renderStatus(status, {
        layout: this.terminal.layout,
        now: Date.now(),
        commandLine: this.commandLine,
      });
      this.terminal.say('');
      this.terminal.print(page);
    }
  }

  private draw(): void {
    const { terminal, commandLine } = this;
    const now = Date.now();
    if (!terminal.live) {
      for (const { status, logView } of this.entries.values()) {
        for (const line of logView.changes(status, now)) this.log(line);
      }
      return;
    }
    const footer = terminal.page().add('');
    if (this.outage) footer.add([['yellow', `${this.outage.text} (${span(now - this.outage.since)})`]], { hang: 0 });
    const maxRows = Math.floor((terminal.maxRows - footer.height) / this.entries.size) - 1;
    for (const { status, logView } of this.entries.values()) {
      for (const node of logView.finished(status, now)) {
        terminal.say(['dim', clockTime(now)], ' ', ['green', '✓'], ` ${shortName(node.name)} is gone`);
      }
      const isStuck = (node: Status['nodes'][number]) => logView.isStuck(node, now);
      footer.blank().append(renderStatus(status, { layout: terminal.layout, now, commandLine, maxRows, isStuck }));
    }
    terminal.redraw(footer);
  }

  private log(line: string): void {
    if (!this.terminal.live) this.terminal.say(`${clockTime(Date.now())} ${line}`);
  }
}
