import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { Argument, Command, Option } from 'commander';
import { exitWith } from '../bench/exit';
import { milliseconds } from '../cli/flags';
import { processIo } from '../cli/io';
import { ASSUMPTIONS, renderTable, type Result, tryAssumption } from './run';
import { type Account, TAG } from './scratch';

interface Flags {
  yes?: boolean;
  json?: boolean;
  image: string;
  instanceType: string;
  settle: number;
  instanceProfile?: string;
  limitedProfile?: string;
}

const AMAZON_LINUX = 'resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64';

const command = new Command('npm run conformance --')
  .description('Tries what noderoll assumes of AWS in a scratch account, and prints what it saw.')
  .addArgument(new Argument('[assumptions...]', 'default: all').choices(ASSUMPTIONS.map(({ name }) => name)))
  .option('--yes', 'do not ask first')
  .option('--json', 'print the results as JSON')
  .option('--image <id>', 'the image to launch', AMAZON_LINUX)
  .option('--instance-type <type>', 'the type to launch', 't3.micro')
  .addOption(
    new Option('--settle <duration>', 'how long AWS gets before it is taken to do nothing')
      .argParser(milliseconds)
      .default(30_000, '30s'),
  )
  .option('--instance-profile <name>', 'an instance profile, for the trials of iam:PassRole')
  .option('--limited-profile <name>', 'an AWS profile that may use Auto Scaling and EC2, but pass no role')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

/** It only reads. The account is known by its default VPC, which it always owns. */
async function findAccount(flags: Flags): Promise<{ account: Account; title: string }> {
  const { image, instanceType, settle: settleMs, instanceProfile, limitedProfile: profile } = flags;
  const ec2 = new EC2();
  const region = await ec2.config.region();
  const { VpcId: vpcId, OwnerId = '' } = (await ec2.describeVpcs({})).Vpcs?.find(({ IsDefault }) => IsDefault) ?? {};
  const { Subnets = [] } = await ec2.describeSubnets({});
  const subnets = Subnets.filter((subnet) => subnet.VpcId === vpcId && subnet.DefaultForAz)
    .map(({ SubnetId = '', AvailabilityZone = '' }) => ({ id: SubnetId, zone: AvailabilityZone }))
    .sort((a, b) => a.zone.localeCompare(b.zone))
    .slice(0, 2);
  if (vpcId === undefined || subnets.length < 2)
    throw new Error(`${region} has no default VPC with two zones. Make one with: aws ec2 create-default-vpc`);
  const passRole = instanceProfile && profile ? { instanceProfile, scaling: new AutoScaling({ profile }) } : undefined;
  const clients = { ec2, scaling: new AutoScaling(), elbv2: new ElasticLoadBalancingV2() };
  const endpoint = process.env.AWS_ENDPOINT_URL;
  return {
    account: { ...clients, vpcId, subnets, image, instanceType, settleMs, passRole },
    title: `account ${OwnerId} in ${region}${endpoint ? `, at ${endpoint}` : ''}`,
  };
}

async function main(): Promise<number> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const flags = command.parse().opts<Flags>();
  const chosen = ASSUMPTIONS.filter(({ name }) => command.args.length === 0 || command.args.includes(name));
  const { account, title } = await findAccount(flags);
  console.error(`This runs ${chosen.length} trials in ${title}, one after another.
Each may create a launch template, an Auto Scaling group and two ${flags.instanceType} instances in ${account.vpcId}.
The trial idleTargetDrain also creates an internal network load balancer and its target group.
All of that costs money, is tagged ${TAG}, and is removed after its trial, also after Ctrl-C.`);
  if (!flags.yes && !(await processIo().ask?.('Go on?'))) {
    console.error('Nothing was created. Answer yes at a terminal, or pass --yes.');
    return 2;
  }

  // Every signal is caught, not only the first: npm passes on the Ctrl-C that this process has had already.
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  stop.signal.addEventListener('abort', () => console.error('Removing what has been created...'));
  const results: Result[] = [];
  for (const assumption of chosen) {
    if (stop.signal.aborted) break;
    console.error(`Trying ${assumption.name}...`);
    results.push(await tryAssumption(account, assumption, stop.signal));
  }

  console.log(flags.json ? JSON.stringify(results, null, 2) : renderTable(results));
  const left = results.flatMap((result) => result.left);
  if (left.length > 0) console.error(['Remove these yourself:', ...left].join('\n  '));
  if (stop.signal.aborted) return 130;
  return left.length > 0 || results.some(({ verdict }) => verdict === 'differs' || verdict === 'failed') ? 1 : 0;
}

void exitWith(main());
