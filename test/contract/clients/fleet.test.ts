import { taskFor } from '../cycle/task';
import { inAccount } from '../sandbox/aws-account';

inAccount('a new group is not taken to be missing while old answers lack it', async ({ aws, addGroup }) => {
  const task = taskFor(aws);
  const lags = [];
  aws.lagReads(({ action }) => (action === 'DescribeAutoScalingGroups' ? lags.pop() : undefined));
  await addGroup(0);
  lags.push(60_000, 60_000, 60_000);

  expect(await task.fleet.group('workers', task)).toMatchObject({ name: 'workers' });

  expect(lags).toEqual([]);
  expect(aws.group('workers').tags['noderoll.dev/read']).toBeUndefined();
  await expect(task.fleet.group('nowhere', task)).rejects.toThrow('There is no Auto Scaling group named nowhere');
});
