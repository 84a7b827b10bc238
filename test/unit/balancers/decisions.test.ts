import { placesJustLeft, placesToLeave } from '../../../model/balancers/leaving';
import { registrationWarnings, whyNotServing } from '../../../model/balancers/serving';
import { waitsFor } from '../../../model/balancers/waits';
import { selectTargets } from '../../../model/cycle/selection';
import { toCycleRequest } from '../../../model/input';
import { estimate } from '../../../model/plan/estimate';
import { MINUTE } from '../../../model/runtime/duration';
import { node, pod } from '../fixtures';
import { manifest } from '../input/support';

const ARN = 'arn:aws:elasticloadbalancing:us-east-1:1:targetgroup/web/1';
const PORT = 30080;
const members = ['old', 'peer', 'new'].map((instanceId) => ({ instanceId, state: 'InService' }));
const group = (fields = {}) => ({
  ...{ name: 'workers', members, tags: {}, suspended: [], targetGroups: [], classicBalancers: [] },
  ...fields,
});
const reading = (states, fields = {}) => ({
  ...{ place: { type: 'target-group', arn: ARN }, isNetwork: true, ports: [] },
  targets: Object.entries(states).map(([instanceId, state]) => ({ instanceId, port: PORT, state })),
  ...fields,
});
const service = (local) => ({ services: [{ namespace: 'shop', nodePorts: [PORT], local, selector: { app: 'web' } }] });
const checkedOn = (port) => ({ healthCheck: { port, path: '/healthz' } });
const ATTACHED = { group: group({ targetGroups: [ARN] }) };
const facts = (fields) => ({ services: [], pods: [], ownPods: [], predecessors: ['old'], group: group(), ...fields });

test.each([
  ['healthy', { old: 'healthy', new: 'healthy' }, {}, {}, undefined],
  ['not registered', { old: 'healthy' }, {}, {}, 'unregistered'],
  ['in its first checks', { old: 'healthy', new: 'initial' }, {}, {}, 'initial'],
  ['in its first checks, with its predecessor gone', { new: 'initial' }, {}, {}, 'initial'],
  ['unhealthy', { old: 'healthy', new: 'unhealthy' }, {}, service(false), 'unhealthy'],
  ['as unhealthy as its predecessor', { old: 'unhealthy', new: 'unhealthy' }, {}, {}, undefined],
  ['never checked', { old: 'unchecked', new: 'unchecked' }, {}, {}, undefined],
  ['missing where nothing is checked', { old: 'unchecked' }, {}, {}, 'unregistered'],
  ['missing from an unused group', { old: 'unused' }, {}, {}, undefined],
  ['missing where only a node that stays serves', { peer: 'healthy' }, {}, {}, undefined],
  ["unhealthy in its group's own", { peer: 'healthy', new: 'unhealthy' }, {}, ATTACHED, 'unhealthy'],
  ['without a pod of a Local Service', { old: 'healthy', new: 'unhealthy' }, {}, service(true), undefined],
  [
    'unhealthy with such a pod',
    { old: 'healthy', new: 'unhealthy' },
    {},
    { ...service(true), ownPods: [pod('a')] },
    'unhealthy',
  ],
  ['missing from a Local Service', { old: 'unhealthy' }, {}, service(true), 'unregistered'],
  ['unhealthy under a check like a Local one', { old: 'healthy', new: 'unhealthy' }, checkedOn(31000), {}, undefined],
  ["unhealthy under kube-proxy's check", { old: 'healthy', new: 'unhealthy' }, checkedOn(10256), {}, 'unhealthy'],
  [
    'without the pod that has the host port',
    { old: 'healthy', new: 'unhealthy' },
    {},
    { pods: [pod('a', { hostPorts: [PORT] })] },
    undefined,
  ],
])('a replacement that is %s', (_, states, balancer, given, waitsAs) => {
  expect(whyNotServing(reading(states, balancer), 'new', facts(given))?.state).toBe(waitsAs);
});

const daemon = pod('a', { owner: { kind: 'DaemonSet', name: 'a', uid: 'a' } });

test.each([
  ['a Local Service with a pod on it', 'healthy', {}, { ...service(true), pods: [pod('a')] }, true],
  ['a Local Service with none', 'unhealthy', {}, service(true), undefined],
  ['a Local Service whose pod stays', 'healthy', {}, { ...service(true), pods: [daemon] }, undefined],
  ['a Cluster Service', 'healthy', checkedOn(31000), { ...service(false), pods: [pod('a')] }, undefined],
  ['a check like a Local one', 'healthy', checkedOn(31000), {}, true],
  ['a host port', 'healthy', {}, { pods: [pod('a', { hostPorts: [PORT] })] }, true],
])('whether a node behind %s needs its own pods', (_, state, balancer, given, needs) => {
  const [found] = placesToLeave([reading({ old: state }, balancer)], 'old', facts(given));
  expect(found.needsOwnPods).toBe(needs);
});

test('a network load balancer that lists the rest of the group may still be sending to the instance', () => {
  const justLeft = (...args) => placesJustLeft([reading(...args)], 'old', facts({}));
  expect(justLeft({ peer: 'healthy' })).toMatchObject([{ draining: true, lags: true }]);
  expect(justLeft({ stranger: 'healthy' })).toEqual([]);
  expect(justLeft({ peer: 'healthy' }, { isNetwork: false })).toEqual([]);
});

test("for the last node of a group that serves, the rest of the cluster's nodes count", () => {
  const justLeft = (listed, inService) => placesJustLeft([reading(listed)], 'old', facts({ inService }));
  expect(justLeft({ elsewhere: 'healthy' }, ['old', 'elsewhere'])).toMatchObject([{ draining: true, lags: true }]);
  expect(justLeft({ stranger: 'healthy' }, ['elsewhere'])).toEqual([]);
  // A peer in service that is not listed shows that the load balancer is for other groups.
  expect(justLeft({ elsewhere: 'healthy' }, ['peer', 'elsewhere'])).toEqual([]);
});

test.each([
  [{ suspended: ['AddToLoadBalancer'], targetGroups: [ARN] }, ['add-to-load-balancer-suspended']],
  [{ suspended: ['AddToLoadBalancer'], classicBalancers: ['web'] }, ['add-to-load-balancer-suspended']],
  [{ suspended: ['AddToLoadBalancer'] }, []],
  [{ targetGroups: [ARN] }, []],
])('a group with %j has the blockers %j', (fields, kinds) => {
  const [groups, nodes] = [[group(fields)], [node({ instanceId: 'old' })]];
  const { findings } = selectTargets(toCycleRequest(manifest({})), groups, nodes, { cluster: 'prod', groups: [] });
  expect(findings.filter(({ severity }) => severity === 'blocker').map(({ kind }) => kind)).toEqual(kinds);
});

test.each([
  ['that nothing seems to fill', 'healthy', {}, {}, 1],
  ['that is attached to the group', 'healthy', {}, ATTACHED, 0],
  ['of a Service', 'healthy', {}, service(false), 0],
  ["with a controller's name", 'healthy', { place: { type: 'target-group', arn: ARN.replace('web', 'k8s-a') } }, {}, 0],
  ['that is not in use', 'unused', {}, {}, 0],
])('the warnings of a plan about a target group %s', (_, state, balancer, given, warnings) => {
  const { group, services } = facts(given);
  const nodes = [{ instanceId: 'old', group: 'workers' }];
  expect(registrationWarnings([reading({ old: state }, balancer)], nodes, [group], services)).toHaveLength(warnings);
});

test.each([
  ['no load balancer', [], 5],
  ['an application load balancer', [{ delayMs: 4 * MINUTE }], 3.5 + 4],
  ['a network load balancer with no delay', [{ delayMs: 0, lags: true }], 6 + 5],
  ['one that is left before the drain', [{ delayMs: 0, lags: true, needsOwnPods: true }], 6 + 5 + 2],
])('the estimate for one node behind %s', (_, places, minutes) => {
  const waits = waitsFor(places, { deregister: 'auto', nlbLagMs: 5 * MINUTE });
  expect(estimate(toCycleRequest(manifest({})), 1, waits).ms).toBe(minutes * MINUTE);
});
