import { deregisterTargets, findTargets } from '../../../activities/balancers/deregister';
import { Balancers } from '../../../activities/clients/aws/balancers';
import { createAwsClients } from '../../../activities/clients/aws/clients';
import { Fleet } from '../../../activities/clients/aws/fleet';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import { startAws } from '../../../sandbox/aws';
import { addTargetGroup } from '../../../sandbox/builders/balancers';
import { addGroup } from '../../../sandbox/builders/groups';
import { RELEASED_CHART, shippedPolicy } from '../../support/permissions';

const LAG_MS = 1500;
const nothing = { view: async () => ({ at: () => [], all: () => [] }) };
let aws, nodes, task;

beforeEach(async () => {
  aws = await startAws({ bootMs: 0 });
  process.env.AWS_ENDPOINT_URL = aws.endpoint;
  await addGroup({ aws, clusterName: 'sandbox' }, { name: 'web', nodes: 2, joins: false });
  nodes = aws.group('web').instances.map(({ id }) => ({ instanceId: id }));
  aws.setTimings({ nlbDeregisterMs: LAG_MS });
  const clients = createAwsClients({ region: aws.region, rate: 2000 });
  task = {
    ...{ fleet: new Fleet(clients), balancers: new Balancers(clients), report: () => undefined },
    ...{ cluster: { nodes: nothing, pods: nothing }, services: { since: async () => [] } },
    settings: { ...DEFAULT_SETTINGS, pollIntervalMs: 50, settleMs: 500, nlbLagMs: LAG_MS + 50 },
    signal: new AbortController().signal,
  };
});

afterEach(async () => {
  delete process.env.AWS_ENDPOINT_URL;
  await aws.close();
});

async function leave({ instanceId }, lagIsOver = false) {
  const found = await findTargets(task, instanceId, Date.now(), lagIsOver);
  await deregisterTargets({ ...task, scheduledAt: Date.now() }, instanceId, found, false);
  return found;
}

/** The simulator lists a target for as long as it gets traffic, whatever the API says. */
const stillSentTo = ({ instanceId }) => aws.targets().some(({ id }) => id === instanceId);
const reads = () => aws.calls.filter(({ action }) => action === 'DescribeTargetHealth').length;

test("a network load balancer's lag is waited out, even with a delay of 0", async () => {
  await addTargetGroup({ aws }, { name: 'web', nodes, drainSeconds: 0 });
  await leave(nodes[0]);
  expect(stillSentTo(nodes[0])).toBe(false);
});

test('so it is when a controller has removed the target already, but only once', async () => {
  const TargetGroupArn = await addTargetGroup({ aws }, { name: 'web', nodes, drainSeconds: 0 });
  await aws.call('elbv2', 'DeregisterTargets', { TargetGroupArn, Targets: [{ Id: nodes[0].instanceId }] });
  await leave(nodes[0]);
  expect(stillSentTo(nodes[0])).toBe(false);
  expect(await leave(nodes[0], true)).toEqual([]);
});

test("an application load balancer's targets have no lag", async () => {
  await addTargetGroup({ aws }, { name: 'web', nodes, drainSeconds: 0, protocol: 'HTTP' });
  task.settings.nlbLagMs = 3_600_000;
  await leave(nodes[0]);
  expect(stillSentTo(nodes[0])).toBe(false);
});

test.each([
  ['the delay is known', undefined, 10],
  ["the first release's policy hides the delay", RELEASED_CHART, 32],
])('a delay of 60 polls takes few reads when %s', async (_, chart, most) => {
  await addTargetGroup({ aws }, { name: 'web', nodes, drainSeconds: 3, protocol: 'HTTP' });
  aws.policy('test', shippedPolicy('worker', { cluster: 'sandbox', queue: 'none' }, chart));
  await leave(nodes[0]);
  expect(stillSentTo(nodes[0])).toBe(false);
  expect(reads()).toBeLessThanOrEqual(most);
});
