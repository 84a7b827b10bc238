import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { readAnyManifests, requestJsonSchema, rolloutJsonSchema } from '../../../model/input';
import { manifest } from './support';

const root = join(__dirname, '..', '..', '..');
const read = (...path) => readFileSync(join(root, ...path), 'utf8');
const published = JSON.parse(read('schema', 'request.schema.json'));
const validator = z.fromJSONSchema(published);
const ofSchedules = z.fromJSONSchema(JSON.parse(read('schema', 'schedule.schema.json')));
const rolloutSchema = JSON.parse(read('schema', 'rollout.schema.json'));
const ofKind = { Schedule: ofSchedules, Rollout: z.fromJSONSchema(rolloutSchema) };

test('the JSON Schema is current (node scripts/write-schema.js writes it)', () => {
  expect(published).toEqual(requestJsonSchema());
  expect(rolloutSchema).toEqual(rolloutJsonSchema());
});

test.each([
  manifest({ nodeName: ['a'] }),
  manifest({ nodeNames: [] }),
  manifest({ cycleSettings: { cyclingTimeout: '30' } }),
  manifest({ healthChecks: [{ waitPeriod: '1m' }] }),
  manifest({}, { spec: undefined }),
])('the JSON Schema refuses %j', (input) => expect(validator.safeParse(input).success).toBe(false));

test.each(readdirSync(join(root, 'examples')).filter((name) => name.endsWith('.yaml')))(
  'examples/%s is valid, also to the JSON Schema',
  (name) => {
    const text = read('examples', name);
    const documents = parseAllDocuments(text).map((document) => document.toJS());
    expect(readAnyManifests(text, name)).toEqual(documents);
    for (const document of documents)
      expect((ofKind[document.kind] ?? validator).safeParse(document).error).toBeUndefined();
  },
);

test('the reference names every field', () => {
  const fieldsOf = (schema) =>
    Object.entries(schema?.properties ?? {}).flatMap(([name, child]) => [name, ...fieldsOf(child.items ?? child)]);
  const reference = read('docs', 'request.md');
  const fields = published.anyOf.flatMap((kind) => fieldsOf(kind.properties.spec));
  expect(fields).toContain('regexMatch');
  expect(fields.filter((field) => !new RegExp(`[\`.]${field}[\`.]`).test(reference))).toEqual([]);
});
