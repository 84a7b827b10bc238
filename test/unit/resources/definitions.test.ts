import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { definitions } from '../../../worker/resources/definitions';

const folder = join(__dirname, '..', '..', '..', 'deploy', 'crds');
const published = readdirSync(folder).map((name) => parse(readFileSync(join(folder, name), 'utf8')));

test('deploy/crds is current (node scripts/write-crds.js writes it)', () => {
  expect(published).toEqual(definitions());
});

test('leaves Cyclops its short names', () => {
  const taken = published.flatMap(({ spec }) => spec.names.shortNames);
  expect(taken.filter((name) => ['cnr', 'cns', 'ng'].includes(name))).toEqual([]);
});
