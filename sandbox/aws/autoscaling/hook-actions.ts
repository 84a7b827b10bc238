import type * as As from '@aws-sdk/client-auto-scaling';
import { AwsError, inRange, invalid, noLongerThan, refuse, required, violation } from '../errors';
import type { Actions, Account } from '../account';
import { globalTimeout, notify, TRANSITIONS } from './hooks';
import { findGroup, type Group, type Hook, type HookResult, type LifecycleAction, type Transition } from './state';

export const hookActions = {
  /** An update keeps whatever it leaves out. */
  PutLifecycleHook(account, input: As.PutLifecycleHookType): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    putHook(account, group, parseHook(input, group.hooks.get(input.LifecycleHookName ?? '')));
  },

  DescribeLifecycleHooks(account, input: As.DescribeLifecycleHooksType): As.DescribeLifecycleHooksAnswer {
    const group = findGroup(account, input.AutoScalingGroupName);
    const names = noLongerThan(input.LifecycleHookNames ?? [], 'lifecycleHookNames', 50);
    const hooks = [...group.hooks.values()].filter(({ name }) => names.length === 0 || names.includes(name));
    return {
      LifecycleHooks: hooks.map((hook) => ({
        LifecycleHookName: hook.name,
        AutoScalingGroupName: group.name,
        LifecycleTransition: TRANSITIONS[hook.transition],
        NotificationTargetARN: hook.targetArn,
        RoleARN: hook.roleArn,
        NotificationMetadata: hook.metadata,
        HeartbeatTimeout: hook.heartbeatTimeout,
        GlobalTimeout: globalTimeout(hook),
        DefaultResult: hook.defaultResult,
      })),
    };
  },

  /** Waiting actions are completed first: launches are abandoned, and terminations continue. */
  DeleteLifecycleHook(account, input: As.DeleteLifecycleHookType): void {
    const group = findGroup(account, input.AutoScalingGroupName);
    const name = required(input.LifecycleHookName, 'lifecycleHookName');
    if (!group.hooks.delete(name))
      throw invalid(`No Lifecycle Hook found with name '${name}' for group '${group.name}'`);
    for (const action of actionsOf(account, group, name))
      action.complete(action.transition === 'launch' ? 'ABANDON' : 'CONTINUE');
  },

  RecordLifecycleActionHeartbeat(account, input: As.RecordLifecycleActionHeartbeatType): void {
    findAction(account, input).heartbeat();
  },

  CompleteLifecycleAction(account, input: As.CompleteLifecycleActionType): void {
    const result = parseResult(required(input.LifecycleActionResult, 'lifecycleActionResult'), 'LifecycleActionResult');
    findAction(account, input).complete(result);
  },
} satisfies Actions;

export function parseHook(input: Omit<As.PutLifecycleHookType, 'AutoScalingGroupName'>, existing?: Hook): Hook {
  const name = noLongerThan(required(input.LifecycleHookName, 'lifecycleHookName'), 'lifecycleHookName', 255);
  if (!/^[\w/-]+$/.test(name))
    throw violation('lifecycleHookName', name, 'satisfy regular expression pattern: [A-Za-z0-9\\-_\\/]+');
  const { HeartbeatTimeout: timeout, NotificationMetadata: metadata } = input;
  // An empty target removes the target.
  const target = input.NotificationTargetARN ?? existing?.targetArn;
  const roleArn = input.RoleARN ?? existing?.roleArn;
  if (target && !roleArn)
    throw invalid("'RoleARN' parameter required when 'NotificationTargetARN' parameter is specified");
  return {
    name,
    transition:
      existing && !input.LifecycleTransition ? existing.transition : parseTransition(input.LifecycleTransition),
    heartbeatTimeout:
      timeout === undefined ? (existing?.heartbeatTimeout ?? 3600) : inRange(timeout, 'heartbeatTimeout', 30, 7200),
    defaultResult: parseResult(input.DefaultResult ?? existing?.defaultResult ?? 'ABANDON', 'DefaultResult'),
    targetArn: target === '' ? undefined : target,
    roleArn,
    metadata: metadata === undefined ? existing?.metadata : noLongerThan(metadata, 'notificationMetadata', 4000),
  };
}

/** A hook is accepted only if its target takes the test notice. */
export function putHook(account: Account, group: Group, hook: Hook): void {
  if (!group.hooks.has(hook.name) && group.hooks.size >= 50) {
    throw new AwsError('LimitExceeded', 'You may only have 50 lifecycle hooks per Auto Scaling group.');
  }
  const test = {
    Event: 'autoscaling:TEST_NOTIFICATION',
    AutoScalingGroupName: group.name,
    AutoScalingGroupARN: group.arn,
  };
  if (hook.targetArn !== undefined && (hook.targetArn.endsWith('.fifo') || !notify(account, hook, test))) {
    throw invalid(
      `Unable to publish test message to notification target ${hook.targetArn} using IAM role ${hook.roleArn ?? ''}. ` +
        'Please check your target and role configuration and try to put lifecycle hook again.',
    );
  }
  group.hooks.set(hook.name, hook);
}

function parseTransition(value: string | undefined): Transition {
  if (value === TRANSITIONS.launch) return 'launch';
  if (value === TRANSITIONS.terminate) return 'terminate';
  throw invalid(`'LifecycleTransition' must be one of: ${Object.values(TRANSITIONS).join(', ')}`);
}

function parseResult(value: string, field: string): HookResult {
  if (value === 'CONTINUE' || value === 'ABANDON') return value;
  throw invalid(`'${field}' must be one of: CONTINUE, ABANDON`);
}

function actionsOf(account: Account, group: Group, hook: string): LifecycleAction[] {
  return [...account.lifecycleActions.values()].filter((action) => action.group === group.name && action.hook === hook);
}

/** A wrong hook name gives the same error as an action that has ended. */
function findAction(account: Account, input: As.RecordLifecycleActionHeartbeatType): LifecycleAction {
  const { LifecycleActionToken: token, InstanceId: id } = input;
  if (token !== undefined && noLongerThan(token, 'lifecycleActionToken', 36).length < 36) {
    throw violation('lifecycleActionToken', token, 'have length greater than or equal to 36');
  }
  if (token === undefined && id === undefined)
    throw invalid("Either 'LifecycleActionToken' or 'InstanceId' must be specified");
  const group = findGroup(account, input.AutoScalingGroupName);
  const action = actionsOf(account, group, required(input.LifecycleHookName, 'lifecycleHookName')).find(
    (candidate) =>
      candidate.token === (token ?? candidate.token) && candidate.instanceId === (id ?? candidate.instanceId),
  );
  return (
    action ??
    refuse(invalid(`No active Lifecycle Action found with ${token ? `token ${token}` : `instance ID ${id ?? ''}`}`))
  );
}
