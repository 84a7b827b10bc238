import { choosePins, whyUnfit } from '../../../model/rollback/choose';
import { sickFirst } from '../../../model/rollback/order';
import { originOf } from '../../../model/rollback/origins';
import { explainPin, isInForce, pinsOf, pinTag } from '../../../model/rollback/pin';
import { requestForRollback } from '../../../model/rollback/rollback';
import { manifestFrom, toCycleRequest } from '../../../model/input';
import { toRollbackInput } from '../../../model/input/rollback';
import { digestOf, notificationsOf } from '../../../model/notify/notifications';
import { decide } from '../../../model/schedule/schedule';
import { renderDetails } from '../../../model/status/details';
import { gaugesOf } from '../../../worker/metrics/gauges';
import { cycle } from '../cli/fixtures';
import { pod } from '../fixtures';

const source = (id, version = '$Latest') => ({ kind: 'template', id, name: `${id}-name`, version });
const group = (sources = [source('x86')], tags = {}) => ({ name: 'web', sources, tags });
const of = (version, template = 'x86', image = `ami-${version}`) => ({ template, version, image });
const PIN = { group: 'web', template: 'x86', name: 'x86-name', to: 3, rejected: [4] };
const CYCLE = 'cycle/prod/roll';

describe('the versions to go back to', () => {
  const mixed = group([source('x86'), source('arm')]);
  const outcome = (choice) =>
    choice.pins?.map(({ template, to, rejected }) => `${template} ${rejected}>${to}`).join() ??
    choice.problem ??
    choice.is;

  test.each([
    ['one old version', group(), [of(3)], [of(4)], undefined, /^x86 4>3$/],
    ['some targets were new already', group(), [of(3), of(4)], [of(4)], undefined, /^x86 4>3$/],
    ['the template changed again meanwhile', group(), [of(3)], [of(4), of(5)], undefined, /^x86 4,5>3$/],
    ['the template changed only meanwhile', group(), [of(3)], [of(3), of(4)], undefined, /^x86 4>3$/],
    ['it changed only meanwhile, and the old one named', group(), [of(3)], [of(3), of(4)], 3, /^x86 4>3$/],
    [
      'one of two changed only meanwhile',
      mixed,
      [of(3), of(7, 'arm')],
      [of(3), of(8, 'arm'), of(4)],
      undefined,
      /^x86 4>3,arm 8>7$/,
    ],
    [
      'overrides with images of their own',
      group(),
      [of(3)],
      [of(3), of(3, 'x86', 'ami-arm')],
      undefined,
      /^unchanged$/,
    ],
    ['several old versions', group(), [of(2), of(3)], [of(4)], undefined, /ran versions 2 and 3/],
    ['several, and one named', group(), [of(2), of(3)], [of(4)], 2, /^x86 4>2$/],
    ['nothing changed', group(), [of(4)], [of(4)], undefined, /^unchanged$/],
    ['nothing changed, and one named', group(), [of(4)], [of(4)], 3, /^x86 4>3$/],
    ['the rejected one named', group(), [of(3)], [of(4)], 4, /is the one to be rejected/],
    ['another template', group(), [of(3, 'gone')], [of(4)], undefined, /not launched from its present/],
    ['a launch configuration', group([{ kind: 'configuration', id: 'c' }]), [{}], [{}], 1, /launch configuration/],
    ['two templates', mixed, [of(3), of(7, 'arm')], [of(4), of(8, 'arm')], undefined, /^x86 4>3,arm 8>7$/],
    ['one of two changed', mixed, [of(3), of(8, 'arm')], [of(4), of(8, 'arm')], 2, /^x86 4>2$/],
    ['one number for two', mixed, [of(3), of(7, 'arm')], [of(4), of(8, 'arm')], 2, /TEMPLATE=VERSION/],
    ['one of two named', mixed, [of(3), of(7, 'arm')], [of(4), of(8, 'arm')], { 'arm-name': 6 }, /^x86 4>3,arm 8>6$/],
    [
      'one template at two versions',
      group([source('x86'), source('x86', '2')]),
      [of(3)],
      [of(4)],
      undefined,
      /several versions/,
    ],
  ])('%s', (_, subject, old, launched, wanted, expected) => {
    expect(outcome(choosePins(subject, { old, launched }, wanted))).toMatch(expected);
  });

  test('a template that no old node ran is left, with a warning', () => {
    const { warnings } = choosePins(mixed, { old: [of(3)], launched: [of(4), of(8, 'arm')] });
    expect(warnings).toEqual([expect.stringContaining('arm-name')]);
  });

  test("an instance's version comes from EC2 where its group gives an alias", () => {
    const machine = {
      image: 'ami-3',
      tags: { 'aws:ec2launchtemplate:id': 'x86', 'aws:ec2launchtemplate:version': '3' },
    };
    expect(originOf({ source: { id: 'x86', version: '$Latest' } }, machine)).toEqual(of(3));
    expect(originOf({ source: { id: 'x86', version: '$Latest' } }, undefined).version).toBeUndefined();
  });

  const ssm = 'resolve:ssm:/images/node';
  test.each([
    [{ version: { image: 'ami-3', resolved: 'ami-3' } }, /^$/],
    [{ version: { image: `${ssm}:7`, resolved: 'ami-3' } }, /^$/],
    [{ version: { image: 'ami-0', resolved: 'ami-0' }, overrides: ['ami-3'] }, /^$/],
    [{}, /does not exist any more. Create a version that names image ami-3/],
    [{ version: { image: ssm, resolved: 'ami-3' } }, /SSM parameter \/images\/node/],
    [{ version: { image: 'ami-0', resolved: 'ami-0' }, overrides: ['ami-4'] }, /overrides/],
    [{ version: { image: 'ami-3', resolved: 'ami-3' }, missingImages: ['ami-3'] }, /deregistered/],
  ])('EC2 says %j', (facts, expected) => {
    expect(whyUnfit({ ...PIN, images: ['ami-3'] }, { overrides: [], missingImages: [], ...facts }) ?? '').toMatch(
      expected,
    );
  });
});

describe("a pin's tag", () => {
  const pinned = (before, pin = PIN, id = CYCLE, version = String(pin.to)) =>
    group([source('x86', version)], Object.fromEntries([pinTag(pin, id, before)]));

  test('keeps the alias through a retry, and through a second rollback', () => {
    const first = pinned(group());
    expect(pinsOf(pinned(first))).toEqual([{ ...PIN, was: '$Latest', cycle: CYCLE, holds: true }]);

    const second = { ...PIN, to: 2, rejected: [3] };
    const halfway = pinned(first, second, 'cycle/prod/other', '3');
    expect(pinsOf(pinned(halfway, second, 'cycle/prod/other'))).toMatchObject([
      { to: 2, was: '$Latest', rejected: [4, 3] },
    ]);
  });

  test('takes a version that somebody has set since for the one to restore', () => {
    const moved = pinned(group(), PIN, CYCLE, '5');
    expect(pinsOf(pinned(moved, { ...PIN, rejected: [5] }, 'cycle/prod/other'))).toMatchObject([{ was: '5' }]);
  });

  test('fits in 256 characters', () => {
    const rejected = Array.from({ length: 50 }, (_, at) => 90_000 + at);
    expect(
      pinTag({ ...PIN, to: 89_999, rejected }, 'c'.repeat(400), group([source('x86', '$Default')]))[1].length,
    ).toBeLessThanOrEqual(256);
  });

  test.each(['', 'null', '[]', '{"to":3}', '{"to":"3","was":"1","rejected":[]}', '{"to":3,"was":"x","rejected":[]}'])(
    'is ignored if it is %j',
    (value) => {
      expect(pinsOf(group(undefined, { 'noderoll.dev/pin/x86': value }))).toEqual([]);
    },
  );

  test.each([
    [{ holds: true, launches: 3, unpinned: 4 }, true, /Publish a mended version as \$Latest/],
    [{ holds: true, launches: 3, unpinned: 5 }, true, /Version 5 waits behind the pin/],
    [{ holds: false, launches: 4, unpinned: 4 }, true, /launches version 4 .* rejected/],
    [{ holds: false, launches: 5, unpinned: 5 }, false, /no longer pinned/],
  ])('reads, with %j', (state, inForce, words) => {
    const pin = { ...PIN, was: '$Latest', cycle: CYCLE, ...state };
    expect([isInForce(pin), explainPin(pin)]).toEqual([inForce, expect.stringMatching(words)]);
  });
});

test('nodes that are not Ready go first, and then those with the most broken pods', () => {
  const targets = [
    { name: 'well' },
    { name: 'one' },
    { name: 'fine' },
    { name: 'two' },
    { name: 'dead', unhealthy: true },
  ];
  const broken = pod('p', { ready: false });
  const pods = { one: [broken], two: [broken, broken], fine: [pod('job', { ready: false, phase: 'Succeeded' })] };
  expect(sickFirst(targets, (name) => pods[name] ?? []).map(({ name }) => name)).toEqual([
    'dead',
    'two',
    'one',
    'well',
    'fine',
  ]);
});

test("a rollback keeps its cycle's drain, and nothing that chose its nodes or held it back", () => {
  const options = {
    groups: ['web'],
    nodes: ['a'],
    stale: true,
    canary: 1,
    windows: ['0 22 * * 1-5 for 6h'],
    doNotDisrupt: 'Evict',
    onGateFailure: 'Rollback',
  };
  const request = requestForRollback(toCycleRequest(manifestFrom(options)), { width: 3, surge: 3 });
  expect(request).toMatchObject({ concurrency: 3, drain: { doNotDisrupt: 'Evict', deleteUnready: true } });
  const dropped = ['nodeNames', 'onlyStale', 'canary', 'steps', 'gates', 'maintenanceWindows', 'onGateFailure'];
  expect(dropped.filter((field) => field in request)).toEqual([]);
});

test.each([
  { to: 0 },
  { to: '$Latest' },
  { to: { web: 1.5 } },
  { cycle: 'node/prod/i-1' },
  { reason: 'x'.repeat(301) },
  { force: true },
])('a rollback with %j is refused', (fields) =>
  expect(() => toRollbackInput({ kind: 'Rollback', cycle: CYCLE, ...fields })).toThrow(Object.keys(fields)[0]),
);

test('a schedule halts at a pinned group, and the later ranks wait', () => {
  const standing = (name, priority, fields) => ({
    name,
    priority,
    role: 'node',
    groups: [name],
    cycle: name,
    maxFailures: 0,
    launches: '',
    stale: [],
    ...fields,
  });
  const standings = [
    standing('first', 0, { halt: 'pinned' }),
    standing('later', 1, { stale: [{ instanceId: 'i-1', name: 'n' }] }),
  ];
  expect(decide(standings, { budget: { limit: 5, out: [] }, dry: false }).map(({ state }) => state)).toEqual([
    'halted',
    'waiting',
  ]);
});

test('a rollback shows in notifications, the Temporal UI and the metrics', async () => {
  const id = `${CYCLE}:rollback`;
  const status = cycle({
    id,
    rollback: { of: CYCLE, startedAt: '', pins: [PIN], by: 'gate errors', reason: 'too many' },
  });
  const pins = 'web to version 3 of launch template x86-name, from version 4';

  expect(notificationsOf(digestOf(status, { now: 0, patienceMs: 1 }))[0]).toMatchObject({
    event: 'rolling-back',
    text: `${CYCLE} is being rolled back by gate errors: too many. That pins ${pins}`,
  });
  expect(renderDetails(status)).toContain(pins);
  const work = [CYCLE, id].map((each) => ({
    id: each,
    kind: 'cycle',
    phase: 'Successful',
    groups: [],
    startedAt: '1970-01-01T00:01:00Z',
    endedAt: '',
  }));
  expect((await gaugesOf({ work }, true, 0).metrics()).match(/^noderoll_rollback.*/gm)).toEqual([
    `noderoll_rollback_timestamp_seconds{cycle="${id}",phase="Successful"} 60`,
  ]);
});
