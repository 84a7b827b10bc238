import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { addCycleCommands } from './cycle/commands';
import { addFreezeCommands, addGroupsCommand } from './schedule/group-commands';
import { addStatusCommands } from './status/commands';
import { addLocalCommands } from './sandbox/commands';
import { addNodeCommands } from './retirement/commands';
import { addOperationsCommands } from './repair/commands';
import { addRehearsalCommands } from './rehearsal/commands';
import { addRollbackCommand } from './rollback/commands';
import { addRetryCommand, addRolloutCommand } from './rollout/commands';
import { addScheduleCommands } from './schedule/commands';
import { addControlCommands } from './control/commands';
import { addWorkerCommands } from './worker/commands';
import type { App } from './context';

const EPILOGUE = `
Examples:
  noderoll demo                            see it work, on this machine alone
  noderoll plan workers                    what a cycle of group "workers" would do
  noderoll cycle workers --concurrency 2   replace its nodes, two at a time

Exit codes: 0 done, 1 failed or aborted, 2 bad input, 3 no Temporal or no worker`;

export function buildProgram(app: App): Command {
  const program = new Command('noderoll')
    .description('Replaces and retires Kubernetes nodes in AWS Auto Scaling groups.')
    .version(version())
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeOut: (text) => app.io.out.verbatim(text), writeErr: (text) => app.io.err.verbatim(text) })
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', EPILOGUE);
  addCycleCommands(program.commandsGroup('Replace and remove nodes:'), app);
  addRehearsalCommands(program, app);
  addNodeCommands(program, app);
  addScheduleCommands(program, app);
  addRolloutCommand(program, app);
  addStatusCommands(program.commandsGroup('Watch:'), app);
  addGroupsCommand(program, app);
  addControlCommands(program.commandsGroup('Steer:'), app);
  addRetryCommand(program, app);
  addFreezeCommands(program, app);
  addOperationsCommands(program.commandsGroup('Explain and recover:'), app);
  addRollbackCommand(program, app);
  addWorkerCommands(program.commandsGroup('Run:'), app);
  addLocalCommands(program, app);
  return program.helpCommand('help [command]', "show a command's flags");
}

/** The manifest is one folder up from the source, and two from the build. */
function version(): string {
  const path = ['..', '../..'].map((root) => join(__dirname, root, 'package.json')).find((each) => existsSync(each));
  return path ? (JSON.parse(readFileSync(path, 'utf8')) as { version: string }).version : 'unknown';
}
