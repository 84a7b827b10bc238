import { findClosed, joinRetirement } from '../../activities/coordinator/requests';
import { sleep } from '../../activities/runtime/time';
import type { HookAction } from '../../model/retirement/causes';
import {
  type Hook,
  hookDeadline,
  type Launch,
  launchId,
  launchIdPrefix,
  REPLACING_ROOT_VOLUME,
} from '../../model/intake/hooks';
import { retirementId, taskQueueOf } from '../../model/runtime/ids';
import type { HookNotice } from '../../model/intake/notices';
import type { ServiceContext } from '../service';
import { intakeCounts } from './counts';
import type { DrainsWithoutTemporal } from './drains-without-temporal';
import { callTemporal, TemporalUnreachable } from './temporal-calls';
import type { NoticeOutcome } from './outcome';
import type { HookHeartbeater, HeldAction } from './hook-heartbeater';
import type { Scope, Waiting } from './scope';

type Details = Pick<HookNotice, 'at' | 'toWarmPool' | 'replacesRootVolume'>;

/** Gets waiting hooks to their workflows, whether a notice told of them or the sweep found them. */
export class HookIntake {
  constructor(
    private readonly context: ServiceContext,
    private readonly scope: Scope,
    private readonly heartbeater: HookHeartbeater,
    private readonly drains: DrainsWithoutTemporal,
  ) {}

  /** Throws if it is to be tried again. Each try begins with a heartbeat, so an action that ended meanwhile is dropped. */
  async take(notice: HookNotice): Promise<NoticeOutcome> {
    const { action } = notice;
    const hook = await this.findHook(notice);
    if (hook && !this.scope.isOurHook(hook)) {
      return { is: 'rejected', why: 'the hook targets no queue of ours, and is not in --hook-names' };
    }
    const held = hook?.transition === notice.transition ? await this.claim(action, hook) : 'foreign';
    if (held === 'over') return { is: 'ignored', why: 'the action is over' };
    if (held === 'foreign' || !hook) return this.rejectForeign(action);
    held.firedAt = notice.at;
    return { is: 'accepted', workflow: await this.handOver(held, hook, notice) };
  }

  /** Tells a workflow of the action once. After that it only checks, now and then, that one is still running. */
  async adopt({ hook, member: { instanceId, state } }: Waiting): Promise<void> {
    const action = { group: hook.group, name: hook.name, instanceId };
    const known = this.heartbeater.find(action);
    if (known && (known.handovers > 0 || (await this.hasWorkflow(known, hook)))) return;
    const held = await this.claim(known?.action ?? action, hook);
    if (typeof held === 'string' || held.handovers > 0 || (await this.hasWorkflow(held, hook))) return;

    const details = {
      toWarmPool: state === 'Warmed:Pending:Wait',
      replacesRootVolume: state === REPLACING_ROOT_VOLUME,
    };
    const workflow = await this.handOver(held, hook, details);
    intakeCounts.adopted += 1;
    this.context.log.info({ instance: instanceId, hook: hook.name, workflow }, 'Adopted a waiting hook');
  }

  /** A read can lack a hook that was made a moment ago. One that takes longer to show is left to the sweep. */
  private async findHook({ action, at }: HookNotice): Promise<Hook | undefined> {
    const { settleMs, pollIntervalMs } = this.context.clients.settings;
    for (;;) {
      const hook = (await this.scope.readHooks(action.group)).find(({ name }) => name === action.name);
      if (hook || Date.now() >= at + 3 * settleMs) return hook;
      await sleep(pollIntervalMs, this.context.stop);
    }
  }

  private async claim(action: HookAction, hook: Hook): Promise<HeldAction | 'foreign' | 'over'> {
    const ownership = await this.scope.ownershipOf(action.instanceId, action.group);
    // A Node that has been deleted meanwhile does not make its instance foreign.
    if (ownership === 'foreign' && this.heartbeater.find(action)?.workflowSeenAt === undefined) {
      this.heartbeater.forget(this.heartbeater.find(action));
      return 'foreign';
    }
    const held = await this.heartbeater.hold(action, hook);
    if (held && ownership === 'unknown') {
      throw new Error(`The cluster cannot say whether ${action.instanceId} is its Node; the hook is kept alive`);
    }
    return held ?? 'over';
  }

  /** A queue may be shared, so another cluster's notice stays on it for as long as its instance waits. */
  private async rejectForeign({ instanceId }: HookAction): Promise<NoticeOutcome> {
    const waits = (await this.context.clients.fleet.member(instanceId))?.state.endsWith(':Wait');
    return { is: waits ? 'left' : 'rejected', why: 'the instance is not in a group that this worker manages' };
  }

  private async handOver(held: HeldAction, hook: Hook, details: Omit<Details, 'at'>): Promise<string> {
    held.handovers += 1;
    try {
      const known = { ...details, at: await this.firedAt(held) };
      const workflow = await (hook.transition === 'launch'
        ? this.startLaunch(held.action, hook, known)
        : this.joinRetirement(held.action, hook, known));
      held.workflowSeenAt = Date.now();
      return workflow;
    } catch (error) {
      return await this.drainIfTemporalIsAway(error, held, hook);
    } finally {
      held.handovers -= 1;
    }
  }

  private async joinRetirement(action: HookAction, hook: Hook, details: Details): Promise<string> {
    const { at, replacesRootVolume = false } = details;
    const { instanceId, group, name } = action;
    // Without a name, the retirement looks for the Node itself, and waits for one that may yet register.
    const node = await this.scope.nodeOf(instanceId).catch(() => undefined);
    const deadline = this.deadlineOf(hook, at);
    // If the replacement fails, the same hook fires again to terminate the instance, and that is another cause.
    const id = replacesRootVolume ? `hook/${name}/root-volume` : `hook/${name}`;
    const toWarmPool = details.toWarmPool || replacesRootVolume;
    const cause = { kind: 'hook', id, hook: action, firedAt: at, deadline, toWarmPool } as const;
    const { settings } = this.context.clients;
    return callTemporal(this.context, (temporal) =>
      joinRetirement({ temporal, settings }, { instanceId, group, nodeName: node?.name }, cause),
    );
  }

  private async startLaunch(action: HookAction, hook: Hook, { at, toWarmPool }: Details): Promise<string> {
    const { cluster, launchTimeoutMs, launchChecks: checks } = this.context.config;
    const deadline = hookDeadline(hook, { firedAt: at, allowedMs: launchTimeoutMs, now: Date.now() });
    const launch: Launch = { action, toWarmPool, deadline, expiresAt: at + hook.globalMs, checks };
    const { workflowId } = await callTemporal(this.context, ({ workflow }) =>
      workflow.start('admitNode', {
        workflowId: launchId(cluster, action),
        workflowIdConflictPolicy: 'USE_EXISTING',
        taskQueue: taskQueueOf(cluster),
        args: [launch],
        staticSummary: `Hold ${action.instanceId} until its node is Ready`,
      }),
    );
    return workflowId;
  }

  private async hasWorkflow(held: HeldAction, hook: Hook): Promise<boolean> {
    const { transition } = hook;
    const { cluster, livenessIntervalMs } = this.context.clients.settings;
    const { action, workflowSeenAt } = held;
    if (workflowSeenAt !== undefined && Date.now() < workflowSeenAt + livenessIntervalMs) return true;
    // A retirement may be running for another cause, and know nothing of the hook.
    if (workflowSeenAt === undefined && transition === 'terminate') return false;
    const served = await callTemporal(this.context, async (temporal) => {
      if (transition === 'terminate')
        return (await findClosed({ temporal }, [retirementId(cluster, action.instanceId)])).length === 0;
      // The token in its id may be known to another worker alone.
      const query = `WorkflowId STARTS_WITH '${launchIdPrefix(cluster, action)}' AND ExecutionStatus = 'Running'`;
      return (await temporal.workflow.count(query)).count > 0;
    }).catch((error: unknown) => this.drainIfTemporalIsAway(error, held, hook));
    if (served) held.workflowSeenAt = Date.now();
    return served;
  }

  /** Throws `error` in any case. */
  private async drainIfTemporalIsAway(error: unknown, held: HeldAction, hook: Hook): Promise<never> {
    if (error instanceof TemporalUnreachable && hook.transition === 'terminate') {
      this.drains.startIfDue(held.action.instanceId, this.deadlineOf(hook, await this.firedAt(held)));
    }
    throw error;
  }

  private deadlineOf(hook: Hook, firedAt: number): number {
    return hookDeadline(hook, { firedAt, allowedMs: this.context.config.maxTimeToProcessMs, now: Date.now() });
  }

  /** With no notice, the scaling activity tells. It began a little before the hook, which errs on the safe side. */
  private async firedAt(held: HeldAction): Promise<number> {
    if (held.firedAt !== undefined) return held.firedAt;
    const { group, instanceId } = held.action;
    const activities = await this.context.clients.fleet.activities(group).catch(() => []);
    return (held.firedAt ??=
      activities.find(({ description }) => description.includes(instanceId))?.startedAt ?? Date.now());
  }
}
