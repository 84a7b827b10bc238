import { hostname } from 'node:os';
import { SQS } from '@aws-sdk/client-sqs';
import { SSM } from '@aws-sdk/client-ssm';
import { findGroups } from '../../activities/fleet/discovery';
import { asActivity, type Task } from '../../activities/task';
import { unlessAborted } from '../../activities/time';
import type { Group } from '../../model/aws';
import type { Check, DoctorActivities } from '../../model/diagnosis';
import { SECOND } from '../../model/duration';
import { queueAddressOf } from '../../model/hooks';
import type { Feature } from '../../model/permissions';
import { reasonOf } from '../../model/text';
import type { Config } from '../config';
import type { ServiceContext } from '../service';
import { checkIam, isDenial } from './aws';
import { checkGroups, checkLeftovers, checkPairing } from './groups';
import { checkRbac, type Weigh } from './kubernetes';
import { probesFor, type Targets } from './probes';
import { checkQueues, locate } from './queues';

const PATIENCE_MS = 40 * SECOND;

export function doctorActivities({ config, world }: ServiceContext): DoctorActivities {
  return { examineAccess: asActivity(world, (task) => examineAccess(task, config)) };
}

/** What this worker can reach and may do. It changes nothing, and one area's failure does not hide the others. */
async function examineAccess(task: Task, config: Config): Promise<Check[]> {
  const requestHandler = { connectionTimeout: 5 * SECOND, requestTimeout: 10 * SECOND, throwOnRequestTimeout: true };
  const sqs = new SQS({ region: config.region, requestHandler, useQueueUrlAsEndpoint: false });
  const ssm = new SSM({ region: config.region, requestHandler });
  const queues = [...config.queueUrl, ...config.queueName];
  const groups = findGroups(task);
  const weigh = weightsOf(config, queues);

  const iam = async () => {
    const targets = await findTargets(task, sqs, await groups.catch(() => []), queues[0]);
    return checkIam(probesFor({ ...task.aws, sqs, ssm }, targets), weigh, targets.group?.name);
  };
  const areas = await Promise.all([
    within('Kubernetes', checkRbac(task.cluster.api, weigh), "Check the worker's kubeconfig and the API server"),
    within('AWS', iam(), "Check the worker's AWS credentials, region and network"),
    within('Queue', checkQueues(sqs, queues, config.hookNames)),
    within(
      'Groups',
      groups.then((found) => checkGroups(task, found, { queues, hookNames: config.hookNames })),
    ),
    within('Groups', checkPairing(task)),
    within('Groups', checkLeftovers(task)),
  ]);
  sqs.destroy();
  ssm.destroy();
  const own: Check = {
    area: 'Workers',
    result: 'ok',
    message: `The one on ${hostname()} answers. What follows is its view`,
  };
  return [own, ...new Map(areas.flat().map((check) => [check.message, check])).values()];
}

/** Without `mend`, a failure only follows from one that is reported elsewhere. */
function within(area: Check['area'], checks: Promise<Check[]>, mend?: string): Promise<Check[]> {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  return unlessAborted(checks, patience).catch((error: unknown) => {
    const why = patience.aborted ? 'no answer came in time' : reasonOf(error);
    return [{ area, result: mend && !isDenial(error) ? 'fault' : 'unknown', message: `Not checked: ${why}`, mend }];
  });
}

function weightsOf(config: Config, queues: string[]): Weigh {
  const used = (is: boolean) => (is ? 'fault' : undefined);
  const weights: Partial<Record<Feature, ReturnType<Weigh>>> = {
    core: 'fault',
    balancers: used(config.deregister !== 'off'),
    hooks: used(queues.length + config.hookNames.length > 0),
    cyclops: used(config.serveCyclops),
  };
  // Whether the other features are used is up to each request.
  return (feature) => (feature in weights ? weights[feature] : 'warning');
}

async function findTargets({ aws }: Task, sqs: SQS, groups: Group[], queue: string | undefined): Promise<Targets> {
  const serving = ({ members }: Group) => members.find(({ state }) => state === 'InService');
  const group = groups.find(serving) ?? groups[0];
  const [modern, classic, queueUrl] = await Promise.all([
    aws.elbv2.describeTargetGroups({}).catch(() => undefined),
    aws.elb.describeLoadBalancers({ PageSize: 1 }).catch(() => undefined),
    queue && locate(sqs, queue).catch(() => undefined),
  ]);
  return {
    group,
    instanceId: group && serving(group)?.instanceId,
    targetGroup: modern?.TargetGroups?.find(({ TargetType }) => TargetType === 'instance')?.TargetGroupArn,
    classicBalancer: classic?.LoadBalancerDescriptions?.[0]?.LoadBalancerName,
    queueUrl,
    queueName: queue && queueAddressOf(queue)?.name,
  };
}
