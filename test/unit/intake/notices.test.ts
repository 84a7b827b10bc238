import fc from 'fast-check';
import { readMessage } from '../../../model/intake/notices';

const SENT = Date.parse('2026-03-01T10:00:05Z');
const AT = Date.parse('2026-03-01T10:00:00Z');
const ID = 'i-0aaa1111bbbb2222c';
const OTHER = 'i-0ddd3333eeee4444f';
const TOKEN = '6d0c1f5e-0000-4000-8000-000000000002';
const ARN = 'arn:aws:health:us-east-1::event/EC2/AWS_EC2_INSTANCE_REBOOT/1';
const RUNS = { seed: 20260301, numRuns: 2000 };

const lifecycle = (id = ID, fields = {}) => ({
  AutoScalingGroupName: 'workers',
  LifecycleHookName: 'drain',
  LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
  LifecycleActionToken: TOKEN,
  EC2InstanceId: id,
  ...fields,
});
const direct = (id = ID, fields = {}) => ({
  Service: 'AWS Auto Scaling',
  Time: new Date(AT),
  ...lifecycle(id, fields),
});
const event = (source, type, detail) => ({ source, 'detail-type': type, time: new Date(AT), detail });
const bridged = (id = ID) => event('aws.autoscaling', 'EC2 Instance-terminate Lifecycle Action', lifecycle(id));
const spot = (id = ID) => event('aws.ec2', 'EC2 Spot Instance Interruption Warning', { 'instance-id': id });
const rebalance = (id = ID) => event('aws.ec2', 'EC2 Instance Rebalance Recommendation', { 'instance-id': id });
const state = (id = ID, to = 'stopping') =>
  event('aws.ec2', 'EC2 Instance State-change Notification', { 'instance-id': id, state: to });
const health = (id = ID, fields = {}) =>
  event('aws.health', 'AWS Health Event', {
    eventArn: ARN,
    service: 'EC2',
    eventTypeCategory: 'scheduledChange',
    startTime: 'Sun, 15 Mar 2026 00:00:00 GMT',
    affectedEntities: [{ entityValue: id }],
    ...fields,
  });
const inSns = (content) => ({ Type: 'Notification', Message: JSON.stringify(content) });

const read = (content) => readMessage(JSON.stringify(content), SENT);
const instancesIn = (parsed) => (parsed.notices ?? []).map((each) => each.action?.instanceId ?? each.instanceId);

const action = { group: 'workers', name: 'drain', instanceId: ID, token: TOKEN };
const hook = { kind: 'hook', transition: 'terminate', action, at: AT, toWarmPool: false };
const maintenanceUntil = (end) => ({
  ...{ kind: 'maintenance', instanceId: ID, at: AT, dueAt: Date.parse('2026-03-15') },
  event: { id: ARN, endsAt: Date.parse(end) },
});

test.each([
  ['a direct notice', direct(), hook],
  ['a lifecycle event', bridged(), hook],
  [
    'a launch',
    direct(ID, { LifecycleTransition: 'autoscaling:EC2_INSTANCE_LAUNCHING' }),
    { ...hook, transition: 'launch' },
  ],
  ['a return to the warm pool', direct(ID, { Destination: 'WarmPool' }), { ...hook, toWarmPool: true }],
  ['a time ahead of the message', direct(ID, { Time: '2099-01-01T00:00:00Z' }), { ...hook, at: SENT }],
  ['a time that is none', direct(ID, { Time: 'soon' }), { ...hook, at: SENT }],
  ['a spot warning', spot(), { kind: 'spot', instanceId: ID, at: AT, dueAt: AT + 120_000 }],
  ['a rebalance recommendation', rebalance(), { kind: 'rebalance', instanceId: ID, at: AT }],
  ['a state change', state(), { kind: 'state-change', instanceId: ID, at: AT, dueAt: AT }],
  ['a new root volume', direct(ID, { Action: 'ReplaceRootVolume' }), { ...hook, replacesRootVolume: true }],
  ['maintenance', health(), maintenanceUntil('2026-03-15T00:10Z')],
  ['maintenance with an end', health(ID, { endTime: '2026-03-15T02:00Z' }), maintenanceUntil('2026-03-15T02:00Z')],
  [
    'closed maintenance',
    health(ID, { statusCode: 'closed' }),
    { kind: 'maintenance-over', instanceId: ID, event: ARN },
  ],
])('reads %s, bare and inside SNS', (_, content, notice) => {
  expect(read(content)).toEqual({ is: 'notices', notices: [notice] });
  expect(read(inSns(content))).toEqual(read(content));
});

test('takes each instance of a health event once, and nothing else', () => {
  const affectedEntities = [ID, 'vol-0aaa1111', OTHER, ID].map((entityValue) => ({ entityValue }));
  const resolved = { entityValue: 'i-00000000', status: 'RESOLVED' };
  expect(read(health(ID, { affectedEntities: [...affectedEntities, resolved, null] })).notices).toMatchObject([
    { kind: 'maintenance', instanceId: ID },
    { kind: 'maintenance', instanceId: OTHER },
    { kind: 'maintenance-over', instanceId: resolved.entityValue },
  ]);
});

test.each([
  ['test', { Event: 'autoscaling:TEST_NOTIFICATION' }],
  ['test', { LifecycleTransition: 'autoscaling:TEST_NOTIFICATION' }],
  ['irrelevant', state(ID, 'running')],
  ['irrelevant', health(ID, { eventTypeCategory: 'issue' })],
  ['irrelevant', { ...spot(), source: 'my.app' }],
  ['irrelevant', { Type: 'SubscriptionConfirmation', Message: 'Visit the URL' }],
  ['unreadable', null],
  ['unreadable', [direct()]],
  ['unreadable', { Message: 'words' }],
  ['unreadable', spot(`${ID}\n`)],
  ['unreadable', direct(ID, { LifecycleActionToken: 'short' })],
  ['unreadable', direct(ID, { LifecycleHookName: "it's" })],
  ['unreadable', health(ID, { startTime: 12 })],
])('takes for %s: %j', (is, content) => expect(read(content).is).toBe(is));

describe('properties', () => {
  const ids = fc.stringMatching(/^i-[0-9a-f]{17}$/);
  const makers = fc.constantFrom(direct, bridged, spot, rebalance, state, health);
  const pathsOf = (value, path = []) =>
    typeof value === 'object' && value !== null
      ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsOf(value[key], [...path, key])])
      : [];

  test('arbitrary input never throws, and starts nothing', () => {
    const bodies = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.json(),
      fc.jsonValue().map((value) => JSON.stringify(inSns(value))),
    );
    fc.assert(
      fc.property(bodies, (body) => void expect(readMessage(body, SENT).is).toBe('unreadable')),
      RUNS,
    );
  });

  test('with any field replaced, a message names its own instance or none, at a real time', () => {
    const decoys = fc.oneof(fc.jsonValue(), fc.constantFrom(OTHER, [OTHER], { 'instance-id': OTHER }, undefined));
    const property = fc.property(makers, ids, fc.nat(), decoys, fc.boolean(), (make, id, choice, decoy, wrap) => {
      const content = JSON.parse(JSON.stringify(make(id)));
      const paths = pathsOf(content);
      const path = paths[choice % paths.length];
      path.slice(0, -1).reduce((parent, key) => parent[key], content)[path.at(-1)] = decoy;
      const renamed = JSON.stringify(content).includes(id) ? [] : [OTHER];

      const parsed = read(wrap ? inSns(content) : content);

      for (const named of instancesIn(parsed)) expect([id, ...renamed]).toContain(named);
      for (const { at } of parsed.notices ?? []) expect(at).toBeLessThanOrEqual(SENT);
    });
    fc.assert(property, RUNS);
  });

  test('an instance that is only mentioned is never the subject', () => {
    const property = fc.property(makers, ids, ids, (make, id, decoy) => {
      const mentions = { resources: [decoy], NotificationMetadata: JSON.stringify(direct(decoy)), InstanceId: decoy };
      expect(instancesIn(read({ ...mentions, ...make(id) }))).toEqual([id]);
    });
    fc.assert(property, RUNS);
  });

  test('a message that is cut short starts nothing', () => {
    const property = fc.property(makers, fc.nat(), (make, cut) => {
      const body = JSON.stringify(make());
      expect(readMessage(body.slice(0, cut % body.length), SENT).is).toBe('unreadable');
    });
    fc.assert(property, RUNS);
  });
});
