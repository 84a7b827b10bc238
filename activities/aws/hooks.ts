import type { HookAction } from '../../model/causes';
import type { HookResult } from '../../model/settings';
import { type AwsClients, isRejection } from './clients';

/** Restarts a hook's timeout. False when the action is over: completed, expired or never there. */
export function heartbeatHook({ autoScaling }: AwsClients, action: HookAction): Promise<boolean> {
  return whileActive(autoScaling.recordLifecycleActionHeartbeat(addressOf(action)));
}

/** False when the action was over already. */
export function completeHook({ autoScaling }: AwsClients, action: HookAction, result: HookResult): Promise<boolean> {
  return whileActive(autoScaling.completeLifecycleAction({ ...addressOf(action), LifecycleActionResult: result }));
}

/** The token where there is one: it cannot be mistaken for a later action on an instance back from a warm pool. */
function addressOf({ group, name, instanceId, token }: HookAction) {
  const action = token === undefined ? { InstanceId: instanceId } : { LifecycleActionToken: token };
  return { AutoScalingGroupName: group, LifecycleHookName: name, ...action };
}

async function whileActive(call: Promise<unknown>): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (isRejection(error) && error.name === 'ValidationError') return false;
    throw error;
  }
}
