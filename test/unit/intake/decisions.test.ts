import { mergeCause } from '../../../model/retirement/causes';
import { HOUR, MINUTE, SECOND } from '../../../model/runtime/duration';
import { hookDeadline, isOurHook, mayHold } from '../../../model/intake/hooks';
import { respondTo, relevanceOf } from '../../../model/intake/interruptions';
import { readConfig } from '../../../worker/config';
import { translate } from '../../../worker/intake/lifecycle-manager';

const hook = { group: 'g', name: 'drain', transition: 'terminate', heartbeatMs: 30 * SECOND, globalMs: 50 * MINUTE };
const QUEUE = 'arn:aws:sqs:eu-west-1:111122223333:nodes';

test.each([
  [QUEUE, ['nodes'], [], true],
  [QUEUE, ['https://sqs.eu-west-1.amazonaws.com/111122223333/nodes'], [], true],
  [QUEUE, ['https://sqs.eu-west-1.amazonaws.com/999988887777/nodes'], [], false],
  [QUEUE, ['nodes-2'], [], false],
  [QUEUE.replace('sqs', 'sns'), ['nodes'], [], false],
  [undefined, ['nodes'], ['other'], false],
  [undefined, [], ['drain'], true],
])('a hook that targets %s, with the queues %j and the names %j, is ours: %s', (target, queues, hookNames, ours) => {
  expect(isOurHook({ ...hook, target }, { queues, hookNames })).toBe(ours);
});

test.each([
  ['Terminating:Wait', ['terminate']],
  ['Warmed:Terminating:Wait', ['terminate']],
  ['Pending:Wait', ['launch']],
  ['Warmed:Pending:Wait', ['launch', 'terminate']],
  ['Terminating:Proceed', []],
  ['ReplacingRootVolume:Wait', ['terminate']],
])('%s may be held by %j', (state, transitions) => {
  expect(['launch', 'terminate'].filter((transition) => mayHold({ ...hook, transition }, state))).toEqual(transitions);
});

test.each([
  ['the setting', 20 * MINUTE, SECOND, 20 * MINUTE],
  ['the global limit, less a margin', HOUR, SECOND, 49.5 * MINUTE],
  ['five minutes from a late start', 20 * MINUTE, 30 * MINUTE, 35 * MINUTE],
  ['the global limit, however late the start', 20 * MINUTE, 48 * MINUTE, 49.5 * MINUTE],
])("a hook's deadline is %s", (_, allowedMs, now, deadline) => {
  expect(hookDeadline(hook, { firedAt: 0, allowedMs, now })).toBe(deadline);
});

test.each([
  ["a sweep's guess does not move a notice's deadline", { token: 't', at: 9 }, { at: 5 }, 9],
  ["a notice tightens a sweep's deadline", { at: 9 }, { token: 't', at: 5 }, 5],
  ['nothing loosens a deadline', { at: 5 }, { token: 't', at: 9 }, 5],
])('%s', (_, first, second, deadline) => {
  const causeOf = ({ token, at }) => ({ kind: 'hook', id: 'hook/drain', hook: { token }, deadline: at });
  expect(mergeCause(causeOf(first), causeOf(second))).toMatchObject({ deadline, hook: { token: 't' } });
});

test.each([
  ['spot', 'drain', MINUTE, true, { do: 'join', cause: { goal: 'leave', deadline: MINUTE } }],
  ['spot', 'replace', MINUTE, true, { do: 'join', cause: { goal: 'leave' } }],
  ['spot', 'cordon', MINUTE, true, { do: 'join', cause: { goal: 'cordon' } }],
  ['state-change', 'drain', 0, true, { do: 'join', cause: { goal: 'leave', deadline: 2 * MINUTE } }],
  ['maintenance', 'replace', HOUR, true, { do: 'replace', drainAt: 30 * MINUTE, cause: { deadline: HOUR } }],
  ['maintenance', 'replace', HOUR, false, { do: 'join', cause: { goal: 'drain', deadline: HOUR } }],
  ['maintenance', 'replace', 10 * MINUTE, true, { do: 'join', cause: { goal: 'drain' } }],
  ['maintenance', 'drain', -HOUR, true, { do: 'join', cause: { deadline: 2 * MINUTE } }],
  ['rebalance', 'replace', undefined, true, { do: 'replace', drainAt: undefined }],
])('%s under %s, due in %s ms, in a group: %s', (kind, policy, dueAt, inGroup, response) => {
  expect(respondTo({ kind, dueAt }, { policy, inGroup, now: 0, leadMs: 30 * MINUTE })).toMatchObject(response);
});

test.each([
  ['replace', 'hooked', { do: 'nothing' }],
  ['replace', 'unhooked', { do: 'join', cause: { goal: 'drain' } }],
  ['drain', 'hooked', { do: 'join', cause: { goal: 'drain' } }],
])('a rebalance recommendation under %s, in a group that rebalances by itself and is %s', (policy, how, response) => {
  const facts = { policy, inGroup: true, now: 0, leadMs: 0, groupRebalances: how };
  expect(respondTo({ kind: 'rebalance' }, facts)).toMatchObject(response);
});

test.each([
  ['spot', 'running', -HOUR, SECOND, 'current'],
  ['spot', 'running', -HOUR, HOUR, 'late'],
  ['spot', 'running', 3 * MINUTE, 4 * MINUTE, 'late'],
  ['spot', 'terminated', -HOUR, HOUR, 'current'],
  ['state-change', 'stopping', -HOUR, SECOND, 'current'],
  ['state-change', 'running', -HOUR, SECOND, 'too-early'],
  ['state-change', 'running', -HOUR, MINUTE, 'late'],
  ['maintenance', 'running', -HOUR, HOUR, 'current'],
  ['maintenance', 'stopped', -HOUR, HOUR, 'late'],
])('%s for a machine that is %s, launched at %d, read at %d, is %s', (kind, state, launchedAt, now, standing) => {
  const notice = { kind, at: 0, dueAt: 2 * MINUTE };
  expect(relevanceOf(notice, { state, launchedAt }, { now, settleMs: 5 * SECOND })).toBe(standing);
});

test('maintenance that has passed is late', () => {
  const notice = { kind: 'maintenance', at: 0, dueAt: MINUTE, event: { endsAt: HOUR } };
  expect(relevanceOf(notice, { state: 'running', launchedAt: -HOUR }, { now: HOUR, settleMs: 0 })).toBe('late');
});

test("takes lifecycle-manager's flags, and names those that mean nothing here", () => {
  const { flags, unused } = translate({
    ...{ cluster: 'c', queueName: 'nodes', localMode: '/kubeconfig', logLevel: 'warning', maxTimeToProcess: '1800' },
    ...{ pollingInterval: '10', drainTimeoutUnknown: '45', withDeregister: 'false', drainRetries: '3' },
  });
  expect(readConfig(flags, {})).toMatchObject({
    ...{ queueName: ['nodes'], kubeconfig: '/kubeconfig', logLevel: 'warn', maxTimeToProcessMs: 30 * MINUTE },
    ...{ pollingIntervalMs: 10 * SECOND, unreachableMs: 45 * SECOND, deregister: 'off' },
  });
  expect(unused.map(({ name }) => name)).toEqual(['drainRetries']);
});

test.each([
  [{ queueUrl: 'https://example.com/nodes' }, '--queue-url must be a list of SQS queue names or URLs'],
  [{ hookNames: 'a b' }, '--hook-names must be a list of lifecycle hook names'],
  [{ pollingInterval: '21' }, '--polling-interval must be a duration from 1s to 20s'],
  [{ onSpot: 'panic' }, '--on-spot must be one of ignore, cordon, drain, replace'],
  [{ launchChecks: 'ftp://host' }, '--launch-checks must be a list of http or https URLs'],
])('refuses %j', (flags, message) => {
  expect(() => readConfig({ cluster: 'c', ...flags }, {})).toThrow(message);
});
