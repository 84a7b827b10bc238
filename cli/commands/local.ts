import { type Command, Option } from 'commander';
import type { App } from '../context';
import type { DemoFlags } from '../demo';
import { jsonFlag, milliseconds, wholeNumber } from '../flags';
import { runSandbox, type SandboxFlags } from '../run-sandbox';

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
    .option('--scenario <file>', 'a YAML file of groups and manifests to start with')
    .addOption(jsonFlag())
    .action(async (flags: SandboxFlags) => finish(await runSandbox(io, flags)));

  program
    .command('demo')
    .description('cycle nine nodes in a sandbox, kill the worker halfway, and audit the result')
    .option('--keep', 'leave the sandbox and a worker running afterwards, until Ctrl-C')
    .addOption(jsonFlag())
    .action(async (flags: DemoFlags) => finish(await (await import('../demo/index.js')).runDemo(io, flags)));
}
