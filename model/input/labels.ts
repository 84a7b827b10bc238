import { z } from 'zod';
import { isMapping } from '../runtime/mapping';
import type { LabelSelector, Requirement } from '../clients/label-selector';
import { InputError, show } from './errors';
import { expected, fields, list, matching, oneOf } from './values';

const WORD = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const KEY = new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?${WORD}$`);
const KEY_IS = 'a key such as role or example.com/pool';

export const labelKey = matching(KEY, KEY_IS, 317);
export const labelValue = matching(new RegExp(`^(${WORD})?$`), 'a label value (letters, digits, "-", "_" and ".")', 63);

export function byLabelKey<Value extends z.ZodType>(value: Value) {
  const mapping = expected('a mapping from label keys, such as {role: …}');
  const record = z.record(z.string().regex(KEY), value, {
    error: (issue) => (issue.code === 'invalid_key' ? `is not a label key; use ${KEY_IS}` : mapping.error(issue)),
  });
  // zod skips this key in silence, and a selector that loses a label selects more nodes.
  return z.preprocess((input, context) => {
    if (isMapping(input) && Object.hasOwn(input, '__proto__')) {
      context.addIssue({ code: 'custom', path: ['__proto__'], message: `is not a label key; use ${KEY_IS}` });
    }
    return input;
  }, record);
}

const requirement = fields({
  key: labelKey,
  operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt'),
  values: list(labelValue).optional(),
}).superRefine(({ operator, values = [] }, context) => {
  const refuse = (message: string) => context.addIssue({ code: 'custom', path: ['values'], message });
  if (operator === 'In' || operator === 'NotIn') {
    if (values.length === 0) refuse(`${operator} needs values; give at least one`);
  } else if (operator === 'Gt' || operator === 'Lt') {
    if (!/^\d+$/.test(values.join())) refuse(`${operator} compares numbers; give one whole number`);
  } else if (values.length > 0) refuse(`${operator} takes no values; remove them, or use In or NotIn`);
});

const EMPTY = 'is empty, and would select every node; give a label to match, or leave it out and name a group';

/** `empty` is the error for one that would select everything. */
export const selectorOf = (subject: string, empty: string) =>
  fields({
    matchLabels: byLabelKey(labelValue).optional().describe(`Labels that a ${subject} must have.`),
    matchExpressions: list(requirement).optional().describe(`Requirements that a ${subject} must all meet.`),
  }).refine(
    ({ matchLabels = {}, matchExpressions = [] }) => Object.keys(matchLabels).length + matchExpressions.length > 0,
    {
      error: empty,
      when: ({ issues }) => issues.length === 0,
    },
  );

export const selectorSchema = selectorOf('node', EMPTY);

/** Reads kubectl's `-l` syntax: `a=b`, `a==b`, `a!=b`, `a in (b,c)`, `a notin (b,c)`, `a`, `!a`, `a>1` and `a<1`. */
export function parseSelector(text: string): LabelSelector {
  const refusal = (message: string) => new InputError([{ field: 'selector', message }]);
  if (text.trim() === '') throw refusal(EMPTY);

  const labels = new Map<string, string>();
  const matchExpressions: Requirement[] = [];
  for (const term of text.split(/,(?![^()]*\))/).map((part) => part.trim())) {
    const read = readTerm(term);
    if (!read) throw refusal(`cannot read ${show(term)}; write key=value, key!=value, key in (a,b), key or !key`);
    const checked = requirement.safeParse(read);
    if (!checked.success) {
      const [issue] = checked.error.issues;
      throw refusal(
        `in ${show(term)}, the ${issue?.path[0] === 'key' ? 'key' : 'value'} is wrong: ${issue?.message ?? ''}`,
      );
    }
    const { key, operator, values = [] } = checked.data;
    if (operator === 'In' && term.includes('=') && !labels.has(key)) labels.set(key, values.join());
    else matchExpressions.push(checked.data);
  }
  return {
    ...(labels.size > 0 && { matchLabels: Object.fromEntries(labels) }),
    ...(matchExpressions.length > 0 && { matchExpressions }),
  };
}

const OPERATORS: Record<string, string> = { '=': 'In', '==': 'In', '!=': 'NotIn', '>': 'Gt', '<': 'Lt' };

function readTerm(term: string): Requirement | undefined {
  const [, not, key, rest = ''] = /^(!?)\s*([^\s!=<>(),]+)\s*(.*)$/s.exec(term) ?? [];
  if (!key) return undefined;
  if (rest === '') return { key, operator: not ? 'DoesNotExist' : 'Exists' };
  if (not) return undefined;
  const [, sign = '', value = ''] = /^(==|!=|=|>|<)(.*)$/s.exec(rest) ?? [];
  const operator = OPERATORS[sign];
  if (operator) return { key, operator, values: [value] };
  const [, word, values = ''] = /^(in|notin)\s*\(([^()]*)\)$/i.exec(rest) ?? [];
  return word ? { key, operator: word, values: values.trim() === '' ? [] : values.split(',') } : undefined;
}
