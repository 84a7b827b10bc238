import picocolors from 'picocolors';
import { clean, pad, startOf, widthOf } from './text';

export type Tone = 'bold' | 'dim' | 'green' | 'yellow' | 'red' | 'cyan';
export type Span = string | readonly [Tone | undefined, string];

export interface Layout {
  /** `Infinity` where the output is not a terminal. */
  width: number;
  colour: boolean;
}

const partsOf = (span: Span) => (typeof span === 'string' ? ([undefined, span] as const) : span);
const textOf = (span: Span) => clean(partsOf(span)[1]);

/** Lines laid out for a terminal. All that people read goes through here, and so is cleaned. */
export class Page {
  readonly lines: string[] = [];

  constructor(readonly layout: Layout) {}

  /** One paragraph, wrapped between words. Lines after the first are indented by `hang` more. */
  add(spans: string | readonly Span[], { indent = 0, hang = 2 } = {}): this {
    const { width } = this.layout;
    const margin = Math.min(indent + hang, Math.floor(width / 2));
    let line = ' '.repeat(indent);
    let used = indent;
    let gap = '';
    let empty = true;
    const breakLine = () => {
      this.lines.push(line);
      [line, used, gap, empty] = [' '.repeat(margin), margin, '', true];
    };
    for (const span of typeof spans === 'string' ? [spans] : spans) {
      for (let word of textOf(span).match(/ +|[^ ]+/g) ?? []) {
        if (word.startsWith(' ')) {
          gap += word;
          continue;
        }
        if (!empty && used + gap.length + widthOf(word) > width) breakLine();
        while (word !== '') {
          const piece = startOf(word, width - used - gap.length);
          line += gap + this.paint(partsOf(span)[0], piece);
          [used, gap, empty] = [used + gap.length + widthOf(piece), '', false];
          word = word.slice(piece.length);
          if (word !== '') breakLine();
        }
      }
    }
    this.lines.push(line);
    return this;
  }

  /** A command is never broken, so that it can be copied. */
  command(label: string, command: string, indent = 0): this {
    const margin = ' '.repeat(indent);
    const text = this.paint('cyan', clean(command));
    if (indent + label.length + 1 + widthOf(text) <= this.layout.width) {
      this.lines.push(`${margin}${this.paint('dim', label)} ${text}`);
    } else {
      this.add([['dim', label]], { indent }).lines.push(`${margin}  ${text}`);
    }
    return this;
  }

  /** Columns are dropped from the right until the rest fit; the first `keep` are wrapped instead. */
  table(head: string[], rows: Span[][], { indent = 0, keep = 2 } = {}): this {
    const all: Span[][] = [head.map((title) => ['dim', title] as const), ...rows];
    const widths = head.map((_, at) => all.reduce((most, row) => Math.max(most, widthOf(textOf(row[at] ?? ''))), 0));
    const needed = () => widths.reduce((total, width) => total + width + 2, indent - 2);
    while (widths.length > keep && needed() > this.layout.width) widths.pop();
    for (const row of all) {
      const cells = widths.map((width, at): Span => {
        const cell = row[at] ?? '';
        return [partsOf(cell)[0], pad(textOf(cell), width + 2)];
      });
      this.add(cells, { indent });
    }
    return this;
  }

  blank(): this {
    if (this.lines.length > 0 && this.lines.at(-1) !== '') this.lines.push('');
    return this;
  }

  append(other: Page): this {
    for (const line of other.lines) this.lines.push(line);
    return this;
  }

  /** How many rows of the terminal the page takes. */
  get height(): number {
    return rowsOf(this.lines, this.layout.width);
  }

  private paint(tone: Tone | undefined, text: string): string {
    return tone && this.layout.colour ? COLOURS[tone](text) : text;
  }
}

const COLOURS = picocolors.createColors(true);

export function rowsOf(lines: readonly string[], width: number): number {
  return lines.reduce((rows, line) => rows + Math.max(1, Math.ceil(widthOf(line) / width)), 0);
}
