import { execFile } from 'node:child_process';
import { startAws } from '../../../sandbox/aws';
import { until } from '../../../sandbox/until';
import { CLI } from '../../support/workers';

const TERMINATING = 'autoscaling:EC2_INSTANCE_TERMINATING';

/** An account of its own, with the groups `a` and `b` of one instance each. No worker runs. */
function inAccount(name, body) {
  test.concurrent(name, async () => {
    const aws = await startAws({ bootMs: 10, shutdownMs: 10 });
    const env = { ...process.env, AWS_ENDPOINT_URL: aws.endpoint, AWS_REGION: aws.region, NODEROLL_CLUSTER: 'shop' };
    const scaling = (action, group, params) =>
      aws.call('autoscaling', action, { AutoScalingGroupName: group, ...params });
    const settled = (group, size) =>
      until(`${group} has ${size} in service`, () => {
        const { instances } = aws.group(group);
        return instances.length === size && instances.every((each) => each.lifecycleState === 'InService');
      });
    const run = (line) =>
      new Promise((resolve) => {
        execFile(process.execPath, [CLI, ...line.split(' ')], { env }, (error, stdout, stderr) =>
          resolve({ code: error?.code ?? 0, stdout, stderr }),
        );
      });
    const inventory = async () => ({
      hooks: (await Promise.all(['a', 'b'].map((group) => scaling('DescribeLifecycleHooks', group, {}))))
        .flatMap(({ LifecycleHooks }) => LifecycleHooks)
        .map((hook) => `${hook.AutoScalingGroupName} ${hook.LifecycleHookName}`),
      queues: ((await aws.call('sqs', 'ListQueues')).QueueUrls ?? []).map((url) => url.split('/').at(-1)),
      roles: (await aws.call('iam', 'ListRoles')).Roles.map(({ RoleName }) => RoleName),
      rules: (await aws.call('events', 'ListRules')).Rules.length,
    });
    const writes = () => aws.calls.filter(({ action }) => !/^(Describe|Get|List)/.test(action));
    try {
      const LaunchTemplateData = { ImageId: 'ami-00000000000000001', InstanceType: 'm5.large' };
      await aws.call('ec2', 'CreateLaunchTemplate', { LaunchTemplateName: 'nodes', LaunchTemplateData });
      for (const group of ['a', 'b']) {
        await scaling('CreateAutoScalingGroup', group, {
          ...{ MinSize: 0, MaxSize: 2, DesiredCapacity: 1, AvailabilityZones: aws.zones },
          LaunchTemplate: { LaunchTemplateName: 'nodes' },
        });
        await settled(group, 1);
      }
      await body({ aws, run, scaling, settled, inventory, writes });
    } finally {
      await aws.close();
    }
  });
}

inAccount('enrolls once, and unenrolls after the waiting hooks', async ({ aws, run, scaling, settled, ...account }) => {
  const enroll = 'enroll a b --events --launch-hook';
  expect((await run(`${enroll} --dry-run`)).stdout).toContain('Would create queue noderoll-shop\n');
  expect(account.writes()).toEqual([]);

  expect(await run(enroll)).toMatchObject({ code: 0, stderr: '' });
  const written = account.writes().length;
  const again = JSON.parse((await run(`${enroll} --json`)).stdout);
  expect(again.changes.map(({ action }) => action)).toEqual(Array(9).fill('keep'));
  expect(account.writes()).toHaveLength(written);

  aws.rebalanceRecommendation(aws.group('b').instances[0].id);
  await scaling('SetDesiredCapacity', 'a', { DesiredCapacity: 0 });
  const { instanceId, token } = await until('the hook fires', () => aws.waitingHooks()[0]);
  const bodies = aws.messages('noderoll-shop').map(({ body }) => body);
  expect(bodies.filter((body) => body.includes(token) || body.includes('Rebalance'))).toHaveLength(2);

  expect(await run('unenroll a --timeout 0')).toMatchObject({ code: 1, stderr: expect.stringContaining(instanceId) });
  const looks = () => aws.calls.filter(({ action }) => action === 'DescribeAutoScalingGroups').length;
  const before = looks();
  const unenrolling = run('unenroll a');
  await until('it waits', () => looks() >= before + 4);
  const completion = { LifecycleHookName: 'noderoll-terminate', InstanceId: instanceId };
  await scaling('CompleteLifecycleAction', 'a', { ...completion, LifecycleActionResult: 'CONTINUE' });
  expect(await unenrolling).toMatchObject({ code: 0 });
  expect(await account.inventory()).toEqual({
    ...{ hooks: ['b noderoll-terminate', 'b noderoll-launch'], queues: ['noderoll-shop'] },
    ...{ roles: ['noderoll-shop-notices'], rules: 4 },
  });

  expect(await run('unenroll b')).toMatchObject({ code: 0 });
  expect(await account.inventory()).toEqual({ hooks: [], queues: [], roles: [], rules: 0 });
  for (const size of [2, 0]) {
    await scaling('SetDesiredCapacity', 'b', { DesiredCapacity: size });
    await settled('b', size);
  }
});

inAccount("takes lifecycle-manager's flags, and leaves what it made", async ({ aws, run, scaling, ...account }) => {
  const Policy = JSON.stringify({ Version: '2012-10-17', Statement: [{ Sid: 'Theirs' }] });
  const { QueueUrl } = await aws.call('sqs', 'CreateQueue', { QueueName: 'old', Attributes: { Policy } });
  const { Role } = await aws.call('iam', 'CreateRole', { RoleName: 'sender', AssumeRolePolicyDocument: '{}' });
  await scaling('PutLifecycleHook', 'a', {
    ...{ LifecycleHookName: 'lifecycle-manager', LifecycleTransition: TERMINATING, RoleARN: Role.Arn },
    NotificationTargetARN: `arn:aws:sqs:${aws.region}:${aws.account}:old`,
  });
  const before = await account.inventory();
  const flags = `--region ${aws.region} --queue-name old --notification-role-name sender --target-scaling-groups a,b`;

  expect(await run(`enroll ${flags}`)).toMatchObject({ code: 2, stderr: expect.stringContaining('--overwrite') });
  expect(account.writes()).toEqual([]);
  expect(await run(`enroll ${flags} --heartbeat-timeout 60 --events --overwrite`)).toMatchObject({ code: 0 });
  expect((await account.inventory()).hooks).toEqual(['a lifecycle-manager', 'b noderoll-terminate']);
  expect((await scaling('DescribeLifecycleHooks', 'b', {})).LifecycleHooks).toMatchObject([{ HeartbeatTimeout: 60 }]);

  expect(await run(`unenroll ${flags}`)).toMatchObject({ code: 0 });
  expect(await account.inventory()).toEqual(before);
  const { Attributes } = await aws.call('sqs', 'GetQueueAttributes', { QueueUrl, AttributeNames: ['Policy'] });
  expect(Attributes).toEqual({ Policy });
});

inAccount('bad input changes nothing, and a run that was cut short is finished by the next', async (account) => {
  const { aws, run } = account;
  for (const [line, text] of [
    ['enroll', 'No group is named'],
    ['enroll a nowhere', 'There is no Auto Scaling group "nowhere"'],
    ['enroll a --heartbeat-timeout 5', '--heartbeat-timeout must be a duration from 30s to 7200s'],
    ['enroll a --queue-name q.fifo', 'cannot target a FIFO queue'],
  ]) {
    expect(await run(line)).toMatchObject({ code: 2, stderr: expect.stringContaining(text) });
  }
  expect(account.writes()).toEqual([]);

  aws.faults.inject('denied', ({ action }) => action === 'PutRolePolicy', { times: 1 });
  expect(await run('enroll a')).toMatchObject({ code: 1, stderr: expect.stringContaining('iam:PutRolePolicy') });
  expect((await run('enroll a')).stdout).toContain('Updated role noderoll-shop-notices\nCreated hook');
});
