import { Balancers } from '../../../activities/clients/aws/balancers';
import { createAwsClients } from '../../../activities/clients/aws/clients';
import { placesToLeave } from '../../../model/balancers/leaving';
import { startAws } from '../../../sandbox/aws';
import { addTargetGroup } from '../../../sandbox/builders/balancers';
import { until } from '../../../sandbox/until';

const NO_FACTS = { services: [], pods: [] };

test('fifty instances share one scan of 500 target groups, and one call to deregister', async () => {
  const aws = await startAws({ bootMs: 0 });
  try {
    process.env.AWS_ENDPOINT_URL = aws.endpoint;
    const balancers = new Balancers(createAwsClients({ region: aws.region, rate: 2000 }));
    const LaunchTemplateData = { ImageId: 'ami-00000000000000001', InstanceType: 'm5.large' };
    await aws.call('ec2', 'CreateLaunchTemplate', { LaunchTemplateName: 'nodes', LaunchTemplateData });
    await aws.call('autoscaling', 'CreateAutoScalingGroup', {
      ...{ AutoScalingGroupName: 'nodes', MinSize: 50, MaxSize: 50, AvailabilityZones: aws.zones },
      LaunchTemplate: { LaunchTemplateName: 'nodes' },
    });
    await until('all run', () => aws.instances().filter(({ state }) => state === 'running').length === 50);
    const nodes = aws.instances().map(({ id }) => ({ instanceId: id }));
    const arn = await addTargetGroup({ aws }, { name: 'theirs', nodes });
    for (let at = 1; at < 500; at++) await addTargetGroup({ aws }, { name: `other-${at}` });
    const plain = { Protocol: 'TCP', Port: 80, VpcId: aws.vpcId };
    await aws.call('elbv2', 'CreateTargetGroup', { ...plain, Name: 'pods', TargetType: 'ip' });
    const callsOf = (name) => aws.calls.filter(({ action }) => action === name).length;
    aws.faults.inject('throttle', ({ action }) => action === 'DescribeTargetHealth', { times: 3 });
    const search = { findVpc: async () => aws.vpcId, types: ['target-group'], notBefore: Date.now() };
    const find = async ({ instanceId }, more = {}) =>
      placesToLeave(await balancers.scan({ ...search, instanceIds: [instanceId], ...more }), instanceId, NO_FACTS);
    const findAll = (some) => Promise.all(some.map((node) => find(node)));

    const early = findAll(nodes.slice(0, 20));
    await until('the scan is under way', () => callsOf('DescribeTargetHealth') > 100);
    const found = [...(await findAll(nodes.slice(20, 40))), ...(await early), ...(await findAll(nodes.slice(40)))];

    const place = { type: 'target-group', arn, port: 30080 };
    expect(found).toEqual(nodes.map(() => [expect.objectContaining({ place, draining: false })]));
    expect(callsOf('DescribeTargetHealth')).toBe(500 + 3);
    await Promise.all(nodes.map(({ instanceId }) => balancers.deregister(instanceId, place)));
    expect(callsOf('DeregisterTargets')).toBe(1);
    expect(await find(nodes[0], { findVpc: async () => 'vpc-elsewhere', notBefore: Date.now() })).toEqual([]);
    expect(callsOf('DescribeTargetHealth')).toBe(500 + 3);
  } finally {
    delete process.env.AWS_ENDPOINT_URL;
    await aws.close();
  }
});
