import type { Command } from 'commander';
import type { Noderoll } from '../client';
import { DeclinedError } from './exit';
import type { Io } from './io';
import { type CommandWriter, commandWriter } from './status/hints';
import type { Terminal } from './output/terminal';

/** What a command's definition is given. */
export interface App {
  io: Io;
  finish: (exitCode: number) => void;
}

export interface CommonFlags {
  json?: boolean;
  cluster?: string;
  config?: string;
  temporalAddress?: string;
  temporalNamespace?: string;
}

/** What a running command is given. */
export interface Context {
  io: Io;
  json: boolean;
  /** Where to print for people: standard error under `--json`, which keeps standard output for programs. */
  terminal: Terminal;
  commandLine: CommandWriter;
  noderoll: Noderoll;
}

/** Connects for the length of `work`, whose result is the exit code. */
export async function connected(
  app: App,
  command: Command,
  work: (context: Context) => Promise<number>,
): Promise<void> {
  const { io } = app;
  const { json = false, cluster, config, temporalAddress, temporalNamespace } = command.opts<CommonFlags>();
  const { Noderoll } = await import('../client/index.js');
  const noderoll = await Noderoll.connect({
    cluster,
    config,
    address: temporalAddress,
    namespace: temporalNamespace,
    env: io.env,
  });
  const commandLine = commandWriter([
    ...(temporalAddress ? ['--temporal-address', temporalAddress] : []),
    ...(temporalNamespace ? ['--temporal-namespace', temporalNamespace] : []),
  ]);
  try {
    app.finish(await work({ io, json, terminal: json ? io.err : io.out, commandLine, noderoll }));
  } finally {
    await noderoll.close();
  }
}

export async function confirm({ io }: Context, { yes }: { yes?: boolean }, question: string): Promise<void> {
  if (yes || !io.ask || (await io.ask(question))) return;
  throw new DeclinedError('Not confirmed, so nothing was changed');
}
