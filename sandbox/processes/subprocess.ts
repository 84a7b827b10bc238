import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { until } from '../until';
import type { Supervisor } from './supervisor';

/** A program that somebody runs against the sandbox, such as a worker. It does not outlive the sandbox. */
export class Subprocess {
  readonly pid: number;
  /** What it has printed. `process-PID.log` among the sandbox's logs has it too, as has the file that `WORKER_LOG` names. */
  readonly lines: string[] = [];
  /** Resolves with its exit code. */
  readonly exited: Promise<number | null>;
  private readonly child;

  constructor(supervisor: Supervisor, program: string, args: string[], env: NodeJS.ProcessEnv) {
    if (supervisor.closed) throw new Error('Cannot run anything: the sandbox has stopped');
    this.child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    this.pid = this.child.pid ?? 0;
    this.exited = once(this.child, 'close').then(() => this.child.exitCode);
    supervisor.adopt(this.child, this.exited);
    for (const input of [this.child.stdout, this.child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        this.lines.push(line);
        appendFileSync(join(supervisor.logDir, `process-${this.pid}.log`), `${line}\n`);
        if (process.env.WORKER_LOG) appendFileSync(process.env.WORKER_LOG, `${this.pid} ${line}\n`);
      });
    }
  }

  get isAlive(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  logged(text: string): boolean {
    return this.lines.some((line) => line.includes(text));
  }

  /** Throws if it ends first. */
  async untilLogged(text: string): Promise<void> {
    await until(`process ${this.pid} says "${text}"`, () => this.logged(text) || !this.isAlive, { timeoutMs: 120_000 });
    if (!this.logged(text)) throw await this.exitError();
  }

  /** Resolves once it has ended, with an error that quotes the end of its log. */
  async exitError(): Promise<Error> {
    await this.exited;
    const how = this.child.signalCode ?? `code ${this.child.exitCode ?? 0}`;
    return new Error(`Process ${this.pid} has ended with ${how}. Its log ends:\n${this.lines.slice(-8).join('\n')}`);
  }

  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.signal(signal);
    return this.exited;
  }
}
