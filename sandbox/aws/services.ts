import { groupActions } from './autoscaling/group-actions.js';
import { hookActions } from './autoscaling/hook-actions.js';
import { memberActions } from './autoscaling/member-actions.js';
import { launchConfigurationActions } from './autoscaling/launch-configuration-actions.js';
import { groupTagActions } from './autoscaling/tag-actions.js';
import { trafficActions } from './autoscaling/traffic-actions.js';
import { warmPoolActions } from './autoscaling/warm-pool-actions.js';
import { classicActions } from './balancers/classic-actions.js';
import { targetGroupActions } from './balancers/target-group-actions.js';
import { instanceActions } from './ec2/instance-actions.js';
import { regionActions } from './ec2/region-actions.js';
import { ec2TagActions } from './ec2/tag-actions.js';
import { templateActions } from './ec2/template-actions.js';
import { volumeActions } from './ec2/volume-actions.js';
import { AwsError } from './errors.js';
import { ruleActions } from './eventbridge/rule-actions.js';
import { identityActions, roleActions } from './iam/role-actions.js';
import { messageActions } from './sqs/message-actions.js';
import { queueActions } from './sqs/queue-actions.js';
import { parameterActions } from './ssm/parameter-actions.js';
import type { ServiceName } from './types.js';
import { PROTOCOLS } from './wire/protocols.js';
import type { Actions, Caller, World } from './world.js';

const SERVICES = {
  autoscaling: {
    ...groupActions,
    ...memberActions,
    ...groupTagActions,
    ...launchConfigurationActions,
    ...hookActions,
    ...trafficActions,
    ...warmPoolActions,
  },
  ec2: { ...instanceActions, ...ec2TagActions, ...templateActions, ...volumeActions, ...regionActions },
  sqs: { ...queueActions, ...messageActions },
  elb: classicActions,
  elbv2: targetGroupActions,
  iam: roleActions,
  sts: identityActions,
  events: ruleActions,
  ssm: parameterActions,
} satisfies Record<ServiceName, Actions>;

type Services = typeof SERVICES;

/** What an action answers, where its name is known at compile time. */
export type Output<Service extends ServiceName, Action> =
  Services[Service] extends Record<Action & string, (...args: never[]) => infer Result>
    ? Awaited<Result>
    : Record<string, unknown>;

/** The action takes effect before this returns; only a long poll makes its result wait. */
export async function invoke(
  world: World,
  service: ServiceName,
  action: string,
  params: object,
  caller: Caller,
): Promise<object> {
  const actions: Actions = SERVICES[service];
  const handler = Object.hasOwn(actions, action) ? actions[action] : undefined;
  if (!handler) throw unknownAction(service, action);
  // Actions keep parts of their input, which must not change under them.
  return (await handler(world, structuredClone(params) as never, caller)) ?? {};
}

function unknownAction(service: ServiceName, action: string): AwsError {
  const { kind, version } = PROTOCOLS[service];
  if (kind === 'json') return new AwsError('UnknownOperationException', `Unknown operation ${action}`);
  if (kind === 'ec2') return new AwsError('InvalidAction', `The action ${action} is not valid for this web service.`);
  return new AwsError('InvalidAction', `Could not find operation ${action} for version ${version}`);
}
