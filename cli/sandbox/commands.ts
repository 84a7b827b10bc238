import { type Command, InvalidArgumentError, Option } from 'commander';
import { CLUSTER_NAME } from '../../client/model';
import type { Profile } from '../../sandbox/aws';
import type { App } from '../context';
import type { DemoFlags } from '../demo';
import { jsonFlag, milliseconds, wholeNumber } from '../flags';
import { runSandbox, type SandboxFlags } from './run';

const awsFlag = () =>
  new Option(
    '--aws <profile>',
    '"slow" gives the simulated AWS the delays, stale reads and rate limits of the real one',
  )
    .choices(['fast', 'slow'] satisfies Profile[])
    .default('fast');

const seedFlag = () =>
  new Option('--seed <n>', 'draw how AWS behaves wherever its documentation does not say').argParser(wholeNumber(0));

function clusterName(text: string): string {
  if (CLUSTER_NAME.test(text)) return text;
  throw new InvalidArgumentError('Give up to 100 letters, digits, dots, dashes and underscores.');
}

export function addLocalCommands(program: Command, { io, finish }: App): void {
  const timing = (flag: string, what: string, text: string) =>
    new Option(`${flag} <duration>`, what).argParser(milliseconds).default(milliseconds(text), text);

  program
    .command('sandbox')
    .description('run a local cluster, Temporal and a simulated AWS to try things on')
    .requiredOption('--dir <dir>', 'where to keep its data, and the file "env" that points tools at it')
    .option('--nodes <n>', 'the size of group "workers"', wholeNumber(0), 3)
    .addOption(timing('--boot', 'how long an instance takes to boot', '2s'))
    .addOption(timing('--pod-start', 'how long a pod takes to become Ready', '1s'))
    .addOption(timing('--pod-stop', 'how long a pod takes to stop', '500ms'))
    .option('--cluster <name>', 'the name of its cluster (default: "sandbox")', clusterName)
    .option('--temporal <host:port>', "use another sandbox's Temporal, to try rollouts; needs --cluster")
    .option('--scenario <file>', 'a YAML file of groups and manifests to start with')
    .addOption(awsFlag())
    .addOption(seedFlag())
    .addOption(jsonFlag())
    .action(async (flags: SandboxFlags) => finish(await runSandbox(io, flags)));

  program
    .command('demo')
    .description('cycle nine nodes in a sandbox, kill the worker halfway, and audit the result')
    .addOption(
      new Option('--story <name>', '"bad-image" shows a canary that fails, and the rollback')
        .choices(['tour', 'bad-image'])
        .default('tour'),
    )
    .option('--keep', 'leave the sandbox and a worker running afterwards, until Ctrl-C')
    .addOption(awsFlag())
    .addOption(seedFlag())
    .addOption(jsonFlag())
    .action(async (flags: DemoFlags) => finish(await (await import('../demo/index.js')).runDemo(io, flags)));
}
