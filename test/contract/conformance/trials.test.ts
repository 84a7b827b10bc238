import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { ASSUMPTIONS, tryAssumption } from '../../../conformance/run';
import { SWITCHES } from '../../../sandbox/aws';
import { subnetOf } from '../../../sandbox/aws/names';
import { eventually, IMAGE, inAccount } from '../sandbox/aws-account';

const UNTRIED = ['launchInShiftedZone', 'failedLaunchToken', 'throttlingCode', 'expiredCodeOfEc2', 'nlbLag'];

/** What a trial needs to be sure of its answer however slowly the test runs. */
const PREPARE = {
  // The instance must still be booting when the trial first sees it.
  terminateRefusedUntil(aws) {
    const boot = aws.setTimings({ bootMs: 3000 });
    aws.events.once('running', boot);
  },
  autoScalingReads(aws) {
    aws.faults.observe(({ action }) => action === 'CreateOrUpdateTags' && aws.setTimings({ readLagMs: 60_000 }));
  },
};

async function attempt({ aws, scaling, ec2, elbv2 }, assumption) {
  aws.policy('limited', ['autoscaling:*', 'ec2:*']);
  const credentials = { accessKeyId: 'limited', secretAccessKey: 'test' };
  const limited = new AutoScaling({ endpoint: aws.endpoint, region: aws.region, credentials });
  const account = {
    ...{ scaling, ec2, elbv2, vpcId: aws.vpcId, image: IMAGE, instanceType: 't3.micro', settleMs: 150 },
    subnets: aws.zones.slice(0, 2).map((zone) => ({ id: subnetOf(zone), zone })),
    passRole: { instanceProfile: 'nodes', scaling: limited },
  };
  PREPARE[assumption.name]?.(aws);
  const result = await tryAssumption(account, assumption, new AbortController().signal);

  await eventually(() => aws.groups().length === 0 && aws.instances().every(({ state }) => state === 'terminated'));
  expect(await aws.call('ec2', 'DescribeLaunchTemplates')).toMatchObject({ LaunchTemplates: [] });
  expect(await aws.call('elbv2', 'DescribeTargetGroups')).toMatchObject({ TargetGroups: [] });
  expect(await aws.call('elbv2', 'DescribeLoadBalancers')).toMatchObject({ LoadBalancers: [] });
  return result;
}

for (const assumption of ASSUMPTIONS.filter(({ name }) => !UNTRIED.includes(name))) {
  const { name } = assumption;
  for (const answer of assumption.assumed) {
    inAccount(
      `the trial of ${name} sees "${answer}", and leaves nothing`,
      async (account) =>
        expect(await attempt(account, assumption)).toMatchObject({ seen: answer, verdict: 'holds', left: [] }),
      { switches: name in SWITCHES ? { [name]: answer } : {} },
    );
  }
}

inAccount('a trial that AWS refuses has failed, and still leaves nothing', async (account) => {
  account.aws.faults.inject('denied', ({ action }) => action === 'AttachInstances');
  const assumption = ASSUMPTIONS.find(({ name }) => name === 'detachThenAttach');
  const seen = expect.stringContaining('autoscaling:AttachInstances');
  expect(await attempt(account, assumption)).toMatchObject({ verdict: 'failed', seen, left: [] });
});

test('every switch is among the assumptions, and they come first', () => {
  const first = ASSUMPTIONS.slice(0, Object.keys(SWITCHES).length).map(({ name }) => name);
  expect(first.sort()).toEqual(Object.keys(SWITCHES).sort());
});
