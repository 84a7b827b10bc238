import { parse } from 'yaml';
import { readManifests, toCycleRequest, withOverrides } from '../../../model/input';
import { invoke } from '../cli/fixtures';

const migrate = (line) => invoke(['migrate', ...line.split(' '), '-o', 'yaml']);
const manifest = (kind, spec) => `{apiVersion: noderoll.dev/v1, kind: ${kind}, metadata: {name: a}, spec: {${spec}}}`;

test('the command makes a request that a file could hold', async () => {
  const { stdout } = await migrate('old new --ratio 0.5 --concurrency 2');
  expect(toCycleRequest(parse(stdout))).toMatchObject({
    ...{ groups: ['old'], strategy: 'Migrate', migration: { to: 'new', ratio: 0.5 }, concurrency: 2 },
  });
});

test.each([
  ['old old', 'TO: is also the group to move from'],
  ...['0', '21', '1:2', '1,5', '0.333', '1e1'].map((ratio) => [
    `old new --ratio ${ratio}`,
    '--ratio: must be a number from 0.01 to 20',
  ]),
  ['old new --canary 1 --on-gate-failure Rollback', 'a migration has no rollback'],
  ['old new --strategy Detach', "unknown option '--strategy'"],
])('migrate %s is refused', async (line, message) =>
  expect(await migrate(line)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) }),
);

test.each([
  ['CycleNodeRequest', 'nodeGroupName: a, cycleSettings: {strategy: Migrate}', 'Migrate needs a destination'],
  ['CycleNodeRequest', 'nodeGroupName: a, migration: {to: b}, cycleSettings: {strategy: Detach}', 'cannot go with'],
  ['CycleNodeRequest', 'nodeNames: [n], migration: {to: b}', 'needs a group to move from'],
  // Left out, it would be a plain cycle.
  ['CycleNodeRequest', 'nodeGroupName: a, migration: null', 'spec.migration: must be a mapping'],
  ['NodeGroup', 'nodeGroupName: a, migration: {to: b}', 'spec.migration: unknown field'],
])('a %s with %s is refused', (kind, spec, message) =>
  expect(() => readManifests(manifest(kind, spec), 'file')).toThrow(message),
);

test('a NodeGroup lends its settings, but for its strategy', () => {
  const [group] = readManifests(
    manifest('NodeGroup', 'nodeGroupName: a, cycleSettings: {strategy: Detach, concurrency: 3}'),
    'file',
  );
  const request = toCycleRequest(withOverrides(group, { migrateTo: 'b', strategy: 'Migrate' }));
  expect(request).toMatchObject({ strategy: 'Migrate', migration: { to: 'b', ratio: 1 }, concurrency: 3 });
});
