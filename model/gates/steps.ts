import { type Amount, type CycleRequest, resolveAmount } from '../cycle/request';

/** A point at which a cycle stops starting nodes, until it has soaked and been approved. */
export interface CycleStep {
  /** How many nodes are replaced by then, in all. */
  nodes: Amount;
  soakMs?: number;
  /** After the soak, it waits for `resume`. */
  approve?: boolean;
}

/** A canary is one step, which waits for approval unless it soaks. */
export function stepsOf({ steps, canary }: Pick<CycleRequest, 'steps' | 'canary'>): CycleStep[] {
  return steps ?? (canary ? [{ ...canary, approve: canary.soakMs === undefined }] : []);
}

/** For each step, how many of `total` nodes are replaced when it ends. */
export function stepSizes(steps: readonly CycleStep[], total: number): number[] {
  let reached = 0;
  return steps.map(({ nodes }) => (reached = Math.min(total, Math.max(reached, resolveAmount(nodes, total)))));
}
