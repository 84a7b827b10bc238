import { type Layout, Page, rowsOf, type Span } from './page';
import { clean, toJson } from './text';

export interface Stream {
  isTTY?: boolean;
  columns?: number;
  rows?: number;
  write(text: string): unknown;
}

/** A stream of lines. On a terminal, a footer below them can be redrawn in place. */
export class Terminal {
  private footer: string[] = [];

  constructor(
    private readonly stream: Stream,
    private readonly env: NodeJS.ProcessEnv = process.env,
  ) {}

  get live(): boolean {
    return this.stream.isTTY === true && this.env.TERM !== 'dumb';
  }

  get layout(): Layout {
    return { width: this.live ? this.stream.columns || 80 : Infinity, colour: this.live && !this.env.NO_COLOR };
  }

  /** The rows that the footer may take: what has scrolled out of sight cannot be erased. */
  get maxRows(): number {
    return (this.stream.rows || 24) - 1;
  }

  page(): Page {
    return new Page(this.layout);
  }

  /** Prints for good, above the footer. */
  print(page: Page): void {
    if (page.lines.length > 0) this.write(page.lines, this.footer);
  }

  say(...spans: Span[]): void {
    this.print(this.page().add(spans));
  }

  /** Text that is already laid out. It is cleaned, but not wrapped. */
  verbatim(text: string): void {
    this.write(text.replace(/\n$/, '').split('\n').map(clean), this.footer);
  }

  /** One line, unless a person is looking at a single document. */
  json(value: unknown, { compact = !this.live } = {}): void {
    this.write([toJson(value, compact ? 0 : 2)], this.footer);
  }

  redraw(page: Page): void {
    const lines = [...page.lines];
    while (rowsOf(lines, this.layout.width) > this.maxRows) lines.pop();
    if (lines.join('\n') !== this.footer.join('\n')) this.write([], lines);
  }

  /** Shows what is being waited for, on a terminal and for as long as it takes. */
  async during<T>(text: string, work: Promise<T>): Promise<T> {
    if (this.live) this.redraw(this.page().add([['dim', text]]));
    return work.finally(() => this.erase());
  }

  erase(): void {
    this.redraw(this.page());
  }

  private write(lasting: readonly string[], footer: string[]): void {
    const rows = rowsOf(this.footer, this.layout.width);
    const erase = rows > 0 ? `\r\x1b[${rows}A\x1b[J` : '';
    this.footer = footer;
    this.stream.write(erase + [...lasting, ...footer].map((line) => `${line}\n`).join(''));
  }
}
