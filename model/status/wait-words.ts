import { uniqBy } from 'es-toolkit/array/uniqBy';
import { describeFreeze } from '../coordinator/freeze';
import { formatDuration } from '../runtime/duration';
import { count, some } from '../runtime/text';
import {
  blocking,
  describeUnhealthy,
  type Explanation,
  FORCE,
  inspect,
  LEAVE,
  LONGER,
  NO_ROOM,
  passing,
  type Remedy,
} from './explanation';
import type { CycleStatus } from './status';
import type { WaitReason } from './wait-reasons';
import { explainPods } from './wait-words-pods';
import { describeBrake } from '../broken/brakes';

export type { Explanation, Remedy } from './explanation';

/** The one place where a reason gets its words and its remedies. */
export function explain(reason: WaitReason): Explanation {
  if ('pod' in reason) return explainPods(reason);
  switch (reason.kind) {
    case 'node-protected':
      return blocking(`the node is annotated ${reason.annotation}`, LEAVE, FORCE, LONGER);
    case 'uncordoned':
      return {
        ...blocking(`somebody has uncordoned the node ${reason.times} times, so no pod is evicted`, LEAVE, LONGER),
        details: ['Stop the person or the controller that does it. The node is cordoned again every 30 seconds'],
      };
    case 'node-paused':
      return passing(`paused, until somebody runs: noderoll resume ${reason.retirement}`);
    case 'node-registration':
      return passing('the instance is new, and may yet register as a Node');
    case 'drain-slot':
      return passing(`one of ${reason.slots} drain slots`);
    case 'check':
      return blocking(`check: ${reason.message}`, LEAVE, FORCE, LONGER);
    case 'load-balancers':
      return passing(`connections to drain from ${some(reason.balancers)}`);
    case 'nlb-lag':
      return passing(
        `${some(reason.balancers)}: a network load balancer may send new connections until ${reason.until}`,
      );
    case 'volumes':
      return passing(`volume ${some(reason.volumes)}: still attached`);
    case 'instance-leaving': {
      const held = reason.state.endsWith(':Wait') ? ', held by a lifecycle hook' : '';
      return passing(`instance ${reason.instanceId} is ${reason.state}${held}`);
    }
    case 'power-off':
      return passing(`instance ${reason.instanceId} is ${reason.state}, and its pods move once it is off`);
    case 'refusal':
      return blocking(reason.message);
    case 'retry':
      return passing(`retrying: ${reason.message}`);

    case 'etcd':
      return blocking(reason.problem, LEAVE, LONGER);
    case 'etcd-recovery':
      return passing(reason.problem);
    case 'etcd-snapshot': {
      const line = `a full snapshot of ${reason.etcd}`;
      return reason.failure === undefined ? passing(line) : blocking(`${line}: ${reason.failure}`, LEAVE, LONGER);
    }
    case 'freeze':
      return { line: describeFreeze(reason), remedies: [{ action: 'unfreeze' }] };
    case 'brake':
      return blocking(describeBrake(reason.brake));
    case 'pace':
      return passing(`the pace limit on broken nodes, until ${reason.until}`);
    case 'suspect-replacement':
      return passing(`Replacement ${reason.node} looks broken too, so no node is started`);
    case 'earlier-cycle':
      return passing(`Waiting for ${reason.cycle} to end`);
    case 'maintenance-window':
      return passing(`Waiting for the next maintenance window, at ${reason.opensAt}`);
    case 'cluster-budget':
      return passing(
        `Waiting for room since ${reason.since}: the cluster's budget is ${count(reason.limit, 'node')}, with ${reason.out} NotReady or leaving`,
      );
    case 'canary-soak':
      return passing(`${nameOfStep(reason.step)} soaks for another ${formatDuration(reason.leftMs)}`);
    case 'canary-approval':
      return {
        line: `${nameOfStep(reason.step)} is done, and waits for approval. Resume to go on, or abort`,
        remedies: [{ action: 'approve' }],
      };
    case 'gate-cannot-tell':
      return {
        line: `Gate ${reason.gate} cannot tell: ${reason.detail}. The cycle goes on by itself once it can`,
        remedies: [{ action: 'override', gate: reason.gate }],
      };
    case 'gate-failing': {
      const run = `${Math.min(reason.badInARow, reason.failAfter)} of the ${reason.failAfter} in a row that fail it`;
      return passing(`Gate ${reason.gate} has a bad reading (${run}): ${reason.detail}`);
    }
    case 'gate-failed': {
      const line = `Gate ${reason.gate} failed: ${reason.detail}`;
      if (reason.recovered) return { line: `${line}. It fails no longer. Resume to go on, or abort` };
      return blocking(`${line}. Resume once it passes, override it, or abort`, {
        action: 'override',
        gate: reason.gate,
      });
    }
    case 'workload':
      return {
        line: `${reason.workload} needs ${count(reason.needed, 'Ready pod')} and has ${reason.ready}${reason.troubles?.length ? ` (${some(reason.troubles)})` : ''}`,
        details: reason.unhealthy
          ?.map(describeUnhealthy)
          .concat(reason.unhealthy.some(({ unschedulable }) => unschedulable) ? NO_ROOM : []),
        remedies: inspect(reason.unhealthy ?? []),
      };
    case 'lock':
      return passing(`${reason.holder} holds ${reason.key}`);

    case 'replacement':
      return passing('its replacement');
    case 'launch':
      return passing(`${reason.group} to launch ${count(reason.instances, 'instance')}`);
    case 'join':
      return passing(`${count(reason.instances.length, 'instance')} to join the cluster: ${some(reason.instances)}`);
    case 'node-starting':
      return passing(reason.problem);
    case 'target-health':
      return explainTargetHealth(reason);
    case 'stale-replacement':
      return passing('it came stale from the warm pool, and is being replaced');
    case 'detach':
      return passing(`${reason.instanceId} to finish detaching, so that it can be attached again`);
    case 'warm-pool':
      return passing(`${count(reason.instances, 'stale instance')} to leave the warm pool`);
    case 'retirement': {
      const behind = reason.behind ? `: ${describeWait(reason.behind)}` : '';
      return passing(`${reason.node} to ${reason.until === 'gone' ? 'leave' : 'be restored'}${behind}`);
    }
    case 'text':
      return { line: reason.text, remedies: [LEAVE, FORCE, LONGER] };
    default:
      // A newer worker may know more kinds than this command line does.
      return passing((reason satisfies never as WaitReason).kind);
  }
}

export const nameOfStep = (step: CycleStatus['step']) => (step ? `Step ${step.number} of ${step.of}` : 'The canary');

function explainTargetHealth({ balancer, state, why }: Extract<WaitReason, { kind: 'target-health' }>): Explanation {
  if (state === 'initial') return passing(`it is still being registered in ${balancer}`);
  if (state === 'unhealthy') return passing(`it is unhealthy in ${balancer}${why ? `: ${why}` : ''}`);
  return {
    line: `it is not registered in ${balancer}, where an old node serves`,
    details: ['Unless a controller does that, register it, or attach the load balancer to the group'],
  };
}

/** What can be done about all of these together. `force` is offered only if it would do against each that blocks. */
export function remediesFor(reasons: readonly WaitReason[]): Remedy[] {
  const explained = reasons.map(explain);
  const forceHelps = explained.every(({ blocks, remedies }) => !blocks || remedies?.includes(FORCE));
  const all = explained.flatMap(({ remedies = [] }) => remedies).filter((each) => each !== FORCE || forceHelps);
  const own = [LEAVE, FORCE, LONGER];
  return uniqBy(all, (remedy) => JSON.stringify(remedy)).sort((a, b) => own.indexOf(a) - own.indexOf(b));
}

/** A reason as one line, with the first of its details. */
export function describeWait(reason: WaitReason): string {
  const { line, details = [] } = explain(reason);
  return [line, ...details.slice(0, 1)].join('; ');
}
