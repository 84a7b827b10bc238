import { joinRetirement } from '../../activities/coordinator/requests';
import { Recheck } from '../../activities/clients/kubernetes/cluster';
import { claimCordon } from '../../activities/intake/maintenance';
import { mayTouch } from '../../activities/retirement/instance';
import { sleep } from '../../activities/runtime/time';
import type { Node } from '../../model/clients/kubernetes';
import { SECOND } from '../../model/runtime/duration';
import { retirementId, taskQueueOf } from '../../model/runtime/ids';
import { type Policy, replacementId, respondTo, relevanceOf, warn } from '../../model/intake/interruptions';
import { isolated, retirementMarkOf } from '../../model/retirement/marks';
import { type InterruptionNotice, isStopping } from '../../model/intake/notices';
import type { Config } from '../config';
import type { ServiceContext } from '../service';
import type { DrainsWithoutTemporal } from './drains-without-temporal';
import { callTemporal } from './temporal-calls';
import { awaitEndOf } from './maintenance';
import type { NoticeOutcome } from './outcome';
import type { Scope } from './scope';

export function policiesOf(config: Config): Record<InterruptionNotice['kind'], Policy> {
  const { onSpot: spot, onStateChange, onMaintenance: maintenance, onRebalance: rebalance } = config;
  return { spot, 'state-change': onStateChange, maintenance, rebalance };
}

/** Throws if it is to be tried again. */
export async function takeInterruption(
  context: ServiceContext,
  scope: Scope,
  drains: DrainsWithoutTemporal,
  notice: InterruptionNotice,
): Promise<NoticeOutcome> {
  const { config, clients } = context;
  const { settings } = clients;
  const { instanceId } = notice;
  const policy = policiesOf(config)[notice.kind];
  if (policy === 'ignore') return { is: 'ignored', why: 'its policy is ignore' };
  const node = (await scope.nodeOf(instanceId)) ?? (await awaitRegistration(context, scope, notice));
  if (!node || !(await mayTouch(clients, instanceId, node))) {
    return { is: 'rejected', why: 'the instance is not a Node that this worker manages' };
  }
  if (await isLate(context, notice)) return { is: 'ignored', why: 'EC2 shows that it is out of date' };

  const group = (await clients.fleet.member(instanceId))?.group;
  const instance = { instanceId, nodeName: node.name, group };
  const inGroup = group !== undefined;
  const groupRebalances =
    notice.kind === 'rebalance' && inGroup ? await rebalancingOf(context, scope, group) : undefined;
  const response = respondTo(notice, {
    policy,
    now: Date.now(),
    leadMs: config.replaceLeadMs,
    inGroup,
    groupRebalances,
  });
  if (response.do === 'nothing') return { is: 'ignored', why: 'its group replaces it, and its hook will drain it' };
  const deadline = response.cause.goal === 'leave' ? response.cause.deadline : undefined;
  try {
    const workflow = await callTemporal(context, async (temporal) => {
      if (notice.event) await awaitEndOf(temporal, settings.cluster, instance, notice.event);
      if (notice.event && response.do === 'join') await claimCordon({ temporal, settings }, instanceId, node);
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
    if (notice.kind === 'spot' && deadline !== undefined) void drains.watch(instanceId, deadline);
    return { is: 'accepted', workflow };
  } catch (error) {
    if (deadline !== undefined) drains.startIfDue(instanceId, deadline);
    else if (notice.kind === 'spot') await cordon(context, node, instanceId);
    throw error;
  }
}

/** An instance can be warned while it boots. Were its notice dropped, it would join, get pods, and go down with them. */
async function awaitRegistration({ clients, stop }: ServiceContext, scope: Scope, notice: InterruptionNotice) {
  const { instanceId } = notice;
  if (notice.kind === 'state-change') return undefined;
  const machine = await clients.fleet.machine(instanceId);
  if (machine && isStopping(machine.state)) return undefined;
  // EC2's answer may lack an instance that is very new.
  const limit = (machine?.launchedAt ?? notice.at) + clients.settings.registrationWaitMs;
  return clients.cluster.until(stop, async () => {
    const node = await scope.nodeOf(instanceId);
    return node || Date.now() >= limit ? node : new Recheck([instanceId], limit);
  });
}

async function rebalancingOf({ clients }: ServiceContext, scope: Scope, group: string) {
  if (!(await clients.fleet.findOutline(group))?.rebalancesCapacity) return undefined;
  const hooks = await scope.readHooks(group);
  return hooks.some((hook) => hook.transition === 'terminate' && scope.isOurHook(hook)) ? 'hooked' : 'unhooked';
}

async function isLate({ clients, stop }: ServiceContext, notice: InterruptionNotice): Promise<boolean> {
  const { settleMs, pollIntervalMs } = clients.settings;
  for (;;) {
    const standing = relevanceOf(notice, await clients.fleet.machine(notice.instanceId), { now: Date.now(), settleMs });
    if (standing !== 'too-early') return standing === 'late';
    await sleep(pollIntervalMs, stop);
  }
}

/** It leaves the retirement's own mark, so that the retirement takes the cordon over when Temporal is back. */
async function cordon({ clients, log }: ServiceContext, node: Node, instanceId: string) {
  if (retirementMarkOf(node.annotations)) return;
  const by = { workflow: retirementId(clients.settings.cluster, instanceId), epoch: 'intake', leaveBalancers: false };
  const edit = (current: Node) => (retirementMarkOf(current.annotations) ? undefined : isolated(current, by));
  await clients.cluster.editNode(node, edit, AbortSignal.timeout(10 * SECOND));
  log.error(
    { node: node.name, instance: instanceId },
    'Temporal is away: this worker cordons a node with a spot notice',
  );
}
