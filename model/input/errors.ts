import { count } from '../runtime/text';

/** The way to a value: field names and list positions. */
export type Path = readonly PropertyKey[];

/** Something wrong with a value, before it is known where in a file or on a command line the value came from. */
export interface Finding {
  path: Path;
  message: string;
}

export interface Problem {
  /** What is wrong, and how to mend it. */
  message: string;
  /** A path such as `spec.healthChecks[0].endpoint`, or the name of an option. */
  field?: string;
  /** Counted from 1, over the whole file. */
  line?: number;
  /** Counted from 1. Empty documents do not count. */
  document?: number;
}

/** The message may become a workflow's failure, which has to fit in a payload. */
const MAX_LISTED = 100;

/** Bad input. Trying again cannot help. */
export class InputError extends Error {
  override readonly name = 'InputError';

  constructor(
    readonly problems: Problem[],
    readonly source?: string,
  ) {
    const lines = problems.slice(0, MAX_LISTED).map((problem) => describe(problem, source));
    if (problems.length > MAX_LISTED) lines.push(`and ${problems.length - MAX_LISTED} more`);
    super((lines.length > 1 ? [`${count(problems.length, 'problem')}:`, ...lines] : lines).join('\n  '));
  }
}

function describe({ message, field, line }: Problem, source?: string): string {
  const place = [source, line && `line ${line}`].filter(Boolean).join(', ');
  return [place, field, message].filter(Boolean).join(': ');
}

export function problemOf({ path, message }: Finding): Problem {
  return path.length > 0 ? { field: spellPath(path), message } : { message };
}

export function spellPath(path: Path): string {
  const step = (key: PropertyKey) => {
    if (typeof key === 'number') return `[${key}]`;
    return /^\w{1,80}$/.test(String(key)) ? `.${String(key)}` : `[${show(key)}]`;
  };
  return path.map(step).join('').replace(/^\./, '');
}

/** Shows a value briefly, with whatever a terminal would hide or act on spelt out. */
export function show(value: unknown): string {
  if (value === null || value === undefined) return 'nothing';
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (typeof value !== 'string') return 'a mapping';
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 79)}…` : value).replace(
    /(?! )[\p{C}\p{Z}]/gu,
    (hidden) => `\\u${(hidden.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`,
  );
}
