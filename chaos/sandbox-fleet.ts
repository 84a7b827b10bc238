import { join } from 'node:path';
import { Noderoll } from '../client';
import { type Sandbox, type SandboxOptions, startSandbox, type Subprocess, until } from '../sandbox';
import { LONG_WAIT, SETTINGS } from './test-group';

const MAIN = join(__dirname, '..', 'cli', 'main.js');
/** So that a rollout continues as new several times. */
const HISTORY_LIMIT = '300';

export interface Member {
  name: string;
  sandbox: Sandbox;
  worker?: Subprocess;
}

/** Several sandboxes with a worker each, on the Temporal of the first. */
export class SandboxFleet {
  private constructor(
    readonly members: Member[],
    readonly noderoll: Noderoll,
    readonly temporal: Sandbox['temporal'],
  ) {}

  static async with<T>(names: string[], aws: SandboxOptions['aws'], work: (fleet: SandboxFleet) => Promise<T>) {
    const members: Member[] = [];
    let noderoll: Noderoll | undefined;
    try {
      let temporal: Sandbox['temporal'] | undefined;
      for (const name of names) {
        const place = { clusterName: name, temporalAddress: temporal?.address };
        const sandbox = await startSandbox({ ...place, aws, scenario: { groups: [] }, ui: false });
        temporal ??= sandbox.temporal;
        members.push({ name, sandbox });
      }
      if (!temporal) throw new Error('A fleet needs a cluster');
      await Promise.all(members.map(startWorker));
      noderoll = await Noderoll.connect({ address: temporal.address, env: {}, timeoutMs: 10_000 });
      return await work(new SandboxFleet(members, noderoll, temporal));
    } finally {
      await noderoll?.close();
      for (const { worker, sandbox } of members.toReversed()) {
        await worker?.kill();
        await sandbox.stop();
      }
    }
  }

  /** Kills these, and starts them again once `during` has ended. */
  async without({ workers = [], temporal }: { workers?: Member[]; temporal?: boolean }, during: () => Promise<void>) {
    await Promise.all([temporal && this.temporal.stop(), ...workers.map(async ({ worker }) => worker?.kill())]);
    await during();
    await this.temporal.start();
    await Promise.all(workers.map(startWorker));
    await until('the client has Temporal again', () => this.noderoll.clusters.names(), LONG_WAIT);
  }
}

async function startWorker(member: Member): Promise<void> {
  member.worker = member.sandbox.run([MAIN, 'worker'], { ...SETTINGS, NODEROLL_HISTORY_LIMIT: HISTORY_LIMIT });
  await member.worker.untilLogged('Worker ready');
}
