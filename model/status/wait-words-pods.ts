import { explainSurge } from '../pod-surge/waits';
import { count, some } from '../runtime/text';
import {
  blocking,
  describeUnhealthy,
  type Explanation,
  FORCE,
  inspect,
  kubectl,
  LEAVE,
  LONGER,
  NO_ROOM,
  passing,
} from './explanation';
import type { PodReason, SomePods, WaitReason } from './wait-reasons';

const podsOf = ({ pod, more }: SomePods) => (more > 0 ? `${pod} and ${more} more` : pod);

/** Under `maxUnavailable: 0`, each replica that is added is needed too. */
export const howToMakeRoom = ({ forbidsAll }: { forbidsAll?: true }) =>
  forbidsAll ? 'Its maxUnavailable is 0, so loosen the budget' : 'Add a replica, or loosen the budget';

/** Why pods are still on their node, in words. */
export function explainPods(reason: PodReason): Explanation {
  switch (reason.kind) {
    case 'pods-stopping':
      return passing(`${podsOf(reason)}: shutting down`);
    case 'pods-stuck':
      return blocking(
        `${podsOf(reason)}: still there after its grace period (a finalizer, or the kubelet)`,
        LEAVE,
        LONGER,
      );
    case 'pods-awaited':
      return blocking(`${podsOf(reason)}: awaited until it ends by itself (method Wait)`, LEAVE, FORCE, LONGER);
    case 'pods-protected':
      return {
        ...blocking(`${podsOf(reason)}: annotated do-not-disrupt`, LEAVE, FORCE, LONGER),
        details: [
          "It is awaited until it ends. To have it evicted, remove Karpenter's or Cyclops' annotation from the pod",
        ],
      };
    case 'pods-pinned':
      return {
        ...blocking(
          `${podsOf(reason)}: pinned to this node, so its controller could start it nowhere else`,
          LEAVE,
          FORCE,
        ),
        details: ["Take nodeName, or the node's name, out of its workload's pod template"],
      };
    case 'pods-returning':
      return {
        ...blocking(
          `${podsOf(reason)}: its controller keeps putting pods on this node despite the cordon`,
          LEAVE,
          FORCE,
        ),
        details: ['Scale the controller down, or find the scheduler or webhook that chooses this node'],
      };
    case 'pods-last-ready':
      return passing(`${podsOf(reason)}: the last Ready pod of its workload, kept until another is Ready`);
    case 'pods-staying':
      return explainStaying(reason);
    case 'local-volume':
      return {
        ...blocking(`${podsOf(reason)}: the data of volume ${some(reason.volumes)} is on this node's own disk`, LEAVE),
        details: ['Move the data and delete the claim, or start again with --accept-data-loss'],
      };
    case 'budget-not-computed':
      return {
        ...blocking(
          `${podsOf(reason)}: Kubernetes cannot compute budget ${reason.budget}, so it allows no eviction: ${reason.why}`,
          kubectl('Mend the budget:', 'edit', 'pdb', reason.budget),
          LEAVE,
          FORCE,
        ),
        details: ['Give it a whole number as minAvailable: any other limit needs a controller that has a scale'],
      };
    case 'budget':
      return explainBudget(reason);
    case 'budgets-overlap':
      return {
        ...blocking(
          `${podsOf(reason)}: under budgets ${some(reason.budgets)}, and Kubernetes evicts no pod that has more than one`,
          LEAVE,
          FORCE,
        ),
        details: ['Delete all but one of them, or narrow their selectors'],
      };
    case 'eviction-refused':
      return blocking(`${podsOf(reason)}: eviction refused: ${reason.message}`, LEAVE, FORCE, LONGER);
    case 'surge-starting':
    case 'surge-queued':
    case 'surge-undoing':
    case 'surge-denied':
    case 'surge-refused':
      return explainSurge(reason, podsOf(reason));
    default:
      // A newer worker may know more kinds than this command line does.
      return passing((reason satisfies never as PodReason).kind);
  }
}

function explainStaying(reason: Extract<WaitReason, { kind: 'pods-staying' }>): Explanation {
  const { budget, needed, elsewhere, returned } = reason;
  const how = returned ? 'came back despite the cordon' : 'belongs to the node';
  const figures = `budget ${budget} needs ${count(needed, 'healthy pod')} and has ${elsewhere} elsewhere`;
  const mend = returned
    ? 'Narrow its tolerations, so that the cordon keeps it off the node, or loosen the budget'
    : 'Add a node that runs such a pod, or loosen the budget';
  const edit = kubectl('Loosen the budget:', 'edit', 'pdb', budget);
  const line = `${podsOf(reason)}: ${how}, and would stop with the machine, but ${figures}`;
  return { ...blocking(line, edit, LEAVE, FORCE, LONGER), details: [mend] };
}

function explainBudget(reason: Extract<WaitReason, { kind: 'budget' }>): Explanation {
  const { budget, needed, healthy, expected, unready, unhealthy = [] } = reason;
  const figures = `${podsOf(reason)}: budget ${budget} needs ${count(needed, 'healthy pod')} and has ${healthy}`;
  const line = unready
    ? `${figures}; the pod is itself unready${unready.why ? ` (${unready.why})` : ''}`
    : `${figures}${expected !== undefined && expected > healthy ? ` of ${expected}` : ''}, so it allows no eviction`;
  const details = unhealthy.map(describeUnhealthy);
  // To delete more pods while those that have left find no node would only make the outage larger.
  if (unhealthy.some(({ unschedulable }) => unschedulable)) {
    return { ...blocking(line, ...inspect(unhealthy), LEAVE, LONGER), details: [...details, NO_ROOM] };
  }
  if (reason.operator !== undefined) {
    const mend = `${reason.operator} owns the budget, and its operator may yet move the pod. If not, ask that operator why`;
    return { ...blocking(line, ...inspect(unhealthy), LEAVE, FORCE, LONGER), details: [...details, mend] };
  }
  if (needed >= (expected ?? Infinity) && !unready) {
    const mend = `It would allow none even with every pod healthy. ${howToMakeRoom(reason)}`;
    const edit = kubectl('Loosen the budget:', 'edit', 'pdb', budget);
    return { ...blocking(line, edit, LEAVE, FORCE, LONGER), details: [...details, mend] };
  }
  return { ...blocking(line, ...inspect(unready ? [reason] : unhealthy), LEAVE, FORCE, LONGER), details };
}
