import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PLANTED_FAULTS } from '../../../chaos/planted/faults';

const read = (file) => readFileSync(join(__dirname, '..', '..', '..', file), 'utf8');

test.each(Object.entries(PLANTED_FAULTS))('the fault %s still fits the source', (_, { edits, test: [file] }) => {
  for (const [source, text] of edits) expect(read(source).split(text)).toHaveLength(2);
  expect(read(join('test', file))).not.toBe('');
});
