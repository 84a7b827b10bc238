import { findClosed, joinRetirement } from '../../activities/coordination';
import type { HookAction } from '../../model/causes';
import { type Hook, hookDeadline, type Launch, launchId, launchIdPrefix } from '../../model/hooks';
import { retirementId, taskQueueOf } from '../../model/ids';
import type { HookNotice } from '../../model/notices';
import type { ServiceContext } from '../service';
import { intakeCounts } from './counts';
import { askTemporal, type Verdict } from './handover';
import type { Keeper, Kept } from './keeper';
import type { Scope, Waiting } from './scope';

type Details = Pick<HookNotice, 'at' | 'toWarmPool'>;

/** Gets waiting hooks to their workflows, whether a notice told of them or the sweep found them. */
export class HookIntake {
  constructor(
    private readonly context: ServiceContext,
    private readonly scope: Scope,
    private readonly keeper: Keeper,
  ) {}

  /** Throws if it is to be tried again. Each try begins with a heartbeat, so an action that ended meanwhile is dropped. */
  async take(notice: HookNotice): Promise<Verdict> {
    const { action } = notice;
    const hook = (await this.scope.readHooks(action.group)).find(({ name }) => name === action.name);
    if (hook && !this.scope.isOurHook(hook)) {
      return { is: 'rejected', why: 'the hook targets no queue of ours, and is not in --hook-names' };
    }
    const kept = hook?.transition === notice.transition ? await this.claim(action, hook) : 'foreign';
    if (kept === 'over') return { is: 'ignored', why: 'the action is over' };
    if (kept === 'foreign' || !hook) return this.disown(action);
    return { is: 'accepted', workflow: await this.handOver(kept, hook, () => Promise.resolve(notice)) };
  }

  /** Tells a workflow of the action once. After that it only checks, now and then, that one is still running. */
  async adopt({ hook, member: { instanceId, state } }: Waiting): Promise<void> {
    const action = { group: hook.group, name: hook.name, instanceId };
    const known = this.keeper.find(action);
    if (known && (known.handovers > 0 || (await this.isServed(known, hook)))) return;
    const kept = await this.claim(known?.action ?? action, hook);
    if (typeof kept === 'string' || kept.handovers > 0 || (await this.isServed(kept, hook))) return;

    const toWarmPool = state === 'Warmed:Pending:Wait';
    const workflow = await this.handOver(kept, hook, async () => ({ toWarmPool, at: await this.firedAt(action) }));
    intakeCounts.adopted += 1;
    this.context.log.info({ instance: instanceId, hook: hook.name, workflow }, 'Adopted a waiting hook');
  }

  private async claim(action: HookAction, hook: Hook): Promise<Kept | 'foreign' | 'over'> {
    const whose = await this.scope.whose(action.instanceId, action.group);
    // A Node that has been deleted meanwhile does not make its instance a stranger.
    if (whose === 'foreign' && this.keeper.find(action)?.servedAt === undefined) {
      this.keeper.forget(this.keeper.find(action));
      return 'foreign';
    }
    const kept = await this.keeper.keep(action, hook);
    if (kept && whose === 'unknown') {
      throw new Error(`The cluster cannot say whether ${action.instanceId} is its Node; the hook is kept alive`);
    }
    return kept ?? 'over';
  }

  /** A queue may be shared, so a stranger's notice stays on it for as long as its instance waits. */
  private async disown({ instanceId }: HookAction): Promise<Verdict> {
    const waits = (await this.context.world.fleet.member(instanceId))?.state.endsWith(':Wait');
    return { is: waits ? 'left' : 'rejected', why: 'the instance is not in a group that this worker manages' };
  }

  private async handOver(kept: Kept, hook: Hook, details: () => Promise<Details>): Promise<string> {
    kept.handovers += 1;
    try {
      const known = await details();
      const workflow = await (hook.transition === 'launch'
        ? this.startLaunch(kept.action, hook, known)
        : this.joinRetirement(kept.action, hook, known));
      kept.servedAt = Date.now();
      return workflow;
    } finally {
      kept.handovers -= 1;
    }
  }

  private async joinRetirement(action: HookAction, hook: Hook, { at, toWarmPool }: Details): Promise<string> {
    const { config, world } = this.context;
    const { instanceId, group, name } = action;
    // Without a name, the retirement looks for the Node itself, and waits for one that may yet register.
    const node = await this.scope.nodeOf(instanceId).catch(() => undefined);
    const deadline = hookDeadline(hook, { firedAt: at, allowedMs: config.maxTimeToProcessMs, now: Date.now() });
    const cause = { kind: 'hook', id: `hook/${name}`, hook: action, firedAt: at, deadline, toWarmPool } as const;
    return askTemporal(this.context, (temporal) =>
      joinRetirement({ temporal, settings: world.settings }, { instanceId, group, nodeName: node?.name }, cause),
    );
  }

  private async startLaunch(action: HookAction, hook: Hook, { at, toWarmPool }: Details): Promise<string> {
    const { cluster, launchTimeoutMs, launchChecks: checks } = this.context.config;
    const deadline = hookDeadline(hook, { firedAt: at, allowedMs: launchTimeoutMs, now: Date.now() });
    const launch: Launch = { action, toWarmPool, deadline, expiresAt: at + hook.globalMs, checks };
    const { workflowId } = await askTemporal(this.context, ({ workflow }) =>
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

  private async isServed(kept: Kept, { transition }: Hook): Promise<boolean> {
    const { cluster, livenessIntervalMs } = this.context.world.settings;
    const { action, servedAt } = kept;
    if (servedAt !== undefined && Date.now() < servedAt + livenessIntervalMs) return true;
    // A retirement may be running for another cause, and know nothing of the hook.
    if (servedAt === undefined && transition === 'terminate') return false;
    const served = await askTemporal(this.context, async (temporal) => {
      if (transition === 'terminate')
        return (await findClosed({ temporal }, [retirementId(cluster, action.instanceId)])).length === 0;
      // The token in its id may be known to another worker alone.
      const query = `WorkflowId STARTS_WITH '${launchIdPrefix(cluster, action)}' AND ExecutionStatus = 'Running'`;
      return (await temporal.workflow.count(query)).count > 0;
    });
    if (served) kept.servedAt = Date.now();
    return served;
  }

  /** With no notice, the scaling activity tells. It began a little before the hook, which errs on the safe side. */
  private async firedAt({ group, instanceId }: HookAction): Promise<number> {
    const activities = await this.context.world.fleet.activities(group).catch(() => []);
    return activities.find(({ description }) => description.includes(instanceId))?.startedAt ?? Date.now();
  }
}
