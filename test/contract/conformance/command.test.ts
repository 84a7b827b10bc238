import { eventually, IMAGE, inAccount } from '../sandbox/aws-account';
import { startConformance } from './command';

inAccount('it names the account, and creates nothing unless it is told yes', async ({ aws }) => {
  const { err, code } = await startConformance(aws.endpoint, 'launchZone').ended;
  expect(err).toContain(`account ${aws.account} in us-east-1, at ${aws.endpoint}`);
  expect([code, aws.calls.filter(({ action }) => !action.startsWith('Describe'))]).toEqual([2, []]);
});

inAccount('it prints assumed against seen, and tags what it creates', async ({ aws }) => {
  const { out, code } = await startConformance(aws.endpoint, `--yes --image ${IMAGE} launchZone throttlingCode`).ended;
  expect(
    out
      .trimEnd()
      .split('\n')
      .map((line) => line.split(/ {2,}/)),
  ).toEqual([
    ['ASSUMPTION', 'VERDICT', 'ASSUMED', 'SEEN'],
    ['throttlingCode', 'not tried', 'Throttling or RateExceeded', expect.stringContaining('needs')],
    ['launchZone', 'holds', 'as-named', 'as-named'],
  ]);
  expect(code).toBe(0);
  const creations = aws.calls.filter(({ action }) => action.startsWith('Create')).map(({ params }) => params);
  for (const made of [...creations, aws.instances()[0].tags])
    expect(JSON.stringify(made)).toContain('noderoll.dev/conformance');
});

inAccount('after Ctrl-C, twice, it removes even an instance that has left its group', async ({ aws }) => {
  const detach = aws.faults.hold(({ action }) => action === 'DetachInstances', 'after');
  const removal = aws.faults.hold(({ action }) => action === 'DeleteAutoScalingGroup', 'before');
  const { child, ended } = startConformance(aws.endpoint, `--yes --image ${IMAGE} detachThenAttach jsonInGroupTag`);
  await detach.reached;
  await eventually(() => aws.instances()[0].group === undefined);
  child.kill('SIGINT');
  detach.release();
  await removal.reached;
  child.kill('SIGINT');
  removal.release();

  const { code, err } = await ended;
  expect([code, err.includes('jsonInGroupTag')]).toEqual([130, false]);
  await eventually(() => aws.groups().length === 0 && aws.instances().every(({ state }) => state === 'terminated'));
  expect(await aws.call('ec2', 'DescribeLaunchTemplates')).toMatchObject({ LaunchTemplates: [] });
});
