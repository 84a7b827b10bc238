import type { Orders } from '../../model/retirement/orders';
import type { WaitReason } from '../../model/status/wait-reasons';
import type { Cycle } from '../cycle/cycle';
import type { Retirement } from '../retirement/retirement';

/** What a gate says of starting further nodes. `atMost` is how many may start all the same. */
export type Verdict =
  /** `atMost` defaults to any number. */
  | { is: 'pass'; atMost?: number }
  /** The status shows the reason. `atMost` defaults to the detached nodes, which must not be left outside their groups. */
  | { is: 'wait'; reason: WaitReason; atMost?: number }
  /** The cycle fails with this message, and heals. */
  | { is: 'fail'; message: string };

export const PASS: Verdict = { is: 'pass' };

/**
 * Something that can hold work back. A gate has only the members that it needs, and keeps what it has to remember in
 * `CycleState`, or in a retirement's `Done`.
 */
export interface Gate {
  /**
   * Reads the outside world at the start of each turn of the cycle, so that `ask` need not. The whole turn waits for it,
   * so an activity that gets no answer must return that as its reading. One that throws is retried without end.
   * With nothing to read it returns no promise, since each await counts in a replay.
   */
  read?: (cycle: Cycle) => Promise<void> | undefined;
  /**
   * Answers from the cycle's state alone, and changes nothing. The status query asks too, even before `state.request`
   * has been read.
   */
  ask?: (cycle: Cycle) => Verdict;
  /** When it has to be read or asked again although nothing has happened, by the wall clock. */
  dueAt?: (cycle: Cycle) => number | undefined;
  /** Moves the gate's own state on, at the end of each turn of a cycle that is not paused. */
  update?: (cycle: Cycle) => void;
  /** Asked once no node is left. False keeps the cycle running. */
  mayEnd?: (cycle: Cycle) => boolean;
  /** Cancels what `read` has left running, once the cycle has stopped replacing nodes. */
  stop?: () => void;
  /** For a gate that hands out something scarce: which of these instances may start now. */
  reserve?: (cycle: Cycle, instanceIds: string[]) => Promise<string[]>;
  /** Gives back what `reserve` took for the nodes that have finished. */
  cancelReservations?: (cycle: Cycle) => Promise<void>;
  /** For a gate that guards each node, whether a cycle or a person retires it. */
  node?: NodeGuard;
}

export interface NodeGuard {
  /** Returns when the node may be disturbed, or throws. It is called before the cordon, and again after the drain. */
  enter: (run: Retirement, orders: Orders) => Promise<void>;
  /** Once the node has gone or is drained: returns when what it guards has recovered. */
  awaitRecovery: (run: Retirement) => Promise<void>;
  /** Undoes `enter`, when the node is restored. */
  leave: (run: Retirement) => Promise<void>;
}
