import { join } from 'node:path';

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
export function spawnWorker(sandbox, env = {}, args = [], identity = undefined, cli = CLI) {
  const name = `worker-${++serial}`;
  if (identity) sandbox.aws.policy(name, identity.policy);
  const worker = sandbox.run([cli, 'worker', ...args], {
    ...QUICK,
    KUBECONFIG: sandbox.proxy.kubeconfig(name, identity?.token),
    AWS_ACCESS_KEY_ID: name,
    ...env,
  });
  return Object.assign(worker, { name, ready: () => worker.untilLogged('Worker ready') });
}
