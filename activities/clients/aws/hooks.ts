import type { HookAction } from '../../../model/retirement/causes';
import { SECOND } from '../../../model/runtime/duration';
import { type Hook, transitionOf } from '../../../model/intake/hooks';
import type { HookResult } from '../../../model/settings';
import { type AwsClients, isRejection } from './clients';

/** A group that does not exist has none. */
export async function describeHooks({ autoScaling }: Pick<AwsClients, 'autoScaling'>, group: string): Promise<Hook[]> {
  const answer = await autoScaling.describeLifecycleHooks({ AutoScalingGroupName: group }).catch((error: unknown) => {
    if (!isInvalid(error)) throw error;
  });
  return (answer?.LifecycleHooks ?? []).flatMap((hook) => {
    const { LifecycleHookName: name = '', HeartbeatTimeout = 3600, GlobalTimeout = 100 * HeartbeatTimeout } = hook;
    const transition = transitionOf(hook.LifecycleTransition);
    if (!transition) return [];
    return {
      group,
      name,
      transition,
      heartbeatMs: HeartbeatTimeout * SECOND,
      globalMs: GlobalTimeout * SECOND,
      target: hook.NotificationTargetARN,
      role: hook.RoleARN,
      metadata: hook.NotificationMetadata,
    };
  });
}

/** Restarts a hook's timeout. False when the action is over: completed, expired or never there. */
export function heartbeatHook({ autoScaling }: AwsClients, action: HookAction): Promise<boolean> {
  return whileActive(autoScaling.recordLifecycleActionHeartbeat(addressOf(action)));
}

/** False when the action was over already. */
export function completeHook({ autoScaling }: AwsClients, action: HookAction, result: HookResult): Promise<boolean> {
  return whileActive(autoScaling.completeLifecycleAction({ ...addressOf(action), LifecycleActionResult: result }));
}

/** With the token where there is one: it cannot be mistaken for a later action on an instance back from a warm pool. */
function addressOf({ group, name, instanceId, token }: HookAction) {
  return { AutoScalingGroupName: group, LifecycleHookName: name, InstanceId: instanceId, LifecycleActionToken: token };
}

async function whileActive(call: Promise<unknown>): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (isInvalid(error)) return false;
    throw error;
  }
}

const isInvalid = (error: unknown) => isRejection(error) && error.name === 'ValidationError';
