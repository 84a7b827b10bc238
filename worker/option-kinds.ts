import { formatDuration, parseDuration } from '../model/duration';

/** One setting. The same name serves as a flag, as a `NODEROLL_*` variable and as a key in the file. */
export interface Option<T> {
  help: string;
  /** Shown in the help, and after "must be" in an error. */
  expects: string;
  /** `undefined` for text that it cannot read. */
  read(text: string): T | undefined;
  default: T;
  shownDefault?: string;
}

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
  read: (value) => ((parseDuration(value) ?? 0) > 0 ? parseDuration(value) : undefined),
});

export const number = (fallback: number, least: number, help: string): Option<number> => ({
  help,
  expects: `a whole number from ${least}`,
  default: fallback,
  shownDefault: String(fallback),
  read: (value) => (/^\d{1,9}$/.test(value) && Number(value) >= least ? Number(value) : undefined),
});

export const toggle = (fallback: boolean, help: string): Option<boolean> => ({
  help,
  expects: 'true or false',
  default: fallback,
  shownDefault: String(fallback),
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
  read: (value) => choices.find((each) => each.toLowerCase() === value.toLowerCase()),
});

const split = (value: string) => value.split(',').flatMap((item) => item.trim() || []);

export const list = (help: string): Option<string[]> => ({ help, expects: 'a list', default: [], read: split });

export const choices = <const T extends string>(all: readonly T[], help: string): Option<T[]> => ({
  help,
  expects: `a list of ${all.join(', ')}`,
  default: [...all],
  shownDefault: all.join(','),
  read: (value) => (split(value).every((item) => all.includes(item as T)) ? (split(value) as T[]) : undefined),
});
