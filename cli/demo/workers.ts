import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Sandbox } from '../../sandbox';

const MAIN = join(__dirname, '..', 'main.js');

/** A real `noderoll worker` process that knows of nothing but the sandbox. */
export class DemoWorker {
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;
  private readonly log: string;
  private killed = false;
  /** Resolves when it polls. */
  readonly ready: Promise<void>;

  /** `onDeath` is called if it ends without having been killed through `kill`. */
  constructor({ dir, env }: Sandbox, onDeath: (error: Error) => void) {
    const child = spawn(process.execPath, [MAIN, 'worker'], {
      env: { PATH: process.env.PATH, HOME: dir, ...env, NODEROLL_POLL_INTERVAL: '250ms' },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.child = child;
    this.log = join(dir, `worker-${child.pid ?? 0}.log`);
    appendFileSync(this.log, '');
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (data: Buffer) => appendFileSync(this.log, data));
    const kill = () => child.kill('SIGKILL');
    process.once('exit', kill);
    this.closed = once(child, 'close').finally(() => process.off('exit', kill));
    this.ready = new Promise((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        if (line.includes('"msg":"Worker ready"')) resolve();
      });
      this.closed.then(() => {
        const error = new Error(`The worker has stopped. Its log ends:\n${this.lastLines()}`);
        if (!this.killed) onDeath(error);
        reject(error);
      }, reject);
    });
    // It is started early and awaited late, and may end in between.
    this.ready.catch(() => undefined);
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  async kill(): Promise<void> {
    this.killed = true;
    this.child.kill('SIGKILL');
    await this.closed;
  }

  private lastLines(): string {
    return readFileSync(this.log, 'utf8').trimEnd().split('\n').slice(-8).join('\n');
  }
}
