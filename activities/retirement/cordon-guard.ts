import type { Node } from '../../model/clients/kubernetes';
import { isIsolated, isolated, retirementMarkOf } from '../../model/retirement/marks';
import { SECOND } from '../../model/runtime/duration';
import { waiting } from '../../model/status/progress';
import type { Task } from '../runtime/task';

const QUICK_TIMES = 3;
const PAUSE_MS = 30 * SECOND;

/** Cordons a node again that somebody has uncordoned in mid-drain. Its evicted pods would otherwise come back for ever. */
export class CordonGuard {
  private times = 0;
  private lastAt = 0;

  constructor(private readonly task: Task) {}

  /**
   * Returns until when the drain has to wait, if it does. Against a controller that keeps lifting the cordon it slows
   * down and says so, unless the drain is `imposed` and has no time for that.
   */
  async keep(node: Node, imposed: boolean): Promise<number | undefined> {
    const mark = retirementMarkOf(node.annotations);
    if (!mark || isIsolated(node)) return undefined;
    await this.task.keepActive();
    if (this.times >= QUICK_TIMES && Date.now() < this.lastAt + PAUSE_MS) {
      if (imposed) return undefined;
      // Going idle would lose the count.
      this.task.keepActiveFrom(0);
      this.task.report(waiting({ kind: 'uncordoned', times: this.times + 1 }));
      return this.lastAt + PAUSE_MS;
    }
    const again = (current: Node) =>
      retirementMarkOf(current.annotations)?.epoch === mark.epoch
        ? isolated(current, { ...mark, leaveBalancers: false })
        : undefined;
    await this.task.cluster.editNode(node, again, this.task.signal);
    this.times += 1;
    this.lastAt = Date.now();
    // The mark may have changed meanwhile, so the drain looks at the Node again before it evicts.
    return this.lastAt;
  }
}
