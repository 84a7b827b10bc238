import { z } from 'zod';
import { type Finding, spellPath, type Path } from './errors';
import { nearest } from './values';

export type Checked<T> = { value: T; findings?: undefined } | { value?: undefined; findings: Finding[] };

/** Fields that go by another name in the other kind of manifest, or in options. */
const SYNONYMS = new Map([
  ['selector', 'nodeSelector'],
  ['nodeSelector', 'selector'],
  ['nodes', 'nodeNames'],
  ['groups', 'nodeGroupsList'],
  ['timeout', 'cyclingTimeout'],
]);

export function check<T>(schema: z.ZodType<T>, input: unknown): Checked<T> {
  const result = schema.safeParse(input);
  if (result.success) return { value: result.data };
  const findings = result.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({ path: [...issue.path, key], message: unknownField(schema, issue.path, key) }))
      : [{ path: issue.path, message: issue.message }],
  );
  return { findings };
}

function unknownField(schema: z.ZodType, parent: Path, key: string): string {
  const known = knownFields(schema);
  const here = spellPath(parent).replace(/\[\d+\]/g, '[]');
  const siblings = known.filter((field) => field.parent === here).map(({ name }) => name);
  const guess = siblings.find((name) => name === SYNONYMS.get(key)) ?? nearest(key, siblings);
  const home = known.find(({ name }) => name === key)?.parent;
  if (home !== undefined && !guess?.toLowerCase().includes(key.toLowerCase()) && guess !== SYNONYMS.get(key)) {
    return misplaced(home);
  }
  if (guess) return `unknown field; did you mean ${guess}?`;
  return home === undefined ? `unknown field; remove it, or use one of ${siblings.join(', ')}` : misplaced(home);
}

const misplaced = (home: string) => `does not belong here; move it ${home ? `under ${home}` : 'to the top level'}`;

interface Field {
  parent: string;
  name: string;
}

const fieldsBySchema = new WeakMap<z.ZodType, Field[]>();

function knownFields(schema: z.ZodType): Field[] {
  const known = fieldsBySchema.get(schema) ?? fieldsUnder('', z.toJSONSchema(schema, { io: 'input' }));
  fieldsBySchema.set(schema, known);
  return known;
}

function fieldsUnder(parent: string, schema: z.core.JSONSchema._JSONSchema | undefined): Field[] {
  if (typeof schema !== 'object') return [];
  if (schema.anyOf) return schema.anyOf.flatMap((option) => fieldsUnder(parent, option));
  if (schema.items && !Array.isArray(schema.items)) return fieldsUnder(`${parent}[]`, schema.items);
  return Object.entries(schema.properties ?? {}).flatMap(([name, child]) => [
    { parent, name },
    ...fieldsUnder(parent ? `${parent}.${name}` : name, child),
  ]);
}
