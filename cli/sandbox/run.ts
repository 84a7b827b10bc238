import { join } from 'node:path';
import type { Sandbox, SandboxOptions } from '../../sandbox';
import type { Profile } from '../../sandbox/aws';
import { EXIT, UsageError } from '../exit';
import { aborted, interruptible, type Io } from '../io';
import type { Page } from '../output/page';
import type { Terminal } from '../output/terminal';
import { shellWord } from '../output/text';

export interface AwsFlags {
  aws: Profile;
  seed?: number;
}

export interface SandboxFlags extends AwsFlags {
  dir: string;
  nodes: number;
  boot: number;
  podStart: number;
  podStop: number;
  scenario?: string;
  cluster?: string;
  temporal?: string;
  json?: boolean;
}

export function runSandbox(io: Io, flags: SandboxFlags): Promise<number> {
  const { dir, nodes, scenario, boot: bootMs, podStart: podStartMs, podStop: podStopMs } = flags;
  if (dir === '') throw new UsageError('--dir is empty');
  const { cluster: clusterName, temporal: temporalAddress } = flags;
  if (temporalAddress !== undefined && clusterName === undefined) {
    throw new UsageError('--temporal needs --cluster, with a name that no other sandbox on that Temporal has');
  }
  const aws = { profile: flags.aws, seed: flags.seed };
  const options = { dir, nodes, scenario, aws, bootMs, podStartMs, podStopMs, clusterName, temporalAddress };
  return withSandbox(io.err, options, async (sandbox, signal) => {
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

/**
 * Until a sandbox with a `dir` is up, a signal simply ends this process, which the sandbox's programs do not outlive.
 * One in a temporary folder first finishes its start, since only stopping it removes that folder.
 */
export async function withSandbox(
  terminal: Terminal,
  options: SandboxOptions,
  work: (sandbox: Sandbox, signal: AbortSignal) => Promise<number>,
): Promise<number> {
  const started = options.dir === undefined ? undefined : await start(terminal, options);
  return interruptible(async (signal) => {
    const explain = () => terminal.say(['dim', 'Cleaning up once the sandbox has started. Ctrl-C again ends at once']);
    signal.addEventListener('abort', explain);
    const sandbox = started ?? (await start(terminal, options));
    signal.removeEventListener('abort', explain);
    try {
      return signal.aborted ? EXIT.interrupted : await work(sandbox, signal);
    } finally {
      await sandbox.stop();
    }
  });
}

async function start(terminal: Terminal, options: SandboxOptions): Promise<Sandbox> {
  const { startSandbox, JoinError, ScenarioError } = await import('../../sandbox/index.js');
  const onProgress = (line: string) => terminal.say(['dim', line]);
  return startSandbox({ ...options, onProgress }).catch((cause: unknown) => {
    throw cause instanceof ScenarioError || cause instanceof JoinError
      ? new UsageError(cause.message, { cause })
      : cause;
  });
}

export function directions(page: Page, sandbox: Sandbox): Page {
  return page
    .command('Temporal UI:     ', sandbox.temporal.uiUrl ?? 'that of the sandbox that it has joined', 2)
    .command('In another shell:', `source ${shellWord(join(sandbox.dir, 'env'))}`, 2)
    .command('Look around:     ', `${shellWord(sandbox.programs.kubectl)} get nodes`, 2);
}
