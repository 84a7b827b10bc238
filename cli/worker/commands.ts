import type { Command } from 'commander';
import type { App } from '../context';

const COMMANDS = [
  ['worker', 'run the workflows; the one process that holds Kubernetes and AWS credentials'],
  ['enroll', 'set up the queue and lifecycle hooks for a group'],
  ['unenroll', 'remove what enroll set up'],
] as const;

/** These read their own flags, so that their settings are defined once, beside the code that uses them. */
export function addWorkerCommands(program: Command, app: App): void {
  for (const [name, summary] of COMMANDS) {
    program
      .command(name)
      .description(summary)
      .argument('[args...]')
      .helpOption(false)
      .allowUnknownOption()
      .passThroughOptions()
      .addHelpText('after', `\nFor its flags: noderoll ${name} --help`)
      .action(async (args: string[]) => app.finish(await (await import('../../worker/commands.js')).run(name, args)));
  }
}
