import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export const CLI = join(__dirname, '..', '..', 'dist', 'cli', 'main.js');

/** The sandbox does in milliseconds what AWS does in minutes, so the waits are cut to match. */
const QUICK = {
  NODEROLL_POLL_INTERVAL: '200ms',
  NODEROLL_SETTLE: '1200ms',
  NODEROLL_AWS_RATE: '200',
  NODEROLL_LIVENESS_INTERVAL: '3s',
};

let serial = 0;

/**
 * Starts a real worker process, whose Kubernetes and AWS calls can be told from others' by its name.
 * It has the rights of `identity`, a service account's token and an IAM policy, or else an administrator's.
 */
export function spawnWorker(sandbox, env = {}, args = [], identity = undefined) {
  const name = `worker-${++serial}`;
  if (identity) sandbox.aws.policy(name, identity.policy);
  const child = spawn(process.execPath, [CLI, 'worker', ...args], {
    env: {
      PATH: process.env.PATH,
      ...sandbox.env,
      ...QUICK,
      KUBECONFIG: sandbox.proxy.kubeconfig(name, identity?.token),
      AWS_ACCESS_KEY_ID: name,
      ...env,
    },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const lines = [];
  const exited = once(child, 'exit');
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      lines.push(line);
      if (process.env.WORKER_LOG) appendFileSync(process.env.WORKER_LOG, `${name} ${line}\n`);
    });
  }
  const logged = (text) => lines.some((line) => line.includes(text));
  return {
    name,
    lines,
    logged,
    async ready() {
      await sandbox.until(`${name} is ready`, () => logged('Worker ready') || child.exitCode !== null);
      if (child.exitCode !== null) throw new Error(`${name} exited:\n${lines.join('\n')}`);
    },
    signal: (signal) => child.kill(signal),
    async kill(signal = 'SIGKILL') {
      child.kill(signal);
      return (await exited)[0];
    },
  };
}
