import { heartbeatHook } from '../../activities/aws/hooks';
import { backoff, sleep } from '../../activities/time';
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
  private readonly underWay = new Map<string, { token?: string; active: Promise<boolean> }>();

  constructor(private readonly context: ServiceContext) {}

  find(action: HookAction): Kept | undefined {
    return this.kept.get(keyOf(action));
  }

  /** Sends a heartbeat now, and keeps the action alive from then on. `undefined` when the action is over. */
  async keep(action: HookAction, hook: Hook): Promise<Kept | undefined> {
    if (!(await this.beat(action, hook))) return undefined;
    const known = this.find(action);
    // Another token is another action, on an instance that has been to the warm pool and back.
    if (known && (known.action.token ?? action.token) === (action.token ?? known.action.token)) {
      if (action.token !== undefined) known.action = action;
      return known;
    }
    const kept = { action, handovers: 0 };
    this.kept.set(keyOf(action), kept);
    intakeCounts.keptHooks = this.kept.size;
    void this.keepBeating(kept, hook);
    return kept;
  }

  forget(kept: Kept | undefined): void {
    if (kept && this.find(kept.action) === kept) this.kept.delete(keyOf(kept.action));
    intakeCounts.keptHooks = this.kept.size;
  }

  private async keepBeating(kept: Kept, hook: Hook): Promise<void> {
    const { log, stop } = this.context;
    const intervalMs = hook.heartbeatMs / 3;
    const isKept = () => !stop.aborted && this.find(kept.action) === kept;
    for (let failures = 0, next = Date.now() + intervalMs; ;) {
      await sleep(next - Date.now(), stop).catch(() => undefined);
      if (!isKept()) return;
      next = Date.now() + intervalMs;
      try {
        if (!(await this.beat(kept.action, hook))) break;
        failures = 0;
      } catch (error) {
        const about = { instance: kept.action.instanceId, hook: hook.name };
        log.error({ ...about, error: reasonOf(error) }, 'A heartbeat failed; trying again');
        intakeCounts.failedHeartbeats += 1;
        next = Date.now() + backoff(++failures, 250, intervalMs / 4);
      }
    }
    this.forget(kept);
  }

  /** One at a time for each hook, so that in a flood the queue for AWS is never longer than the number of hooks. */
  private async beat(action: HookAction, { heartbeatMs }: Hook): Promise<boolean> {
    const key = keyOf(action);
    for (let earlier = this.underWay.get(key); earlier; earlier = this.underWay.get(key)) {
      const vouches = action.token === undefined || action.token === earlier.token;
      if ((await earlier.active.catch(() => false)) && vouches) return true;
    }
    // A call that hangs must not use up the time in which another could save the hook.
    const patienceMs = Math.ceil(heartbeatMs / 6);
    const active = heartbeatHook(this.context.world.aws, action, patienceMs).finally(() => this.underWay.delete(key));
    this.underWay.set(key, { token: action.token, active });
    if (await active) intakeCounts.heartbeats += 1;
    return active;
  }
}
