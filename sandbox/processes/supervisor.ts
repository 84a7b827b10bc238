import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../until';

export interface ServerSpec {
  name: string;
  program: string;
  args: string[];
  env?: Record<string, string>;
  cwd?: string;
  /** Polled after each start. Default: ready at once. */
  isReady?: () => Promise<boolean>;
}

/** A server that can go away and come back on the same port, with the same data. Both calls are safe to repeat. */
export interface Server {
  start: () => Promise<void>;
  /** Kills it without warning. */
  stop: () => Promise<void>;
}

/**
 * Reads lists of process ids, and kills the last list when its input closes. The kernel closes that pipe however this
 * process ends, so the children go too after a crash or a SIGKILL, when no handler of ours would run.
 */
const WATCHDOG = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids';

/** Runs the sandbox's programs, each with a log file, and sees to it that none outlives this process. */
export class Supervisor {
  private readonly children = new Map<ChildProcess, Promise<void>>();
  private readonly watchdog = spawn('/bin/sh', ['-c', WATCHDOG], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  private readonly watchdogGone = ended(this.watchdog);
  closed = false;

  constructor(readonly logDir: string) {
    this.watchdog.stdin.on('error', () => undefined);
  }

  server(spec: ServerSpec): Server {
    let current: { child: ChildProcess; ready: Promise<void> } | undefined;
    return {
      start: async () => {
        if (!current || !this.children.has(current.child)) current = this.launch(spec);
        await current.ready;
      },
      stop: async () => {
        if (current) await this.kill(current.child);
      },
    };
  }

  /** Ends a process together with the rest. `gone` settles when nothing more will be heard of it. */
  adopt(child: ChildProcess, gone: Promise<unknown>): void {
    const forget = () => {
      this.children.delete(child);
      this.tellWatchdog();
    };
    this.children.set(child, gone.then(forget, forget));
    this.tellWatchdog();
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.children.keys()].map((child) => this.kill(child)));
    this.watchdog.stdin.end();
    await this.watchdogGone;
  }

  private launch({ name, program, args, env, cwd, isReady }: ServerSpec) {
    if (this.closed) throw new Error(`Cannot start ${name}: the sandbox has stopped`);
    const logFile = join(this.logDir, `${name}.log`);
    const log = openSync(logFile, 'a');
    // Detached, so that Ctrl-C reaches only this process. The user's own settings (ETCD_*, TEMPORAL_*) are kept out.
    const child = spawn(program, args, {
      stdio: ['ignore', log, log],
      detached: true,
      cwd,
      // The servers are written in Go, and share a few cores. With `GOGC` they use more memory to collect less often.
      env: { PATH: process.env.PATH, HOME: this.logDir, GOGC: '300', ...env },
    });
    closeSync(log);

    const exited = new AbortController();
    this.adopt(
      child,
      ended(child).then(() => exited.abort()),
    );

    const options = { timeoutMs: 120_000, intervalMs: 50, signal: exited.signal };
    const ready = until(`${name} answers`, isReady ?? (() => Promise.resolve(true)), options).then(
      () => undefined,
      (cause: unknown) => {
        const lastLines = readFileSync(logFile, 'utf8').trimEnd().split('\n').slice(-8).join('\n');
        const what = exited.signal.aborted ? 'exited while starting' : 'did not become ready';
        throw new Error(`${name} (${program}) ${what}. Its log ends:\n${lastLines}`, { cause });
      },
    );
    return { child, ready };
  }

  private async kill(child: ChildProcess): Promise<void> {
    child.kill('SIGKILL');
    await this.children.get(child);
  }

  private tellWatchdog(): void {
    this.watchdog.stdin.write(`${[...this.children.keys()].map((child) => child.pid).join(' ')}\n`);
  }
}

function ended(child: ChildProcess): Promise<void> {
  return new Promise((resolve) => {
    child.once('exit', () => resolve());
    child.once('error', () => resolve());
  });
}
