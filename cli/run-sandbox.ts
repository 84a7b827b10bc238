import { join } from 'node:path';
import type { Sandbox, SandboxOptions } from '../sandbox';
import { EXIT, UsageError } from './exit';
import { aborted, interruptible, type Io } from './io';
import type { Page } from './output/page';
import type { Terminal } from './output/terminal';
import { shellWord } from './output/text';

export interface SandboxFlags {
  dir: string;
  nodes: number;
  boot: number;
  podStart: number;
  podStop: number;
  scenario?: string;
  json?: boolean;
}

export function runSandbox(io: Io, flags: SandboxFlags): Promise<number> {
  const { dir, nodes, scenario, boot: bootMs, podStart: podStartMs, podStop: podStopMs } = flags;
  if (dir === '') throw new UsageError('--dir is empty');
  return withSandbox(io.err, { dir, nodes, scenario, bootMs, podStartMs, podStopMs }, async (sandbox, signal) => {
    if (flags.json) {
      io.out.json({ dir: sandbox.dir, ui: sandbox.temporal.uiUrl, env: sandbox.env }, { compact: true });
    } else {
      const page = io.out.page().add([['green', 'The sandbox is ready.'], ' It runs no worker. Ctrl-C stops it.']);
      io.out.print(directions(page, sandbox).command('Start a worker:  ', 'noderoll worker', 2));
    }
    await aborted(signal);
    return EXIT.done;
  });
}

/** Until the sandbox is up a signal simply ends this process, which the sandbox's programs do not outlive. */
export async function withSandbox(
  talk: Terminal,
  options: SandboxOptions,
  work: (sandbox: Sandbox, signal: AbortSignal) => Promise<number>,
): Promise<number> {
  const { startSandbox, ScenarioError } = await import('../sandbox/index.js');
  const onProgress = (line: string) => talk.say(['dim', line]);
  const sandbox = await startSandbox({ ...options, onProgress }).catch((cause: unknown) => {
    throw cause instanceof ScenarioError ? new UsageError(cause.message, { cause }) : cause;
  });
  return interruptible((signal) => work(sandbox, signal).finally(sandbox.stop));
}

export function directions(page: Page, sandbox: Sandbox): Page {
  return page
    .command('Temporal UI:     ', sandbox.temporal.uiUrl ?? 'none', 2)
    .command('In another shell:', `source ${shellWord(join(sandbox.dir, 'env'))}`, 2)
    .command('Look around:     ', `${shellWord(sandbox.programs.kubectl)} get nodes`, 2);
}
