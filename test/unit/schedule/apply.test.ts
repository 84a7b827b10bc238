import { apply } from '../../../cli/schedule/apply';
import { Terminal } from '../../../cli/output/terminal';

/** What `schedule apply` prints for a manifest with this spec, in which these fields have changed. */
async function printed(spec: object, changed: string[]) {
  let text = '';
  const out = new Terminal({ write: (more) => (text += more) });
  const applied = { name: 'nightly', id: 'schedule/prod/nightly', outcome: 'configured', changed, paused: false };
  // The comparison finds nothing, so that no check has to be tried out first.
  const schedules = { apply: async (_, { dryRun }) => (dryRun ? { outcome: 'unchanged' } : applied) };
  const manifest = { metadata: { name: 'nightly' }, spec };
  await apply({ io: { out }, noderoll: { schedules } } as never, [manifest as never], { file: [] });
  return text;
}

test.each([
  [{}, ['dry'], 'dry switched off'],
  [{ dry: false }, ['dry'], 'dry switched off'],
  [{ dry: true }, ['dry'], 'dry switched on'],
  [{ every: '1m', canary: 0 }, ['every', 'canary'], 'every set to 1m, canary set to 0'],
  [{ windows: ['0 22 * * * for 6h'] }, ['windows', 'maxAge'], 'windows changed, maxAge removed'],
])('applying %j says what became of %j', async (spec, changed, words) => {
  expect(await printed(spec, changed)).toBe(`schedule/prod/nightly configured: ${words}\n`);
});
