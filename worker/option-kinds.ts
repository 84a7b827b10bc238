import { formatDuration, parseDuration } from '../model/runtime/duration';

/** One setting. The same name serves as a flag, as a `NODEROLL_*` variable and as a key in the file. */
export interface Option<T> {
  help: string;
  /** Shown in the help, and after "must be" in an error. */
  expects: string;
  /** `undefined` for text that it cannot read. */
  read(text: string): T | undefined;
  default: T;
  shownDefault?: string;
  /** For the chart's values schema. It may allow more than `read` does, and never less. */
  spelling?: Spelling;
}

/** JSON Schema for one value, or for each item if `isList`. Helm's patterns are RE2, and an editor's are JavaScript's. */
export interface Spelling {
  type: ('string' | 'integer' | 'number' | 'boolean' | 'object')[];
  pattern?: string;
  allOf?: { pattern: string }[];
  minimum?: number;
  maximum?: number;
  additionalProperties?: object;
  isList?: boolean;
}

export const DURATION_PATTERN = '([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h)';

export const spelt = (pattern: string, more: Partial<Spelling> = {}): Spelling => ({
  type: ['string'],
  pattern: `^(${pattern})$`,
  ...more,
});

const inAnyCase = (words: readonly string[]) =>
  words.join('|').replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
const NOT_ZERO = [{ pattern: '[1-9]' }];

export const text = (help: string): Option<string | undefined> => ({
  help,
  expects: 'text',
  default: undefined,
  read: (value) => value || undefined,
});

export const duration = (fallback: number, help: string): Option<number> => ({
  help,
  expects: 'a duration such as 30s',
  default: fallback,
  shownDefault: formatDuration(fallback),
  spelling: spelt(`[+]?(${DURATION_PATTERN})+`, { allOf: NOT_ZERO }),
  read: (value) => ((parseDuration(value) ?? 0) > 0 ? parseDuration(value) : undefined),
});

export const number = (fallback: number, least: number, help: string): Option<number> => ({
  help,
  expects: `a whole number from ${least}`,
  default: fallback,
  shownDefault: String(fallback),
  spelling: spelt('[0-9]{1,9}', {
    type: ['integer', 'string'],
    minimum: least,
    maximum: 999_999_999,
    ...(least > 0 && { allOf: NOT_ZERO }),
  }),
  read: (value) => (/^\d{1,9}$/.test(value) && Number(value) >= least ? Number(value) : undefined),
});

export const toggle = (fallback: boolean, help: string): Option<boolean> => ({
  help,
  expects: 'true or false',
  default: fallback,
  shownDefault: String(fallback),
  spelling: spelt(inAnyCase(['true', 'false']), { type: ['boolean', 'string'] }),
  read: (value) => (/^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : undefined),
});

export const choice = <const T extends string>(
  choices: readonly T[],
  fallback: NoInfer<T>,
  help: string,
): Option<T> => ({
  help,
  expects: `one of ${choices.join(', ')}`,
  default: fallback,
  shownDefault: fallback,
  spelling: spelt(inAnyCase(choices)),
  read: (value) => choices.find((each) => each.toLowerCase() === value.toLowerCase()),
});

const split = (value: string) => value.split(',').flatMap((item) => item.trim() || []);

/** Items that match `pattern`, as a list or with commas between them. */
export const listOfItems = (pattern: string, more: Partial<Spelling> = {}) =>
  spelt(`(\\s*(${pattern})?\\s*(,|$))*`, { isList: true, ...more });

export const list = (help: string): Option<string[]> => ({ help, expects: 'a list', default: [], read: split });

export const choices = <const T extends string>(all: readonly T[], help: string): Option<T[]> => ({
  help,
  expects: `a list of ${all.join(', ')}`,
  default: [...all],
  shownDefault: all.join(','),
  spelling: listOfItems(all.join('|')),
  read: (value) => (split(value).every((item) => all.includes(item as T)) ? (split(value) as T[]) : undefined),
});
