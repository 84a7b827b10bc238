import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { readAnyManifests, scheduleJsonSchema, toSchedule, withOwnNodeGroups } from '../../../model/input';
import { changedFields, fromScheduleManifest, toScheduleManifest } from '../../../model/input/schedule-manifest';
import { parseStoredSchedule } from '../../../model/input/stored';
import { scheduleStatusOf } from '../../../worker/resources/schedule-status';
import { invoke } from '../cli/fixtures';

const schedule = (spec) => `apiVersion: noderoll.dev/v1\nkind: Schedule\nmetadata: {name: nightly}\nspec: {${spec}}\n`;
const group = (name, labels = {}) => ({
  ...{ apiVersion: 'noderoll.dev/v1', kind: 'NodeGroup', metadata: { name, labels }, spec: { nodeGroupName: name } },
});
const read = (text) => readAnyManifests(text, 'file')[0];
const checked = (spec) => fromScheduleManifest(read(schedule(spec)));

test.each([
  { all: true },
  { nodeGroups: ['a', 'b'], every: '1h30m5s', dry: true },
  { selector: 'tier=yes,zone notin (a)', budget: 3, canary: 0, soak: '5m', maxAge: '720h' },
  { manifests: [group('a', { version: '1.10' })], windows: ['0 22 * * 1-5 for 6h in Europe/Berlin'] },
])('a schedule made with %j reads back from its manifest unchanged', (options) => {
  const made = toSchedule({ name: 'nightly', ...options });
  expect(fromScheduleManifest(read(stringify(toScheduleManifest(made))))).toEqual(made);
});

test('only a change of meaning is a change', () => {
  expect(changedFields(checked('all: true'), checked('all: yes, every: 300s, canary: "1"'))).toEqual([]);
  expect(changedFields(checked('all: true, maxAge: 1h'), checked('nodeGroups: [a]'))).toEqual([
    'maxAge',
    'all',
    'nodeGroups',
  ]);
});

test.each([
  ['', 'line 4: spec: must have exactly one of'],
  ['all: false', 'must have exactly one of'],
  ['all: true, nodeGroups: [a]', 'must have exactly one of'],
  ['selector: {}', 'would select every NodeGroup'],
  ['all: true, windows: null', 'spec.windows: must be a list'],
  ['all: true, window: [x]', 'did you mean windows?'],
  ['all: true, every: 1500ms', 'spec.every: must be whole seconds'],
  ['manifests: [{apiVersion: noderoll.dev/v1, kind: NodeGroup, spec: {}}]', 'spec.manifests[0].spec: selects no nodes'],
  [`manifests: ${JSON.stringify([group('a'), group('a')])}`, 'spec.manifests[1]: two NodeGroups are named a'],
])('the spec {%s} is refused', (spec, message) => expect(() => read(schedule(spec))).toThrow(message));

test('a blank that kubectl has dropped is still refused', () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"spec":{"all":true,"windows":null}}' };
  const stored = read(schedule('all: true'));
  expect(() => parseStoredSchedule({ ...stored, metadata: { name: 'nightly', annotations } })).toThrow('spec.windows');
});

test('a schedule keeps the NodeGroups that come with it', () => {
  const groups = [group('a', { tier: 'web' }), group('b')];
  const kept = (spec) => withOwnNodeGroups(read(schedule(spec)), groups).spec;
  expect(kept('selector: {matchLabels: {tier: web}}, canary: 2')).toEqual({ manifests: [groups[0]], canary: 2 });
  expect(kept('all: true')).toEqual({ manifests: groups });
  expect(() => kept('nodeGroups: [a, c]')).toThrow('they lack c');
});

test.each([
  ['validate', schedule('all: true'), 0, '1 schedule checked'],
  ['cycle', schedule('all: true'), 2, 'use noderoll schedule apply -f'],
  ['schedule apply', stringify(group('a')), 2, 'hold no Schedule'],
  ['schedule apply', schedule('all: true').replace('Schedule', 'Schedul'), 2, 'did you mean Schedule?'],
])('%s -f, with no connection: %#', async (command, stdin, code, text) => {
  const result = await invoke([...command.split(' '), '-f', '-'], { stdin });
  expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(text)]);
});

describe("a resource's status", () => {
  const check = (...states) => ({
    at: '2030-01-01T00:00:00.123Z',
    verdicts: states.map((state) => ({ nodeGroup: 'a', state, message: 'why', stale: [] })),
    warnings: [],
  });
  const statusOf = (found, invalid?, status?, now = 0) =>
    scheduleStatusOf({ metadata: { generation: 2 }, status }, found, invalid, new Date(now));

  test.each([
    [{}, undefined, 'Active', ''],
    [{ lastCheck: check('current', 'waiting') }, undefined, 'Active', ''],
    [{ lastCheck: check('current', 'halted') }, undefined, 'Degraded', 'a: why'],
    [{ lastCheck: check() }, undefined, 'Degraded', 'No NodeGroup is selected'],
    [{ lastError: 'denied' }, undefined, 'Degraded', 'The last check failed: denied'],
    [{ paused: true, note: 'Paused by me' }, undefined, 'Paused', 'Paused by me'],
    [{}, 'wrong', 'Invalid', 'wrong. The schedule goes on as it was'],
    [undefined, 'wrong', 'Invalid', 'wrong'],
  ])('%j, %s: %s', (found, invalid, phase, message) => {
    const status = statusOf(found, invalid);
    expect(status).toMatchObject({ phase, message, observedGeneration: 2 });
    expect(status.conditions[0]).toMatchObject({ type: 'Ready', status: invalid ? 'False' : 'True' });
    // Otherwise each write would cause another.
    expect(statusOf(found, invalid, status, 60_000)).toStrictEqual(status);
  });
});

test('the published schema is current, and the manual names every field', () => {
  const text = (path) => readFileSync(join(__dirname, '../../..', path), 'utf8');
  const published = JSON.parse(text('schema/schedule.schema.json'));
  expect(published).toEqual(scheduleJsonSchema());
  const fields = Object.keys(published.properties.spec.properties);
  expect(fields.filter((field) => !text('docs/schedule-manifests.md').includes(`| \`${field}\``))).toEqual([]);
});
