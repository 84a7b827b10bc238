import { createAwsClients } from '../../../activities/clients/aws/clients';
import { Fleet } from '../../../activities/clients/aws/fleet';
import { deleteNode, isolateNode } from '../../../activities/retirement/cordon';
import { DEFAULT_DRAIN } from '../../../model/cycle/request';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import { startAws } from '../../../sandbox/aws';
import { addGroup } from '../../../sandbox/builders/groups';
import { until } from '../../../sandbox/until';
import { node as nodeFixture } from '../../unit/fixtures';

let aws, fleet, instance;

beforeEach(async () => {
  aws = await startAws({ bootMs: 0 });
  process.env.AWS_ENDPOINT_URL = aws.endpoint;
  fleet = new Fleet(createAwsClients({ region: aws.region, rate: 2000 }));
  await addGroup({ aws, clusterName: 'sandbox' }, { name: 'web', nodes: 1, joins: false, zones: [aws.zones[0]] });
  aws.setTimings({ addressReuseMs: 0 });
  const [{ id, privateDnsName }] = aws.group('web').instances;
  instance = { instanceId: id, nodeName: privateDnsName };
  const terminate = { InstanceId: id, ShouldDecrementDesiredCapacity: true };
  await aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', terminate);
  await until('it has gone', () => aws.instance(id).state === 'terminated');
});

afterEach(async () => {
  delete process.env.AWS_ENDPOINT_URL;
  await aws.close();
});

async function launchUnderTheSameName() {
  await aws.call('autoscaling', 'SetDesiredCapacity', { AutoScalingGroupName: 'web', DesiredCapacity: 1 });
  const isSuccessor = ({ state, privateDnsName }) => state === 'running' && privateDnsName === instance.nodeName;
  await until('the name is back', () => aws.instances().some(isSuccessor));
}

/** A cluster whose one Node still has the provider id of the instance that has gone. It records the writes. */
function taskWith(fields) {
  const node = nodeFixture({ name: instance.nodeName, instanceId: instance.instanceId, ...fields });
  const writes = [];
  const cluster = {
    until: (_, look) => look(),
    nodeOf: async () => node,
    listPodsOn: async () => [],
    pods: { view: async () => ({ at: () => [] }) },
    editNode: async (_, edit) => void writes.push(...[edit(node)].filter(Boolean)),
    deleteNode: async () => void writes.push('delete'),
  };
  return {
    writes,
    cluster,
    fleet,
    keepActive: async () => undefined,
    settings: { ...DEFAULT_SETTINGS, cluster: 'sandbox' },
  };
}

test('a late notice does not cordon a Node that a new instance has taken over', async () => {
  await launchUnderTheSameName();
  const task = taskWith({ ready: true });
  expect(await isolateNode(task, { ...instance, epoch: '1', policy: DEFAULT_DRAIN })).toMatchObject({
    instanceGone: true,
  });
  expect(task.writes).toEqual([]);
});

test('a Node that is taken over after its drain is uncordoned, and not deleted', async () => {
  await launchUnderTheSameName();
  const mark = JSON.stringify({ workflow: 'node/a', epoch: '1', cordoned: true, labels: [] });
  const task = taskWith({ ready: true, annotations: { 'noderoll.dev/retirement': mark } });
  expect(await deleteNode(task, instance)).toBe(false);
  expect(task.writes).toMatchObject([{ unschedulable: false }]);
});

test.each([
  ['that only still looks Ready', true, false],
  ['that no kubelet has taken over, though its name is back', false, true],
])('a Node %s is deleted', async (_, ready, nameIsBack) => {
  if (nameIsBack) await launchUnderTheSameName();
  const task = taskWith({ ready });
  expect(await deleteNode(task, instance)).toBe(true);
  expect(task.writes).toEqual(['delete']);
});
