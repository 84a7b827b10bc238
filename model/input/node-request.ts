import type { NodeRequest } from '../cycle/request';
import { InputError, problemOf } from './errors';
import { check } from './findings';
import { nodeName } from './schema';
import { gateOptionFields } from './settings';
import { fields, flag, MAX_DURATION_MS, oneOf, whole } from './values';

const milliseconds = whole(1, MAX_DURATION_MS, 'a whole number of milliseconds, from 1 up to a year').optional();

const ONLY_FOR_RETIRE = 'has no meaning for drain, which keeps the instance; remove it, or use retire';

const schema = fields({
  node: nodeName,
  action: oneOf('drain', 'retire'),
  shrink: flag.optional(),
  ...gateOptionFields,
  acceptDataLoss: flag.optional(),
  podSurge: flag.optional(),
  timeoutMs: milliseconds,
  terminationGracePeriodMs: milliseconds,
})
  .refine(({ action, shrink }) => !shrink || action === 'retire', {
    path: ['shrink'],
    error: ONLY_FOR_RETIRE,
  })
  .refine(({ action, acceptDataLoss }) => !acceptDataLoss || action === 'retire', {
    path: ['acceptDataLoss'],
    error: ONLY_FOR_RETIRE,
  });

/** @throws InputError */
export function toNodeRequest(input: unknown): NodeRequest {
  const { value, findings } = check(schema, input);
  if (findings) throw new InputError(findings.map(problemOf));
  return value;
}
