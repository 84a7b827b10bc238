import { heartbeatHook } from '../../activities/aws/hooks';
import { backoff, sleep, unlessAborted } from '../../activities/time';
import type { HookAction } from '../../model/causes';
import type { Hook } from '../../model/hooks';
import { reasonOf } from '../../model/text';
import type { ServiceContext } from '../service';
import { intakeCounts } from './counts';

/** A lifecycle action that this worker is keeping alive. */
export interface Kept {
  action: HookAction;
  /** When this worker last knew a workflow to have it. */
  servedAt?: number;
  /** How many hand-overs to Temporal are under way. */
  handovers: number;
}

const keyOf = ({ group, name, instanceId }: HookAction) => `${instanceId} ${name} ${group}`;

/**
 * Heartbeats waiting hooks until AWS says that they are over. It needs neither Temporal nor Kubernetes, and every
 * worker keeps every hook that it knows of, so none depends on another.
 */
export class Keeper {
  private readonly kept = new Map<string, Kept>();

  constructor(private readonly context: ServiceContext) {}

  find(action: HookAction): Kept | undefined {
    return this.kept.get(keyOf(action));
  }

  /** Sends a heartbeat now, and keeps the action alive from then on. `undefined` when the action is over. */
  async keep(action: HookAction, hook: Hook): Promise<Kept | undefined> {
    if (!(await this.beat(action))) return undefined;
    const known = this.find(action);
    // Another token is another action, on an instance that has been to the warm pool and back.
    if (known && (known.action.token ?? action.token) === (action.token ?? known.action.token)) {
      if (action.token !== undefined) known.action = action;
      return known;
    }
    const kept = { action, handovers: 0 };
    this.kept.set(keyOf(action), kept);
    intakeCounts.keptHooks = this.kept.size;
    void this.keepBeating(kept, hook.heartbeatMs / 3);
    return kept;
  }

  forget(kept: Kept | undefined): void {
    if (kept && this.find(kept.action) === kept) this.kept.delete(keyOf(kept.action));
    intakeCounts.keptHooks = this.kept.size;
  }

  private async keepBeating(kept: Kept, intervalMs: number): Promise<void> {
    const { log, stop } = this.context;
    const isKept = () => !stop.aborted && this.find(kept.action) === kept;
    for (let failures = 0, next = Date.now() + intervalMs; ;) {
      await sleep(next - Date.now(), stop).catch(() => undefined);
      if (!isKept()) return;
      next = Date.now() + intervalMs;
      try {
        // A call that hangs must not use up the time in which another could save the hook.
        const patience = AbortSignal.timeout(Math.ceil(intervalMs / 2));
        if (!(await unlessAborted(this.beat(kept.action), patience))) break;
        failures = 0;
      } catch (error) {
        const { instanceId: instance, name: hook } = kept.action;
        log.error({ instance, hook, error: reasonOf(error) }, 'A heartbeat failed; trying again');
        intakeCounts.failedHeartbeats += 1;
        next = Date.now() + backoff(++failures, 250, intervalMs / 4);
      }
    }
    this.forget(kept);
  }

  private async beat(action: HookAction): Promise<boolean> {
    const active = await heartbeatHook(this.context.world.aws, action);
    if (active) intakeCounts.heartbeats += 1;
    return active;
  }
}
