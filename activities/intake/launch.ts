import { isLeaving } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import type { Launch } from '../../model/intake/hooks';
import { waiting } from '../../model/status/progress';
import { Recheck } from '../clients/kubernetes/cluster';
import { addressed } from '../retirement/checks';
import type { Task } from '../runtime/task';
import { untilNextTick } from '../runtime/time';

export type LaunchOutcome = { is: 'ready' } | { is: 'gone' } | { is: 'late'; why: string };

/** Waits for a new instance's Node to be Ready and to pass its checks. It is late only after a look that says so. */
export function awaitLaunch(task: Task, { action, deadline, checks }: Launch): Promise<LaunchOutcome> {
  const { cluster, fleet, settings } = task;
  const { instanceId } = action;
  return cluster.until<LaunchOutcome>(task.signal, async () => {
    const overdue = Date.now() >= deadline;
    const node = overdue ? await cluster.nodeOf({ instanceId }) : (await cluster.nodes.view()).at(instanceId)[0];
    const why = await whyNotServing(task, node, checks);
    if (why === undefined) return { is: 'ready' };
    if (overdue) return { is: 'late', why };

    const member = await fleet.member(instanceId);
    const settled = Date.now() > task.scheduledAt + settings.settleMs;
    if (settled && (!member || isLeaving(member))) return { is: 'gone' };
    task.report(waiting({ kind: 'node-starting', problem: why }));
    return new Recheck([instanceId], Math.min(deadline, Date.now() + untilNextTick(settings.pollIntervalMs)));
  });
}

async function whyNotServing(task: Task, node: Node | undefined, checks: string[]): Promise<string | undefined> {
  if (!node) return 'it has not registered as a Node';
  if (!node.ready) return 'its Node is not Ready';
  for (const endpoint of checks) {
    const check = { endpoint, waitPeriodMs: 0, validStatusCodes: [200], tls: {} };
    const result = await task.checker.probe(check, addressed(node), task.signal);
    if (!result.passed) return `check: ${result.reason}`;
  }
  return undefined;
}
