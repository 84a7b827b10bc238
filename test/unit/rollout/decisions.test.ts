import { whyRefused } from '../../../model/rollout/commands';
import { orderFor, soakRuns, watchOf } from '../../../model/rollout/decisions';
import { renderRolloutDetails } from '../../../model/rollout/details';
import { noticesOf } from '../../../model/rollout/notices';
import { MINUTE } from '../../../model/runtime/duration';
import { isLocalAddress } from '../../../sandbox/temporal';
import { gaugesOf } from '../../../worker/metrics/gauges';
import { rollout } from './fixtures';

const THREE = [{ clusters: ['eu', 'us', 'ap'], concurrency: 2 }];
const SOAKED = [{ clusters: ['staging'], soak: '1h' }, { clusters: ['eu'] }];
const CHANGED = { launches: { workers: 'workers version 3' } };
const why = { reason: 'because' };
const withTargets = (total) => ({
  cycle: { phase: 'Pending', paused: false, holds: [], progress: { done: 0, total } },
});

test('a failure lets running cycles go on, and stops all that has not started', () => {
  const r = rollout(THREE)
    .start('eu')
    .start('us')
    .see('us', withTargets(1))
    .end('eu', { phase: 'Failed', message: 'a bad image' });
  expect([r.steps(), orderFor(r.state, r.cluster('us'))]).toEqual([['failed', 'cycling', 'waiting'], 'run']);
  expect(r.end('us').steps()).toEqual(['failed', 'done', 'waiting']);
  expect(r.send('skip', { cluster: 'eu', ...why }).steps()).toEqual(['skipped', 'done', 'starting']);
});

test.each([
  ['a failure', (r) => r.end('eu', { phase: 'Failed' })],
  ['a change', (r) => r.see('eu', CHANGED)],
])('%s elsewhere holds a cycle that still waits for its maintenance window', (_, happen) => {
  const r = happen(rollout(THREE).start('eu').start('us').see('us', withTargets(0)));
  expect(orderFor(r.state, r.cluster('us'))).toBe('hold');
  expect(orderFor(r.send('skip', { cluster: 'eu', ...why }).state, r.cluster('us'))).toBe('run');
});

test.each(['fail', 'cannot-tell'])("no cluster starts while an earlier one's gate reads %s", (verdict) => {
  const r = rollout([{ clusters: ['eu', 'us'], soak: '1h' }])
    .start('eu')
    .end('eu');
  expect(r.read('eu', verdict).steps()).toEqual(['soaking', 'waiting']);
  expect(r.send('pause').send('resume').steps()).toEqual(['soaking', 'waiting']);
  expect(r.read('eu', 'pass').steps()).toEqual(['soaking', 'starting']);
});

test('a cluster whose Kubernetes does not answer stays unreadable until it does', () => {
  const r = rollout([{ clusters: ['eu'] }]).see('eu', { launches: undefined, problem: 'no answer' });
  expect([r.steps(), watchOf(r.state, r.cluster('eu')).takeBaseline]).toEqual([['waiting'], true]);
});

test('a cluster that is about to start gives its place back to a pause', () => {
  expect(rollout(THREE).send('pause').steps()).toEqual(['waiting', 'waiting', 'waiting']);
});

test('a cluster that loses its worker in mid-cycle keeps its place until it is skipped', () => {
  const r = rollout([{ clusters: ['eu', 'us'] }]).start('eu');
  expect(r.after(() => (r.cluster('eu').unansweredSince = 1)).steps()).toEqual(['cycling', 'waiting']);
  expect(r.send('skip', { cluster: 'eu', ...why }).steps()).toEqual(['cycling', 'waiting']);
  expect(r.after(() => (r.cluster('eu').cycles[0].told = 'abort')).steps()).toEqual(['skipped', 'starting']);
  expect(r.status().notes).toEqual([expect.stringContaining('It heals when one is back')]);
});

test("a change holds its own cluster's cycle, and no other", () => {
  const r = rollout(THREE).start('eu').start('us').see('us', withTargets(1)).see('eu', CHANGED);
  expect(['eu', 'us'].map((name) => orderFor(r.state, r.cluster(name)))).toEqual(['hold', 'run']);
  expect(r.end('us').steps()).toEqual(['cycling', 'done', 'waiting']);
});

test('a success counts only once its new instances are known to run what was fixed', () => {
  const r = rollout(THREE).start('eu').end('eu', { strays: undefined }, CHANGED);
  expect([r.steps()[0], r.status().phase]).toEqual(['cycling', 'Held']);
  expect(r.end('eu', { strays: ['i-1'] }).status().message).toContain('left 1 new instance (i-1)');
});

test('a soak begins with the last cycle of its stage, and ends only on a pass', () => {
  const r = rollout([{ clusters: ['eu', 'us'], soak: '1h' }]);
  const runs = () => soakRuns(r.state, r.state.stages[0], r.cluster('eu'));
  r.start('eu').end('eu').read('eu', 'pass');
  expect(runs()).toBe(false);
  r.start('us').end('us');
  expect(runs()).toBe(true);
  for (const name of ['eu', 'us']) r.cluster(name).step.soakedMs = 60 * MINUTE;
  expect(r.read('us', 'cannot-tell').status().phase).toBe('Soaking');
  expect(r.read('us', 'pass').status().phase).toBe('Successful');
});

test('a gate fails a soak after its bad readings in a row, but not during a pause', () => {
  const request = { cycleSettings: { gates: [], onGateFailure: 'Rollback' } };
  const r = rollout(SOAKED, request).start('staging').end('staging').read('staging', 'fail').read('staging', 'fail');
  expect(r.send('pause').read('staging', 'fail').steps()).toEqual(['soaking', 'waiting']);
  expect(r.send('resume').read('staging', 'fail').cluster('staging').step).toMatchObject({ rollsBack: true });
});

test('a resume ends a pause or approves a stage, and never both', () => {
  const r = rollout([{ clusters: ['eu'], approve: true }]);
  r.send('pause').send('resume', { onlyPause: true }).send('resume', { onlyPause: true });
  expect(r.status()).toMatchObject({ phase: 'AwaitingApproval', interventions: [{}, {}, { ignored: true }] });
  expect(r.send('resume', { by: 'lead' }).status().stages[0]).toMatchObject({ approval: { by: 'lead' } });
});

test('a resume that comes early approves nothing later', () => {
  const r = rollout([{ clusters: ['staging'] }, { clusters: ['eu'], approve: true }]);
  expect(r.start('staging').send('resume').end('staging').status().phase).toBe('AwaitingApproval');
});

test('a pause is reported only once each cycle has it', () => {
  const r = rollout(THREE).start('eu').send('pause');
  const seen = (holds) => ({ cycle: { phase: 'ScalingUp', paused: true, holds, progress: { done: 0, total: 1 } } });
  expect(r.see('eu', seen(['freeze'])).status()).toMatchObject({
    paused: false,
    message: expect.stringMatching(/^Pausing/),
  });
  expect(r.see('eu', seen(['rollout'])).status().paused).toBe(true);
});

test.each([
  ['retry', { cluster: 'eu', ...why }, /has not failed/],
  ['skip', { cluster: 'eu', reason: ' ' }, /give a reason/],
  ['skip', { cluster: 'mars', ...why }, /no cluster "mars". It has ap, eu and us/],
  ['skip', 7, /no cluster ""/],
  ['resume', null, /not paused/],
] as const)('%s with %j is refused', (command, argument, message) => {
  expect(whyRefused(rollout(THREE).status(), command, argument)).toMatch(message);
});

test('nothing changes how a rollout has ended', () => {
  const r = rollout([{ clusters: ['eu'] }])
    .start('eu')
    .end('eu');
  expect(r.send('abort').status()).toMatchObject({ phase: 'Successful', interventions: [{ ignored: true }] });
});

test('people are told of a missing worker only when that lasts, and a gauge names it', async () => {
  const r = rollout(THREE);
  r.after(() => (r.cluster('eu').unansweredSince = 1000));
  const notice = { event: 'rollout-held', cluster: 'eu', text: expect.stringContaining('skip rollout/june eu') };
  expect(noticesOf(r.status())[1]).toMatchObject({ notice, dueAt: 1000 + 5 * MINUTE });
  const text = await gaugesOf({ rollouts: [{ id: 'rollout/june', status: r.status() }] }, true, 0).metrics();
  expect(text).toContain('noderoll_rollout_waiting{rollout="rollout/june",reason="no-worker",member="eu"} 1');
});

test("the details of the largest rollout fit Temporal's limit, and a reason stays text", () => {
  const names = Array.from({ length: 50 }, (_, at) => `${at}`.padEnd(100, 'x'));
  const r = rollout([{ clusters: names, concurrency: '100%' }]);
  for (const name of names) r.start(name);
  for (const name of names) r.end(name, { phase: 'Failed', message: '*'.repeat(300) });
  const details = renderRolloutDetails(r.send('pause', { reason: '[a](b)' }).status());
  expect(Buffer.byteLength(details)).toBeLessThan(20_000);
  expect(details).toContain('\\[a\\](b)');
});

test.each([
  ['127.0.0.1:7233', true],
  ['localhost:7233', true],
  ['temporal.example.com:7233', false],
  ['127.0.0.1.example.com:7233', false],
  ['127.0.0.1', false],
  ['127.0.0.1:0', false],
])('a sandbox may join %s: %s', (address, allowed) => expect(isLocalAddress(address)).toBe(allowed));
