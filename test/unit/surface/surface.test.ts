import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(__dirname, '..', '..', '..');
const RELEASED = join(ROOT, 'test', 'fixtures', 'released');
const linesOf = (text) => text.trimEnd().split('\n');

test('all that the release offered is still there', () => {
  const snapshot = join(RELEASED, 'surface.txt');
  const printed = execFileSync(process.execPath, [join(ROOT, 'scripts', 'surface'), ROOT, snapshot], {
    encoding: 'utf8',
    env: process.env,
  });
  const today = new Set(linesOf(printed));
  expect(linesOf(readFileSync(snapshot, 'utf8')).filter((line) => !today.has(line))).toEqual([]);
});

test("the release's histories are unedited", () => {
  const recorded = linesOf(readFileSync(join(RELEASED, 'histories.sha256'), 'utf8'));
  const found = recorded.map((line) => {
    const [, name] = line.split('  ');
    const content = readFileSync(join(ROOT, 'test', 'histories', name));
    return `${createHash('sha256').update(content).digest('hex')}  ${name}`;
  });
  expect(found).toEqual(recorded);
});
