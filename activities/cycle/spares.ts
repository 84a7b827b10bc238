import type { Member } from '../../model/clients/aws';
import { NOT_JOINED, type Spare } from '../../model/cycle/ledger';
import { whyNotReady } from '../../model/cycle/readiness';
import type { HealthCheck } from '../../model/cycle/request';
import { awaiting } from '../../model/status/progress';
import { addressed } from '../retirement/checks';
import type { Task } from '../runtime/task';

/** What the old nodes showed, and a replacement may therefore show too. */
interface Expected {
  lastingTaints: string[];
  failingDaemonSets?: string[];
}

/** Says what each new instance lacks to count as a replacement. It reads the informers whenever it is asked. */
export class SpareAssessor {
  private readonly probes = new Map<string, Pick<Spare, 'checksPassed' | 'failingCheck' | 'waitingFor'>>();
  private readonly checksPassed: Map<string, number>;

  constructor(
    private readonly task: Task,
    private readonly healthChecks: HealthCheck[],
    known: Spare[],
  ) {
    this.checksPassed = new Map(known.map(({ instanceId, checksPassed }) => [instanceId, checksPassed]));
  }

  /** A health check that failed is not called again until this is. */
  forgetProbes(): void {
    this.probes.clear();
  }

  async assess(
    { instanceId, zone, state }: Member,
    { lastingTaints, failingDaemonSets = [] }: Expected,
    stale: string[],
  ): Promise<Spare> {
    const { cluster } = this.task;
    const [nodes, pods, daemonSets] = await Promise.all([
      cluster.nodes.view(),
      cluster.pods.view(),
      cluster.daemonSets.view(),
    ]);
    const [node] = nodes.at(instanceId);
    const spare = { instanceId, zone, nodeName: node?.name, checksPassed: this.checksPassed.get(instanceId) ?? 0 };
    if (stale.includes(instanceId)) return { ...spare, ...awaiting({ kind: 'stale-replacement' }) };
    if (!node) return { ...spare, waitingFor: NOT_JOINED };
    const waitingFor =
      whyNotReady(
        node,
        pods.at(node.name),
        daemonSets.all().filter(({ uid }) => !failingDaemonSets.includes(uid)),
        lastingTaints,
      ) ?? (state === 'InService' ? undefined : `it is ${state} in its group`);
    if (waitingFor) return { ...spare, waitingFor };

    const probed = this.probes.get(instanceId) ?? (await this.probe(addressed(node), spare.checksPassed));
    this.probes.set(instanceId, probed);
    this.checksPassed.set(instanceId, probed.checksPassed);
    return { ...spare, ...probed };
  }

  private async probe(node: { name: string; address: string }, from: number) {
    const { healthChecks } = this;
    for (const [at, check] of [...healthChecks.entries()].slice(from)) {
      const result = await this.task.checker.probe(check, node, this.task.signal);
      if (!result.passed) return { checksPassed: at, failingCheck: at, waitingFor: `health check: ${result.reason}` };
    }
    return { checksPassed: healthChecks.length };
  }
}
