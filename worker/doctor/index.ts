import { hostname } from 'node:os';
import { SQS } from '@aws-sdk/client-sqs';
import { SSM } from '@aws-sdk/client-ssm';
import { findGroups } from '../../activities/schedule/groups';
import { asActivity, type Task } from '../../activities/runtime/task';
import { unlessAborted } from '../../activities/runtime/time';
import type { Group } from '../../model/clients/aws';
import type { Check, DoctorActivities } from '../../model/doctor/checks';
import { SECOND } from '../../model/runtime/duration';
import { queueAddressOf } from '../../model/intake/hooks';
import type { Feature } from '../../model/doctor/permissions';
import { reasonOf } from '../../model/runtime/text';
import type { Config } from '../config';
import { checkPodSurge } from '../pod-surge/doctor';
import type { ServiceContext } from '../service';
import { checkIam, isDenial } from './aws';
import { checkGateSources } from './gate-sources';
import { checkGroups, checkLeftovers, checkClusterMatch } from './groups';
import { checkRbac, type SeverityOf } from './kubernetes';
import { probesFor, type Targets } from './probes';
import { checkQueues, locate } from './queues';
import { checkRollbacks } from './rollback';

const TIMEOUT_MS = 40 * SECOND;

export function doctorActivities({ config, clients }: ServiceContext): DoctorActivities {
  return { examineAccess: asActivity(clients, (task) => examineAccess(task, config)) };
}

/** What this worker can reach and may do. It changes nothing, and one area's failure does not hide the others. */
async function examineAccess(task: Task, config: Config): Promise<Check[]> {
  const requestHandler = { connectionTimeout: 5 * SECOND, requestTimeout: 10 * SECOND, throwOnRequestTimeout: true };
  const sqs = new SQS({ region: config.region, requestHandler, useQueueUrlAsEndpoint: false });
  const ssm = new SSM({ region: config.region, requestHandler });
  const queues = [...config.queueUrl, ...config.queueName];
  const groups = findGroups(task);
  const severityOf = severitiesFor(config, queues);

  const iam = async () => {
    const targets = await findTargets(task, sqs, await groups.catch(() => []), queues[0]);
    return checkIam(probesFor({ ...task.aws, sqs, ssm }, targets), severityOf, targets.group?.name);
  };
  const areas = await Promise.all([
    checkArea(
      'Kubernetes',
      checkRbac(task.cluster.api, severityOf),
      "Check the worker's kubeconfig and the API server",
    ),
    checkArea('Kubernetes', checkPodSurge(task)),
    checkArea('AWS', iam(), "Check the worker's AWS credentials, region and network"),
    checkArea(
      'AWS',
      groups.then((found) => checkRollbacks(task, found)),
    ),
    checkArea('Queue', checkQueues(sqs, queues, config.hookNames)),
    checkArea(
      'Groups',
      groups.then((found) => checkGroups(task, found, { queues, hookNames: config.hookNames })),
    ),
    checkArea('Groups', checkClusterMatch(task)),
    checkArea('Groups', checkLeftovers(task)),
    checkArea('Gates', checkGateSources(task)),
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
function checkArea(area: Check['area'], checks: Promise<Check[]>, mend?: string): Promise<Check[]> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  return unlessAborted(checks, timeout).catch((error: unknown) => {
    const why = timeout.aborted ? 'no answer came in time' : reasonOf(error);
    return [{ area, result: mend && !isDenial(error) ? 'fault' : 'unknown', message: `Not checked: ${why}`, mend }];
  });
}

function severitiesFor(config: Config, queues: string[]): SeverityOf {
  const used = (is: boolean) => (is ? 'fault' : undefined);
  const severities: Partial<Record<Feature, ReturnType<SeverityOf>>> = {
    core: 'fault',
    balancers: used(config.deregister !== 'off'),
    balancerDetails: config.deregister === 'off' ? undefined : 'warning',
    hooks: used(queues.length + config.hookNames.length > 0),
    podSurge: used(config.podSurge),
    cyclops: used(config.serveCyclops),
    expiry: config.deleteRequestsAfterMs === undefined ? undefined : 'warning',
  };
  // Whether the other features are used is up to each request.
  return (feature) => (feature in severities ? severities[feature] : 'warning');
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
