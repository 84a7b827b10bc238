import { z } from 'zod';
import type { RollbackInput } from '../rollback/rollback';
import { InputError, problemOf } from './errors';
import { check } from './findings';
import { expected, fields, matching, oneOf, verbatim, whole } from './values';

export const templateVersion = whole(1, undefined, 'the number of a launch template version');

const byTemplate = z.record(z.string(), templateVersion);
const remark = verbatim.pipe(z.string().max(300, 'is too long; use at most 300 characters')).optional();

const schema = fields({
  kind: oneOf('Rollback'),
  cycle: matching(/^cycle\/.+\/.+$/, 'the id of a cycle', 1000),
  startedAt: verbatim.optional(),
  to: z
    .union([templateVersion, byTemplate], expected("the number of a version, or one for each template's name"))
    .optional(),
  by: remark,
  reason: remark,
});

/** @throws InputError */
export function toRollbackInput(input: unknown): RollbackInput {
  const { value, findings } = check(schema, input);
  if (findings) throw new InputError(findings.map(problemOf));
  return value;
}
