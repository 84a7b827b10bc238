import { deregisterTargets, findTargets } from '../../activities/balancers/deregister';
import { findClosed } from '../../activities/coordinator/requests';
import { isolateNode } from '../../activities/retirement/cordon';
import { drainNode } from '../../activities/retirement/drain';
import type { Task } from '../../activities/runtime/task';
import { sleep, unlessAborted, untilNextTick } from '../../activities/runtime/time';
import type { Node } from '../../model/clients/kubernetes';
import { DEFAULT_DRAIN } from '../../model/cycle/request';
import { retirementMarkOf } from '../../model/retirement/marks';
import { latestStartOf } from '../../model/retirement/orders';
import { retirementId } from '../../model/runtime/ids';
import { reasonOf } from '../../model/runtime/text';
import type { ServiceContext } from '../service';
import { intakeCounts } from './counts';
import { callTemporal, TemporalUnreachable } from './temporal-calls';

/**
 * Drains the nodes that AWS is about to take while Temporal is away, with the code of a retirement's activities. It
 * leaves the retirement's own mark. A retirement that starts or goes on changes that mark's epoch, which stops this drain.
 */
export class DrainsWithoutTemporal {
  /** By instance: the deadline of the drain that is under way or done. */
  private readonly drains = new Map<string, { deadline: number; stop: AbortController }>();
  private readonly watched = new Set<string>();

  constructor(private readonly context: ServiceContext) {}

  /** Returns at once. Call it after each failure to reach Temporal: a drain that fails is begun again only so. */
  startIfDue(instanceId: string, deadline: number): void {
    const { log, stop } = this.context;
    const earlier = this.drains.get(instanceId);
    if (Date.now() >= deadline || (earlier && earlier.deadline <= deadline)) return;
    earlier?.stop.abort();
    const drain = { deadline, stop: new AbortController() };
    this.drains.set(instanceId, drain);
    const signal = AbortSignal.any([stop, drain.stop.signal]);
    const expiry = setTimeout(() => drain.stop.abort(), deadline - Date.now()).unref();

    void this.drain(instanceId, deadline, signal)
      .then((isDone) => (isDone ? sleep(deadline - Date.now(), signal) : undefined))
      .catch((error: unknown) => {
        if (!signal.aborted)
          log.error({ instance: instanceId, error: reasonOf(error) }, 'The drain failed; trying again');
      })
      .finally(() => {
        clearTimeout(expiry);
        drain.stop.abort();
        if (this.drains.get(instanceId) === drain) this.drains.delete(instanceId);
      });
  }

  /** For a notice that Temporal has taken, and whose message is deleted: Temporal may yet go away before the drain ends. */
  async watch(instanceId: string, deadline: number): Promise<void> {
    const { clients, stop } = this.context;
    const { cluster, settleMs } = clients.settings;
    if (this.watched.has(instanceId)) return;
    this.watched.add(instanceId);
    for (let isOver = false; !isOver && Date.now() < deadline && !stop.aborted;) {
      try {
        await sleep(settleMs, stop);
        const ids = [retirementId(cluster, instanceId)];
        isOver = (await callTemporal(this.context, (temporal) => findClosed({ temporal }, ids))).length > 0;
      } catch (error) {
        if (error instanceof TemporalUnreachable) this.startIfDue(instanceId, deadline);
      }
    }
    this.watched.delete(instanceId);
  }

  /** False if it is to be tried again: the deadline is still far, or the mark has changed. */
  private async drain(instanceId: string, deadline: number, signal: AbortSignal): Promise<boolean> {
    const { cluster, settings } = this.context.clients;
    const node = await unlessAborted(cluster.nodeOf({ instanceId }), signal);
    const pods = node ? (await unlessAborted(cluster.pods.view(), signal)).at(node.name) : [];
    const longestGraceMs = Math.max(0, ...pods.map(({ graceMs }) => graceMs));
    if (!node || Date.now() < latestStartOf({ deadline }, longestGraceMs)) return false;

    const log = this.context.log.child({ node: node.name, instance: instanceId });
    log.error('Temporal is away: this worker drains a node whose deadline cannot wait');
    const task = this.taskFor(instanceId, signal, (waitingFor) => log.debug({ waitingFor }, 'The drain waits'));
    const job = { instanceId, nodeName: node.name, epoch: epochFor(node), policy: DEFAULT_DRAIN };
    const leaveBalancers = settings.deregister !== 'off';
    const { tolerant, instanceGone } = await isolateNode(task, {
      ...{ ...job, leaveBalancers },
      ...{ deferToNode: false, awaitRegistration: false },
    });
    if (instanceGone) return true;

    // The places are recorded on the Node, for the retirement to register them again if the instance stays after all.
    const leaving = async () =>
      deregisterTargets(task, instanceId, await findTargets(task, instanceId, Date.now()), true);
    const left = (leaveBalancers ? leaving() : Promise.resolve()).catch((error: unknown) => {
      if (!signal.aborted) log.error({ error: reasonOf(error) }, 'The node could not leave its load balancers');
    });
    const deleteBy = settings.deleteBeforeDeadline ? deadline : undefined;
    const { outcome } = await drainNode(task, { ...job, tolerant, deleteBy, deadline }, true);
    log.info({ outcome }, 'A drain without Temporal has ended');
    if (outcome === 'superseded') return false;
    intakeCounts.drainsWithoutTemporal += 1;
    await left;
    return true;
  }

  private taskFor(instanceId: string, signal: AbortSignal, report: (waitingFor: string[]) => void): Task {
    const { clients, temporal } = this.context;
    return {
      ...clients,
      signal,
      temporal,
      attempt: 1,
      scheduledAt: Date.now(),
      workflowId: retirementId(clients.settings.cluster, instanceId),
      report: ({ waitingFor }) => report(waitingFor),
      nextPoll: () => sleep(untilNextTick(clients.settings.pollIntervalMs), signal),
      keepActive: () => Promise.resolve(),
      keepActiveFrom: () => undefined,
      ifStillWanted: (write) => write(),
    };
  }
}

/** An epoch that is there is kept, so that workers, and an activity that is still running, do not stop each other. */
const epochFor = (node: Node) => retirementMarkOf(node.annotations)?.epoch ?? 'intake';
