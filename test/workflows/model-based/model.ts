import { HOUR } from '../../../model/runtime/duration';
import type { Node } from '../harness/cluster';

/** Every pod's grace period. A deadline of ten minutes is thus due at once, and yet never passes during a test. */
export const GRACE_MS = HOUR;

/** What the test has done to a node, and so what may become of it. */
export class NodeModel {
  /** A person or AWS has a cause of its own for it, so a cycle does not answer for its loss. */
  disturbed = false;
  /** AWS has sent a notice for it. */
  noticed = false;
  /** AWS is taking it. */
  imposed = false;
  /** A drain or a notice may leave it with a plain cordon. */
  mayStayCordoned = false;
  /** No deadline that it has been given is earlier. */
  deadline = Infinity;
  /** The start of the retirement that a person has paused. */
  pausedRun?: string;
  /** How it stood when a status said that its work was paused. Unset once anything may have lifted the pause. */
  heldAs?: string;
}

/**
 * What the test has asked for, and what that allows. It is written from the manual and shares nothing with the
 * workflows. Where the outcome depends on a race, it allows both.
 */
export class Model {
  /** The ids of the cycles that have been started, oldest first. */
  readonly cycles: string[] = [];
  cyclePaused = false;
  frozen = false;
  /** How many nodes cycles that terminate first may have out, with no replacement. */
  allowedDip = 0;
  terminatesFirst = false;
  /** The earliest deadline that a cycle's termination grace period can give. */
  cycleDeadline = Infinity;
  /** Desired capacity, if only the test had changed it. */
  desired: number;
  /** How many retirements may lower it. */
  shrinks = 0;
  /** An activity that undoes something has been refused. */
  undoRefused = false;
  private readonly nodes = new Map<Node, NodeModel>();

  constructor(readonly size: number) {
    this.desired = size;
  }

  get cycle() {
    return this.cycles.at(-1);
  }

  of(node: Node): NodeModel {
    if (!this.nodes.has(node)) this.nodes.set(node, new NodeModel());
    return this.nodes.get(node);
  }

  deadlineOf(node: Node): number {
    return Math.min(this.of(node).deadline, this.cycleDeadline);
  }

  /** Call it before anything that may let paused work go on. */
  mayMove(): void {
    for (const node of this.nodes.values()) node.heldAs = undefined;
  }

  /** Call it before a cause joins the node's retirement. */
  addCause(node: Node, facts: Partial<NodeModel>, withinMs = Infinity): void {
    this.addDeadline(node, withinMs);
    Object.assign(this.of(node), { disturbed: true, pausedRun: undefined, heldAs: undefined }, facts);
  }

  addDeadline(node: Node, withinMs: number): void {
    this.of(node).deadline = Math.min(this.of(node).deadline, Date.now() + withinMs);
  }
}
