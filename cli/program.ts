import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { addCycleCommands } from './commands/cycle';
import { addFreezeCommands, addGroupsCommand } from './commands/fleet';
import { addInspectCommands } from './commands/inspect';
import { addLocalCommands } from './commands/local';
import { addNodeCommands } from './commands/node';
import { addOperationsCommands } from './commands/operations';
import { addScheduleCommands } from './commands/schedule';
import { addSteerCommands } from './commands/steer';
import { addWorkerCommands } from './commands/worker';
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
  addNodeCommands(program, app);
  addScheduleCommands(program, app);
  addInspectCommands(program.commandsGroup('Watch:'), app);
  addGroupsCommand(program, app);
  addSteerCommands(program.commandsGroup('Steer:'), app);
  addFreezeCommands(program, app);
  addOperationsCommands(program.commandsGroup('Explain and recover:'), app);
  addWorkerCommands(program.commandsGroup('Run:'), app);
  addLocalCommands(program, app);
  return program.helpCommand('help [command]', "show a command's flags");
}

/** The manifest is one folder up from the source, and two from the build. */
function version(): string {
  const path = ['..', '../..'].map((root) => join(__dirname, root, 'package.json')).find((each) => existsSync(each));
  return path ? (JSON.parse(readFileSync(path, 'utf8')) as { version: string }).version : 'unknown';
}
