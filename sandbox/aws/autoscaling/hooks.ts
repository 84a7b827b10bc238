import { randomUUID } from 'node:crypto';
import { publish } from '../eventbridge/bus';
import { ACCOUNT_ID } from '../names';
import { queueByArn } from '../sqs/queue';
import type { Account } from '../account';
import { describeAction, type Group, type Hook, type HookResult, type LifecycleAction, type Transition } from './state';

export const TRANSITIONS: Record<Transition, string> = {
  launch: 'autoscaling:EC2_INSTANCE_LAUNCHING',
  terminate: 'autoscaling:EC2_INSTANCE_TERMINATING',
};

type Place = 'EC2' | 'AutoScalingGroup' | 'WarmPool';

export interface Route {
  Origin: Place;
  Destination: Place;
  Action?: 'ReplaceRootVolume';
}

/** In seconds. No heartbeat keeps an action alive for longer. */
export function globalTimeout(hook: Hook): number {
  return Math.min(172_800, Math.round(100 * hook.heartbeatTimeout));
}

/** Runs the hooks side by side. One ABANDON cuts the others short. */
export async function runHooks(
  account: Account,
  group: Group,
  hooks: Hook[],
  instanceId: string,
  route: Route,
): Promise<HookResult> {
  const results = await Promise.all(hooks.map((hook) => runHook(account, group, hook, instanceId, route)));
  return results.includes('ABANDON') ? 'ABANDON' : 'CONTINUE';
}

export function abandonHooks(account: Account, instanceId: string): void {
  for (const action of account.lifecycleActions.values()) {
    if (action.instanceId === instanceId) action.complete('ABANDON');
  }
}

function runHook(account: Account, group: Group, hook: Hook, instanceId: string, route: Route): Promise<HookResult> {
  return new Promise((resolve) => {
    const expireAfter = (seconds: number, timeout: 'heartbeat' | 'global') =>
      account.clock.after(seconds * 1000, () => {
        action.complete(hook.defaultResult);
        account.events.emit('hook-expired', { ...describeAction(action), timeout });
      });
    const cancelGlobal = expireAfter(globalTimeout(hook), 'global');
    let cancelHeartbeat = expireAfter(hook.heartbeatTimeout, 'heartbeat');

    const action: LifecycleAction = {
      group: group.name,
      hook: hook.name,
      instanceId,
      transition: hook.transition,
      token: randomUUID(),
      heartbeats: 0,
      heartbeat() {
        action.heartbeats += 1;
        cancelHeartbeat();
        cancelHeartbeat = expireAfter(hook.heartbeatTimeout, 'heartbeat');
      },
      complete(result) {
        cancelGlobal();
        cancelHeartbeat();
        account.lifecycleActions.delete(action.token);
        resolve(result);
        if (result === 'ABANDON') abandonHooks(account, instanceId);
      },
    };
    account.lifecycleActions.set(action.token, action);
    announce(account, group, hook, action, route);
  });
}

/** EventBridge hears of every action, whether or not the hook has a target. */
function announce(account: Account, group: Group, hook: Hook, action: LifecycleAction, route: Route): void {
  const detail = {
    LifecycleActionToken: action.token,
    AutoScalingGroupName: group.name,
    LifecycleHookName: hook.name,
    EC2InstanceId: action.instanceId,
    LifecycleTransition: TRANSITIONS[hook.transition],
    NotificationMetadata: hook.metadata,
    ...route,
  };
  notify(account, hook, detail);
  const type = `EC2 Instance-${hook.transition} Lifecycle Action`;
  publish(account, { source: 'aws.autoscaling', 'detail-type': type, resources: [group.arn], detail });
}

/** Sends a notice to the hook's target, and tells whether there was a queue to take it. */
export function notify(account: Account, hook: Hook, content: object): boolean {
  const queue = queueByArn(account, hook.targetArn);
  const header = { Service: 'AWS Auto Scaling', AccountId: ACCOUNT_ID, Time: new Date(), RequestId: randomUUID() };
  queue?.send(JSON.stringify({ ...header, ...content }));
  return queue !== undefined;
}
