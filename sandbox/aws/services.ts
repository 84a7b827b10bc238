import { groupActions } from './autoscaling/group-actions';
import { hookActions } from './autoscaling/hook-actions';
import { launchActions } from './autoscaling/launch-actions';
import { memberActions } from './autoscaling/member-actions';
import { launchConfigurationActions } from './autoscaling/launch-configuration-actions';
import { refreshActions } from './autoscaling/refresh-actions';
import { scalingActions } from './autoscaling/scaling-actions';
import { groupTagActions } from './autoscaling/tag-actions';
import { trafficActions } from './autoscaling/traffic-actions';
import { warmPoolActions } from './autoscaling/warm-pool-actions';
import { classicActions } from './balancers/classic-actions';
import { loadBalancerActions } from './balancers/load-balancer-actions';
import { targetGroupActions } from './balancers/target-group-actions';
import { alarmActions } from './cloudwatch/alarm-actions';
import { instanceActions } from './ec2/instance-actions';
import { regionActions } from './ec2/region-actions';
import { ec2TagActions } from './ec2/tag-actions';
import { templateActions } from './ec2/template-actions';
import { volumeActions } from './ec2/volume-actions';
import { AwsError } from './errors';
import { ruleActions } from './eventbridge/rule-actions';
import { identityActions, roleActions } from './iam/role-actions';
import { messageActions } from './sqs/message-actions';
import { queueActions } from './sqs/queue-actions';
import { parameterActions } from './ssm/parameter-actions';
import type { ServiceName } from './types';
import { PROTOCOLS } from './wire/protocols';
import type { Actions, Caller, Account } from './account';

const SERVICES = {
  autoscaling: {
    ...groupActions,
    ...memberActions,
    ...launchActions,
    ...refreshActions,
    ...scalingActions,
    ...groupTagActions,
    ...launchConfigurationActions,
    ...hookActions,
    ...trafficActions,
    ...warmPoolActions,
  },
  ec2: { ...instanceActions, ...ec2TagActions, ...templateActions, ...volumeActions, ...regionActions },
  sqs: { ...queueActions, ...messageActions },
  elb: classicActions,
  elbv2: { ...targetGroupActions, ...loadBalancerActions },
  iam: roleActions,
  sts: identityActions,
  events: ruleActions,
  ssm: parameterActions,
  cloudwatch: alarmActions,
} satisfies Record<ServiceName, Actions>;

type Services = typeof SERVICES;

/** What an action answers, where its name is known at compile time. */
export type Output<Service extends ServiceName, Action> =
  Services[Service] extends Record<Action & string, (...args: never[]) => infer Result>
    ? Awaited<Result>
    : Record<string, unknown>;

/** The action takes effect before this returns; only a long poll makes its result wait. */
export async function invoke(
  account: Account,
  service: ServiceName,
  action: string,
  params: object,
  caller: Caller,
): Promise<object> {
  const actions: Actions = SERVICES[service];
  const handler = Object.hasOwn(actions, action) ? actions[action] : undefined;
  if (!handler) throw unknownAction(service, action);
  // Actions keep parts of their input, which must not change under them.
  return (await handler(account, structuredClone(params) as never, caller)) ?? {};
}

function unknownAction(service: ServiceName, action: string): AwsError {
  const { kind, version } = PROTOCOLS[service];
  if (kind === 'json') return new AwsError('UnknownOperationException', `Unknown operation ${action}`);
  if (kind === 'ec2') return new AwsError('InvalidAction', `The action ${action} is not valid for this web service.`);
  return new AwsError('InvalidAction', `Could not find operation ${action} for version ${version}`);
}
