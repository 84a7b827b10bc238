import { setTimeout as sleep } from 'node:timers/promises';
import type { Bench } from '../bench/harness';
import type { Subprocess } from '../sandbox';
import type { AwsFaultKind } from '../sandbox/aws';
import { Random } from '../sandbox/random';

/** Past every heartbeat timeout, so that Temporal gives the frozen worker's activities to the other. */
const FREEZE_MS = 11_000;

type Outage = (bench: Bench, random: Random, workers: Subprocess[]) => Promise<unknown>;

const flaky = (kind: AwsFaultKind, match: RegExp): Outage =>
  async function ({ sandbox }, random) {
    const fault = sandbox.aws.faults.inject(kind, ({ action }) => match.test(action) && random.between(0, 2) === 0);
    await sleep(3000);
    fault.remove();
  };

const KINDS: Record<string, Outage> = {
  async 'a worker is killed'(bench, random, workers) {
    const at = random.between(0, 1);
    await workers[at]?.kill();
    workers[at] = await bench.startWorker();
  },
  async 'a worker freezes'(_, random, workers) {
    const worker = random.pick(workers);
    worker.signal('SIGSTOP');
    await sleep(FREEZE_MS);
    worker.signal('SIGCONT');
  },
  async 'Temporal restarts'({ sandbox, noderoll }, random) {
    await sandbox.temporal.stop();
    await sleep(random.between(0, 3000));
    await sandbox.temporal.start();
    // The checks that follow the last outage use this client, which refuses calls until its next attempt to connect.
    await sandbox.until('the client is connected again', () => noderoll.list(), { intervalMs: 200 });
  },
  async 'the API server is away'({ sandbox: { proxy } }, random) {
    const fault = proxy.faults.inject('unreachable', () => true);
    proxy.dropWatches();
    await sleep(random.between(1000, 4000));
    fault.remove();
  },
  async 'the API server restarts, and old watches expire'({ sandbox }) {
    await sandbox.apiServer.stop();
    await sandbox.apiServer.start();
  },
  async 'watches are dropped'({ sandbox }) {
    sandbox.proxy.dropWatches();
    await sleep(500);
  },
  'AWS throttles': flaky('throttle', /./),
  'AWS answers 5xx': flaky('server-error', /./),
  "AWS' replies are lost": flaky('lost-reply', /^(?!Describe|Receive)/),
  "AWS' reads are stale": flaky('stale-read', /^Describe/),
  async 'messages come again, in reverse'({ sandbox: { aws, env } }) {
    const seen = new Set<string>();
    for (let looks = 0; looks < 300; looks++) {
      for (const { body } of aws.messages(env.NODEROLL_QUEUE_URL)) seen.add(body);
      await sleep(10);
    }
    for (const MessageBody of [...seen].reverse())
      await aws.call('sqs', 'SendMessage', { QueueUrl: env.NODEROLL_QUEUE_URL, MessageBody });
  },
};

export const OUTAGE_KINDS = Object.keys(KINDS).length;

/** Causes one outage of the whole sandbox after another. No kind comes twice before each has come once. */
export async function causeOutages(
  bench: Bench,
  workers: Subprocess[],
  seed: number,
  count: number,
  log: (line: string) => void,
) {
  const random = new Random(seed, 'outages');
  const left: string[] = [];
  // Drawn beforehand: how many draws an outage takes depends on timing.
  const plan = Array.from({ length: count }, () => {
    if (left.length === 0) left.push(...Object.keys(KINDS));
    const [kind = ''] = left.splice(random.between(0, left.length - 1), 1);
    return { pause: random.between(300, 2500), kind };
  });
  for (const { pause, kind } of plan) {
    await sleep(pause);
    log(kind);
    await KINDS[kind]?.(bench, random, workers);
    await sleep(500);
    const dead = workers.find(({ isAlive }) => !isAlive);
    if (dead) throw await dead.exitError();
  }
}
