import { type Budget, nameOf, type Node, type Pod } from './cluster';
import { groupBy } from './lists';
import { describeDisruptionBudget, describeOverlap } from './obstacles';
import type { Finding } from './plan';
import { budgetsOver, isAwaited, isSpared } from './pods';
import { protectionOf } from './protection';
import type { CycleRequest } from './request';
import { some } from './text';

/** Controllers that never let their pods end. */
const ENDLESS = new Set(['ReplicaSet', 'StatefulSet', 'ReplicationController']);

export interface Outlook {
  now: number;
  nodes: Node[];
  /** The pods that would have to leave those nodes. */
  pods: Pod[];
  budgets: Budget[];
  replicasOf(uid: string): number | undefined;
}

type Trouble = [severity: Finding['severity'], kind: string, what: string];

/** What would block or hurt, by the drain's own rules, grouped by cause. */
export function foresee(request: CycleRequest, outlook: Outlook): Finding[] {
  const protectedNodes = request.drain.doNotDisrupt === 'Await' ? outlook.nodes : [];
  const troubles = [
    ...outlook.pods.flatMap((pod) =>
      troublesOf(pod, request, outlook).map((trouble) => ({ name: nameOf(pod), trouble })),
    ),
    ...protectedNodes.flatMap(({ name, annotations }) => {
      const key = protectionOf(annotations);
      const trouble: Trouble = [
        'blocker',
        'do-not-disrupt',
        `the node is annotated ${key ?? ''}. Remove that, or leave the node out`,
      ];
      return key ? [{ name, trouble }] : [];
    }),
  ];
  return [...groupBy(troubles, ({ trouble }) => trouble.join()).values()].flatMap((same) => {
    if (!same[0]) return [];
    const [severity, kind, what] = same[0].trouble;
    const message = `${some(
      same.map(({ name }) => name),
      2,
    )}: ${what}`;
    if (severity === 'warning' || request.terminationGracePeriodMs === undefined) return { severity, kind, message };
    return { severity: 'warning', kind, message: `${message}. The termination grace period would override this` };
  });
}

function troublesOf(pod: Pod, { drain }: CycleRequest, outlook: Outlook): Trouble[] {
  const troubles: Trouble[] = [];
  const budgets = pod.phase === 'Pending' || pod.deletion ? [] : budgetsOver(pod, outlook.budgets);
  const [budget] = budgets;
  if (budgets.length > 1) {
    troubles.push(['blocker', 'two-budgets', `${describeOverlap(budgets)}. Narrow a selector`]);
  } else if (budget?.allowed === 0 && (pod.ready || budget.healthy < budget.needed)) {
    const mend = budget.needed >= budget.expected ? 'Add a replica, or loosen the budget' : 'Mend its unready pods';
    troubles.push(['blocker', 'budget', `${describeDisruptionBudget(budget)}, so it allows no disruption. ${mend}`]);
  }
  if (isSpared(pod, drain, outlook.now)) {
    const severity = pod.protectedUntil === Infinity ? 'blocker' : 'warning';
    troubles.push([
      severity,
      'do-not-disrupt',
      'annotated do-not-disrupt, and so awaited. Remove that, or set doNotDisrupt: Evict',
    ]);
  }
  if (isAwaited(pod, drain, outlook.now)) {
    troubles.push(
      ENDLESS.has(pod.owner?.kind ?? '')
        ? ['blocker', 'endless-wait', 'method Wait would await it for ever. Use ignoreNamespaces or ignorePodsLabels']
        : ['warning', 'wait', 'method Wait would await its end'],
    );
    return troubles;
  }
  if (!pod.owner) troubles.push(['warning', 'no-controller', 'has no controller, so nothing would start it again']);
  if (pod.localData) troubles.push(['warning', 'local-data', 'would lose the data in its emptyDir']);
  if (pod.owner && outlook.replicasOf(pod.owner.uid) === 1) {
    troubles.push([
      'warning',
      'single-replica',
      'the only replica of its workload, which would be down while it moves',
    ]);
  }
  return troubles;
}
