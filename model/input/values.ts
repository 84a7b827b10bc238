import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { HOUR, parseDuration } from '../runtime/duration';
import { isMapping } from '../runtime/mapping';
import { type Amount, isAmount } from '../cycle/request';
import { show } from './errors';

// Each schema here reads every spelling that people use and gives the usual one, which it also accepts. A manifest can
// therefore be checked by the client and again by the worker.

export const MAX_DURATION_MS = 365 * 24 * HOUR;

/** The name that `word` is likely to be a misspelling of. */
export function nearest(word: string, names: readonly string[]): string | undefined {
  const plain = (name: string) =>
    name
      .slice(0, 80)
      .toLowerCase()
      .replace(/[-_\s]/g, '');
  const typed = plain(word);
  const [best] = names
    .map((name) => ({ name, edits: distance(typed, plain(name)) }))
    .filter(
      ({ name, edits }) => edits <= Math.max(2, name.length / 3) || (typed.length > 3 && plain(name).includes(typed)),
    )
    .sort((a, b) => a.edits - b.edits);
  return best?.name;
}

export const expected = (what: string) => ({
  error: ({ input }: { input?: unknown }) =>
    input === undefined ? `is missing; give ${what}` : `must be ${what}, not ${show(input)}`,
});

/** Left blank, these would widen a cycle, so a blank is an error and not the same as leaving them out. */
const NARROWING = new Set([
  ...['nodeNames', 'selector', 'nodeSelector', 'matchLabels', 'matchExpressions'],
  ...['canary', 'steps', 'gates', 'onlyStale', 'onlyUnhealthy', 'maintenanceWindows'],
  ...['migration', 'windows', 'dry'],
]);

/** A mapping that refuses unknown fields. As in Kubernetes, a null field counts as left out, unless it is `neverBlank`. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape, neverBlank: readonly string[] = []) {
  const isLeftOut = (key: string, value: unknown) =>
    value === undefined ||
    (value === null && Object.hasOwn(shape, key) && !NARROWING.has(key) && !neverBlank.includes(key));
  return z.preprocess(
    (input) =>
      isMapping(input) ? Object.fromEntries(Object.entries(input).filter((entry) => !isLeftOut(...entry))) : input,
    z.strictObject(shape, expected(`a mapping with fields such as ${Object.keys(shape).slice(0, 2).join(' and ')}`)),
  );
}

export const list = <Item extends z.ZodType>(item: Item) => z.array(item, expected('a list, such as [a, b]'));

const asText = (input: unknown) => (typeof input === 'boolean' || Number.isSafeInteger(input) ? String(input) : input);
const asTrimmed = (input: unknown) => (typeof input === 'string' ? input.trim() : asText(input));
const asNumber = (input: unknown) =>
  typeof input === 'string' && /^[+-]?\d+(\.0{1,2})?$/.test(input.trim()) ? Number(input) : input;

/** Text in which spaces count. */
export const verbatim = z.preprocess(asText, z.string(expected('text')));

/** Trimmed text that `faultOf` has nothing to say about. */
export function text(what: string, faultOf: (value: string) => string | undefined) {
  return z.preprocess(
    asTrimmed,
    z.string(expected(what)).superRefine((value, context) => {
      const message = faultOf(value);
      if (message) context.addIssue({ code: 'custom', message });
    }),
  );
}

export function matching(pattern: RegExp, what: string, maxLength = 253) {
  const error = expected(what);
  const tooLong = { error: `is too long; use at most ${maxLength} characters`, abort: true };
  return z.preprocess(asTrimmed, z.string(error).max(maxLength, tooLong).regex(pattern, error));
}

export function whole(min: number, max = 2 ** 31 - 1, what = `a whole number from ${min} to ${max}`) {
  const error = { ...expected(what), abort: true };
  return z.preprocess(asNumber, z.int(error).min(min, error).max(max, error));
}

/** Kubernetes reads YAML 1.1, in which yes and on are true. */
export const flag = z.preprocess(
  (input) => {
    if (typeof input !== 'string') return input;
    if (/^(true|yes|on)$/i.test(input.trim())) return true;
    return /^(false|no|off)$/i.test(input.trim()) ? false : input;
  },
  z.boolean(expected('true or false')),
);

/** The one of `names` that `input` spells, in any letter case and with or without hyphens. */
function spelt(input: unknown, names: readonly string[]): unknown {
  if (typeof input !== 'string') return input;
  return names.find((name) => name.toLowerCase() === input.toLowerCase().replace(/[-_\s]/g, '')) ?? input;
}

export function oneOf<const Names extends readonly [string, ...string[]]>(...names: Names) {
  const error = (issue: { input?: unknown }) => {
    const guess = typeof issue.input === 'string' ? nearest(issue.input, names) : undefined;
    return expected(names.join(' or ')).error(issue) + (guess ? `; did you mean ${guess}?` : '');
  };
  return z.preprocess((input) => spelt(input, names), z.enum(names, { error }));
}

/** A number of nodes or a percentage. With `orLess`, also the zero and negative numbers to which Cyclops gives meanings. */
export function amount({ orLess = false, of = 'nodes' } = {}) {
  const error = { ...expected(`a number of ${of} from 1, or a percentage from 1% to 100%`), abort: true };
  const share = z.string().refine(isAmount, error).meta({ pattern: '^([1-9]\\d?|100)%$' });
  return z.preprocess(
    (input) => asNumber(typeof input === 'string' ? input.trim().replace(/^(\d+)\s%$/, '$1%') : input),
    z.union([orLess ? z.int(error) : z.int(error).min(1, error), share as z.ZodType<Amount>], error),
  );
}

/** A number and a percentage cannot be compared until the nodes are counted. */
export function isBelow(a: number | string, b: number | string): boolean {
  return typeof a === typeof b && parseInt(String(a), 10) < parseInt(String(b), 10);
}

/** A Go duration. It stays text, so that a manifest keeps its meaning when it is read again. */
export function duration(least: 'positive' | 'zero' | 'any' = 'positive') {
  const what = 'a duration such as 90s, 5m or 1h30m';
  return text(what, (value) => {
    const ms = parseDuration(value);
    if (ms === undefined) {
      if (/^\d{1,20}(\.\d{1,20})?$/.test(value)) return `${value} has no unit; write ${value}s, ${value}m or ${value}h`;
      return `must be ${what} (the units are ms, s, m and h), not ${show(value)}`;
    }
    if (ms > MAX_DURATION_MS) return `must be at most a year (8760h), not ${show(value)}`;
    if (least === 'positive' && ms <= 0) return `must be longer than 0s, not ${show(value)}`;
    return least === 'zero' && ms < 0 ? `must be 0s or longer, not ${show(value)}` : undefined;
  }).meta({ pattern: '^[+-]?(0|((\\d+(\\.\\d*)?|\\.\\d+)(ns|us|µs|μs|ms|s|m|h))+)$' });
}
