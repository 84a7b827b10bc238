import { joinRetirement } from '../../activities/coordination';
import { mayTouch } from '../../activities/instance';
import { sleep } from '../../activities/time';
import type { Node } from '../../model/cluster';
import { SECOND } from '../../model/duration';
import { retirementId, taskQueueOf } from '../../model/ids';
import { type Policy, replacementId, respondTo, standingOf, warn } from '../../model/interruptions';
import { isolated, retirementMarkOf } from '../../model/marks';
import type { InterruptionNotice } from '../../model/notices';
import type { Config } from '../config';
import type { ServiceContext } from '../service';
import { askTemporal, type Verdict } from './handover';
import type { Scope } from './scope';

export function policiesOf(config: Config): Record<InterruptionNotice['kind'], Policy> {
  const { onSpot: spot, onStateChange, onMaintenance: maintenance, onRebalance: rebalance } = config;
  return { spot, 'state-change': onStateChange, maintenance, rebalance };
}

/** Throws if it is to be tried again. */
export async function takeInterruption(
  context: ServiceContext,
  scope: Scope,
  notice: InterruptionNotice,
): Promise<Verdict> {
  const { config, world } = context;
  const { settings } = world;
  const { instanceId } = notice;
  const policy = policiesOf(config)[notice.kind];
  if (policy === 'ignore') return { is: 'ignored', why: 'its policy is ignore' };
  const node = await scope.nodeOf(instanceId);
  if (!node || !(await mayTouch(world, instanceId, node))) {
    return { is: 'rejected', why: 'the instance is not a Node that this worker manages' };
  }
  if (await isLate(context, notice)) return { is: 'ignored', why: 'EC2 shows that it is out of date' };

  const group = (await world.fleet.member(instanceId))?.group;
  const instance = { instanceId, nodeName: node.name, group };
  const inGroup = group !== undefined;
  const response = respondTo(notice, { policy, now: Date.now(), leadMs: config.replaceLeadMs, inGroup });
  try {
    const workflow = await askTemporal(context, async (temporal) => {
      if (response.do === 'join') return joinRetirement({ temporal, settings }, instance, response.cause);
      const fallback = { cause: response.cause, drainAt: response.drainAt };
      const { workflowId } = await temporal.workflow.signalWithStart('replaceNode', {
        workflowId: replacementId(settings.cluster, instanceId),
        taskQueue: taskQueueOf(settings.cluster),
        args: [instance, fallback],
        staticSummary: `Replace ${instanceId}, or drain it when its event is near`,
        signal: warn,
        signalArgs: [fallback],
      });
      return workflowId;
    });
    return { is: 'accepted', workflow };
  } catch (error) {
    if (notice.kind === 'spot') await cordon(context, node, instanceId, response.cause.goal === 'leave');
    throw error;
  }
}

async function isLate({ world, stop }: ServiceContext, notice: InterruptionNotice): Promise<boolean> {
  const { settleMs, pollIntervalMs } = world.settings;
  for (;;) {
    const standing = standingOf(notice, await world.fleet.machine(notice.instanceId), { now: Date.now(), settleMs });
    if (standing !== 'too-early') return standing === 'late';
    await sleep(pollIntervalMs, stop);
  }
}

/** It leaves the retirement's own mark, so that the retirement takes the cordon over when Temporal is back. */
async function cordon({ world, log }: ServiceContext, node: Node, instanceId: string, leaving: boolean) {
  if (retirementMarkOf(node.annotations)) return;
  const { cluster, deregister } = world.settings;
  const leaveBalancers = leaving && deregister !== 'off';
  const by = { workflow: retirementId(cluster, instanceId), epoch: 'intake', leaveBalancers };
  const edit = (current: Node) => (retirementMarkOf(current.annotations) ? undefined : isolated(current, by));
  await world.cluster.editNode(node, edit, AbortSignal.timeout(10 * SECOND));
  log.error(
    { node: node.name, instance: instanceId },
    'Temporal is away: a node with a spot notice is cordoned, and cannot be drained until it is back',
  );
}
