import { heartbeatHook } from '../../activities/clients/aws/hooks';
import { backoff, sleep } from '../../activities/runtime/time';
import type { HookAction } from '../../model/retirement/causes';
import type { Hook } from '../../model/intake/hooks';
import { reasonOf } from '../../model/runtime/text';
import type { ServiceContext } from '../service';
import { intakeCounts } from './counts';

/** A lifecycle action that this worker is keeping alive. */
export interface HeldAction {
  action: HookAction;
  firedAt?: number;
  /** When this worker last knew a workflow to have it. */
  workflowSeenAt?: number;
  /** How many hand-overs to Temporal are under way. */
  handovers: number;
}

const keyOf = ({ group, name, instanceId }: HookAction) => `${instanceId} ${name} ${group}`;

/**
 * Heartbeats waiting hooks until AWS says that they are over. It needs neither Temporal nor Kubernetes, and every
 * worker heartbeats every hook that it knows of, so none depends on another.
 */
export class HookHeartbeater {
  private readonly held = new Map<string, HeldAction>();
  private readonly inFlight = new Map<string, { token?: string; active: Promise<boolean> }>();

  constructor(private readonly context: ServiceContext) {}

  find(action: HookAction): HeldAction | undefined {
    return this.held.get(keyOf(action));
  }

  /** Sends a heartbeat now, and keeps the action alive from then on. `undefined` when the action is over. */
  async hold(action: HookAction, hook: Hook): Promise<HeldAction | undefined> {
    if (!(await this.heartbeat(action))) return undefined;
    const known = this.find(action);
    // Another token is another action, on an instance that has been to the warm pool and back.
    if (known && (known.action.token ?? action.token) === (action.token ?? known.action.token)) {
      if (action.token !== undefined) known.action = action;
      return known;
    }
    const held = { action, handovers: 0 };
    this.held.set(keyOf(action), held);
    intakeCounts.heldHooks = this.held.size;
    void this.heartbeatUntilOver(held, hook);
    return held;
  }

  forget(held: HeldAction | undefined): void {
    if (held && this.find(held.action) === held) this.held.delete(keyOf(held.action));
    intakeCounts.heldHooks = this.held.size;
  }

  private async heartbeatUntilOver(held: HeldAction, hook: Hook): Promise<void> {
    const { log, stop } = this.context;
    const intervalMs = hook.heartbeatMs / 3;
    const isHeld = () => !stop.aborted && this.find(held.action) === held;
    for (let failures = 0, next = Date.now() + intervalMs; ;) {
      await sleep(next - Date.now(), stop).catch(() => undefined);
      if (!isHeld()) return;
      next = Date.now() + intervalMs;
      try {
        if (!(await this.heartbeat(held.action))) break;
        failures = 0;
      } catch (error) {
        const about = { instance: held.action.instanceId, hook: hook.name };
        log.error({ ...about, error: reasonOf(error) }, 'A heartbeat failed; trying again');
        intakeCounts.failedHeartbeats += 1;
        next = Date.now() + backoff(++failures, 250, intervalMs / 4);
      }
    }
    this.forget(held);
  }

  /** One at a time for each hook, so that in a flood the queue for AWS is never longer than the number of hooks. */
  private async heartbeat(action: HookAction): Promise<boolean> {
    const key = keyOf(action);
    for (let earlier = this.inFlight.get(key); earlier; earlier = this.inFlight.get(key)) {
      const coversThis = action.token === undefined || action.token === earlier.token;
      if ((await earlier.active.catch(() => false)) && coversThis) return true;
    }
    const active = heartbeatHook(this.context.clients.aws, action).finally(() => this.inFlight.delete(key));
    this.inFlight.set(key, { token: action.token, active });
    if (await active) intakeCounts.heartbeats += 1;
    return active;
  }
}
