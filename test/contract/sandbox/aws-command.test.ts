import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { promisify } from 'node:util';
import { startAws } from '../../../sandbox/aws';
import { findPrograms } from '../../../sandbox/programs';
import { until } from '../../../sandbox/until';

let aws;
let program;

beforeAll(async () => {
  ({ aws: program } = await findPrograms(['aws']));
  aws = await startAws({ bootMs: 10 });
}, 900_000);

afterAll(() => aws?.close());

async function run(command) {
  const env = {
    PATH: process.env.PATH,
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_REGION: aws.region,
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const { stdout } = await promisify(execFile)(program, [...command.split(/\s+/), '--output', 'json'], { env });
  return stdout && JSON.parse(stdout);
}

test.concurrent('the aws command makes a group and reads its instances', async () => {
  await aws.call('ec2', 'CreateLaunchTemplate', {
    LaunchTemplateName: 'workers',
    LaunchTemplateData: { ImageId: 'ami-1' },
  });
  await run(`autoscaling create-auto-scaling-group --auto-scaling-group-name workers --min-size 2 --max-size 2
    --launch-template LaunchTemplateName=workers,Version=$Latest --availability-zones us-east-1a us-east-1b`);
  await until('both instances run', () => aws.instances().filter(({ state }) => state === 'running').length === 2);
  const instances = await run(`ec2 describe-instances --filters Name=tag:aws:autoscaling:groupName,Values=workers
    --query Reservations[].Instances[].[InstanceId,State.Name,Placement.AvailabilityZone]`);
  expect(instances).toEqual(aws.instances().map(({ id, zone }) => [id, 'running', zone]));
});

test.concurrent('the aws command reads parameters and its identity, and reports errors by their code', async () => {
  await aws.call('ssm', 'PutParameter', { Name: '/image', Value: 'ami-1' });
  expect(await run('ssm get-parameter --name /image')).toMatchObject({ Parameter: { Value: 'ami-1', Version: 1 } });
  expect(await run('sts get-caller-identity')).toMatchObject({ Account: aws.account });
  await expect(run('sqs get-queue-url --queue-name missing')).rejects.toThrow(
    'AWS.SimpleQueueService.NonExistentQueue',
  );
});
