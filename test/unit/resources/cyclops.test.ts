import { findOtherTools } from '../../../activities/plan/other-tools';
import { Denial } from '../../../activities/runtime/refusal';
import { toCycleRequest } from '../../../model/input';
import { HOUR, MINUTE } from '../../../model/runtime/duration';
import { readConfig } from '../../../worker/config';
import { admit, hasExpired } from '../../../worker/resources/request';

const request = ({ ageMs = 0, namespace = 'ops', apiVersion = 'atlassian.com/v1', phase = '', ...spec } = {}) => ({
  ...{ apiVersion, kind: 'CycleNodeRequest', spec: { nodeGroupName: 'web', ...spec }, status: { phase } },
  metadata: { name: 'roll', namespace, creationTimestamp: new Date(Date.now() - ageMs).toISOString() },
});

describe("a node with Cyclops' label and annotation", () => {
  const marks = {
    labels: { 'cyclops.atlassian.com/terminate': 'roll' },
    annotations: { 'cyclops.atlassian.com/nodegroup': 'web' },
  };
  const OURS = { annotations: { 'noderoll.dev/retirement': '{"workflow":"node/x/c","epoch":"1","labels":[]}' } };

  test.each([
    [{}, 'not served', false],
    [{}, 'Failed', false],
    [{ unschedulable: true }, 'Failed', false],
    [{ unschedulable: true, ...OURS }, 'not served', false],
    [{}, 'denied', false],
    [{ unschedulable: true }, 'not served', true],
    [{ unschedulable: true }, 'denied', true],
    [{}, 'WaitingTermination', true],
    [{ finalizers: ['cyclops.atlassian.com/finalizer'], labels: {} }, 'Failed', true],
  ])('and %j, whose request is %s, blocks a cycle: %s', async (more, phase, blocks) => {
    const list = async (_path, convert) => {
      if (phase === 'denied') throw new Denial('cannot list resource');
      return { items: [request({ phase })].map(convert) };
    };
    const task = { cluster: { api: { list } }, settings: { serveCyclops: phase !== 'not served' } };
    const findings = await findOtherTools(task, [{ name: 'n', finalizers: [], ...marks, ...more }]);
    expect(findings).toMatchObject(blocks ? [{ severity: 'blocker', kind: 'another-tool' }] : []);
  });
});

test('a request that has lain where Cyclops does not look is not run when noderoll takes over', () => {
  const ageMs = 2 * HOUR;
  expect(() => admit(request({ ageMs }), [], [])).toThrow('outside kube-system');
  expect(() => admit(request({ ageMs, namespace: 'kube-system' }), [], [])).not.toThrow();
  expect(() => admit(request({ ageMs }), ['ops'], [])).not.toThrow();
  expect(() => admit(request({ ageMs, apiVersion: 'noderoll.dev/v1' }), [], [])).not.toThrow();
  expect(() => admit(request(), [], [])).not.toThrow();
});

test.each([
  ['Successful', 2 * HOUR, HOUR, true],
  ['Successful', MINUTE, HOUR, false],
  ['Successful', 2 * HOUR, undefined, false],
  ['Failed', 2 * HOUR, HOUR, false],
  ['Pending', 2 * HOUR, HOUR, false],
])('a request that is %s and %d ms old, with a limit of %s, has expired: %s', (phase, ageMs, limit, expired) => {
  expect(hasExpired(request({ phase, ageMs }), limit)).toBe(expired);
});

test("the worker's timeouts hold where a request has none", () => {
  const config = readConfig({ cluster: 'c', defaultCyclingTimeout: '1h', defaultScaleUpTimeout: '1m' }, {});
  const timeoutsOf = (cycleSettings) => {
    const { apiVersion, kind, spec } = request({ cycleSettings });
    return toCycleRequest({ apiVersion, kind, spec, metadata: { name: 'roll' } }, config).timeouts;
  };
  expect(timeoutsOf({})).toMatchObject({ nodeMs: HOUR, scaleUpMs: MINUTE, equilibriumMs: 5 * MINUTE });
  expect(timeoutsOf({ cyclingTimeout: '2h' })).toMatchObject({ nodeMs: 2 * HOUR });
});
