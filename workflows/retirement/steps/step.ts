import type { Drain } from '../../../activities/retirement/drain';
import type { Found } from '../../../model/balancers/balancer';
import type { Orders } from '../../../model/retirement/orders';
import { reasonOf } from '../../../model/runtime/text';
import type { NodeEvent } from '../../../model/status/events';
import { wasCancelled } from '../../runtime/cancellation';
import type { Retirement } from '../retirement';

/** One step of taking a node out of service. The steps start over when the orders change, so each must be safe to repeat. */
export type RetirementStep = {
  /** It returns no promise if it has nothing to do. */
  run(run: Retirement, attempt: Attempt): Promise<void> | undefined;
  /** It is called even if `run` never was, and notes a refusal instead of throwing it. */
  undo?(run: Retirement): Promise<void> | undefined;
} & (
  | /** It runs to its end, however late. */ { atDeadline: 'finishes' }
    /** It ends early enough for the pods to get their grace. A note names what was not awaited. */
  | { atDeadline: 'is-shortened'; awaits: string }
  /** It ends at the deadline, and the node goes as it is. */
  | { atDeadline: 'ends' }
  /** No deadline overrides it. If it has not passed by then, the retirement fails and the node is restored. */
  | { atDeadline: 'fails' }
);

/** One pass through the steps, and what the earlier ones have found for the later. */
export interface Attempt {
  readonly orders: Orders;
  outcome: Outcome;
  /** No further step is run. */
  over?: boolean;
  /** It is broken, and no kubelet answers for it. Its pods serve nobody, and leave when the machine is off. */
  dead?: boolean;
  /** The pods that have to leave, as the cordon found them. */
  pods: number;
  longestGraceMs: number;
  /** The node's registrations in load balancers, once they have been searched for. */
  found?: Found[];
  outOfLoadBalancers?: boolean;
}

export type Outcome =
  | { is: 'empty'; drain: Drain }
  /** There is nothing left to protect, or no way to. */
  | { is: 'instance-gone' | 'unreachable' | 'dead' }
  | { is: 'cordoned' | 'superseded' | 'out-of-time' };

type EventKind<Reason = NodeEvent['reason']> = Reason extends `${infer Kind}Succeeded` ? Kind : never;

/** Records a Kubernetes event of each kind if the work fails. */
export async function withFailureEvent<T>(run: Retirement, kinds: EventKind[], work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!wasCancelled(error)) for (const kind of kinds) run.emitEvent(`${kind}Failed`, reasonOf(error));
    throw error;
  }
}
