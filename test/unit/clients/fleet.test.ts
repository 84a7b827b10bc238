import { Fleet } from '../../../activities/clients/aws/fleet';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { toCycleRequest } from '../../../model/input';
import { selectTargets } from '../../../model/cycle/selection';
import { manifest } from '../input/support';
import { node } from '../fixtures';

/** A fleet whose calls get these answers, one after the other, and go nowhere. */
function fleetAnswering(...answers) {
  const autoScaling = new AutoScaling({ region: 'us-east-1' });
  autoScaling.send = async () => answers.shift();
  return new Fleet({ autoScaling });
}

const overrides = (...weights) => ({
  MixedInstancesPolicy: { LaunchTemplate: { Overrides: weights.map((WeightedCapacity) => ({ WeightedCapacity })) } },
});

test.each([
  [{}, false],
  [overrides(undefined, '1'), false],
  [overrides('1', '2'), true],
  [{ DesiredCapacityType: 'vcpu' }, true],
])('a group with %j is refused for its weights: %s', async (fields, refused) => {
  const Instances = [{ InstanceId: 'i-1', LifecycleState: 'InService' }];
  const fleet = fleetAnswering({ AutoScalingGroups: [{ AutoScalingGroupName: 'workers', Instances, ...fields }] });
  const [groups, nodes] = [[await fleet.group('workers')], [node({ instanceId: 'i-1' })]];

  const { refusals } = selectTargets(toCycleRequest(manifest({})), groups, nodes, { cluster: 'prod', groups: [] });

  expect(refusals).toEqual(refused ? [expect.stringContaining('workers weights its instances')] : []);
});

test('a member on a later page is not taken for an instance outside its group', async () => {
  const member = { InstanceId: 'i-1', AutoScalingGroupName: 'workers' };
  const fleet = fleetAnswering({ AutoScalingInstances: [], NextToken: 'more' }, { AutoScalingInstances: [member] });
  expect(await fleet.member('i-1')).toMatchObject({ group: 'workers' });
});
