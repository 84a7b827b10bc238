import { admit, claim, claimedId, uniqueName, wantsPause } from '../../../worker/resources/request';
import { onlyCountsDown, requestStatusOf } from '../../../worker/resources/status';

const request = (metadata = {}, apiVersion = 'noderoll.dev/v1') => ({
  ...{ apiVersion, kind: 'CycleNodeRequest', spec: { nodeGroupName: 'web' } },
  metadata: { name: 'roll', namespace: 'ops', uid: '0123abcd-0000', resourceVersion: '1', ...metadata },
});

test('a request runs only from the namespaces that the worker names', () => {
  expect(() => admit(request(), ['ops'], [])).not.toThrow();
  expect(() => admit(request(), ['kube-system'], [])).toThrow('Requests are run only from kube-system');
});

test("a copy of a request does not take over the original's cycle", () => {
  const claimed = claim(request(), 'cycle/c/roll');
  expect(claimedId(request(claimed), 'c')).toBe('cycle/c/roll');
  expect(claimedId(request({ ...claimed, uid: 'another' }), 'c')).toBeUndefined();
});

test('a long name leaves room for the UID', () => {
  expect(uniqueName(request({ name: `${'a'.repeat(53)}.${'b'.repeat(9)}` }))).toBe(`${'a'.repeat(53)}-0123abcd`);
});

test.each([
  ['true', true],
  ['ture', true],
  ['False', false],
])('the annotation %j pauses: %s', (value, pauses) => {
  expect(wantsPause(request({ annotations: { 'noderoll.dev/paused': value } }))).toBe(pauses);
});

test.each([
  ['The canary soaks for another 9m58s', 'The canary soaks for another 9m56s', true],
  ['Retiring ip-10-0-0-1', 'Retiring ip-10-0-0-2', false],
  ['needs 5 healthy pods and has 4', 'needs 5 healthy pods and has 5', false],
])('from %j to %j is only a countdown: %s', (before, after, expected) => {
  expect(onlyCountsDown({ phase: 'x', message: before }, { phase: 'x', message: after })).toBe(expected);
});

test('the status of the largest cycle fits in an object', () => {
  const node = { name: 'ip-10-100-100-100.ap-southeast-2.compute.internal', instanceId: 'i-0123456789abcdef0' };
  const nodes = Array(5000).fill({ ...node, zone: 'ap-southeast-2a', group: 'g'.repeat(255), phase: 'Pending' });
  const known = { phase: 'ScalingUp', message: '', nodes, progress: { done: 0, total: 5000 } };
  expect(JSON.stringify(requestStatusOf(request(), known, new Date())).length).toBeLessThan(2 ** 19);
});

test("under Cyclops' API an aborted cycle has failed", () => {
  const status = requestStatusOf(request({}, 'atlassian.com/v1'), { phase: 'Aborted', message: 'why' }, new Date());
  expect(status).toEqual({ phase: 'Failed', message: 'why' });
});
