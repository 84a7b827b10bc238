import { formatDuration } from '../runtime/duration';
import { count } from '../runtime/text';
import {
  blocking,
  describeUnhealthy,
  type Explanation,
  FORCE,
  inspect,
  kubectl,
  LEAVE,
  LONGER,
  passing,
} from '../status/explanation';
import type { SurgeWait } from '../status/wait-reasons';
import { SURGE_ANNOTATION } from './mark';

export const GRANT_RIGHTS = "Grant the rights for pod surge, with the chart's value rbac.podSurge";
export const OPT_OUT = `annotate the Deployment ${SURGE_ANNOTATION}=false`;

/** Why pods that are being surged are still on their node, in words. `pods` names them. */
export function explainSurge(wait: SurgeWait, pods: string): Explanation {
  switch (wait.kind) {
    case 'surge-starting':
      return explainStart(wait, pods);
    case 'surge-queued': {
      const line = `${pods}: queued for a surge, since the maxSurge of ${wait.deployment} is ${count(wait.maxSurge, 'pod')}`;
      const ahead = `${wait.elsewhere ?? ''} is ahead, on another node. If no work runs there, run noderoll repair`;
      return { line, details: wait.elsewhere === undefined ? [] : [ahead] };
    }
    case 'surge-undoing':
      return passing(`${pods}: going back to its ReplicaSet, since it can no longer be surged`);
    case 'surge-denied':
      return {
        ...blocking(`${pods}: to be surged, but the worker lacks a Kubernetes permission`, LEAVE, FORCE, LONGER),
        details: [`${GRANT_RIGHTS}, or ${OPT_OUT}`, wait.message],
      };
    case 'surge-refused':
      return {
        ...blocking(`${pods}: its surge was refused: ${wait.message}`, LEAVE, FORCE, LONGER),
        details: [`Let the worker change the pod's labels, annotations and owners, or ${OPT_OUT}`],
      };
  }
}

function explainStart(wait: Extract<SurgeWait, { kind: 'surge-starting' }>, pods: string): Explanation {
  const { deployment, unhealthy = [], stuck, notCreated, minReadyMs } = wait;
  const details = [
    ...(notCreated === undefined ? [] : [`Kubernetes cannot create it: ${notCreated}`]),
    ...unhealthy.map(describeUnhealthy),
    ...(minReadyMs
      ? [`A pod of ${deployment} is available once it has been Ready for ${formatDuration(minReadyMs)}`]
      : []),
  ];
  if (!stuck && notCreated === undefined) {
    return { line: `${pods}: serving until its successor is available`, details, remedies: inspect(unhealthy) };
  }
  const optOut = [`${SURGE_ANNOTATION}=false`, '--overwrite'];
  const doWithout = kubectl('Drain it with no surge:', 'annotate', 'deployment', deployment, ...optOut);
  const line = `${pods}: still serving, since its successor cannot start`;
  return { ...blocking(line, ...inspect(unhealthy), doWithout, LEAVE, LONGER), details };
}
