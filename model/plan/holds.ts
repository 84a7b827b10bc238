import { type Budget, nameOf, type Pod } from '../clients/kubernetes';
import { troubleOfSurge } from '../pod-surge/forecast';
import type { Obstacle } from '../retirement/obstacles';
import { isReplicated } from '../retirement/pods';
import { count } from '../runtime/text';
import type { PodReason } from '../status/wait-reasons';
import { explain } from '../status/wait-words';
import { howToMakeRoom } from '../status/wait-words-pods';
import type { Trouble } from './trouble';

/** Names the admission webhook that watches a pod's evictions, if there is one. */
export type WebhookOf = (pod: Pod) => string | undefined;

/** What a plan says of a pod that the drain would wait for. Where it can, it uses the words of the status. */
export function troubleOfHold(obstacle: Obstacle, reason: PodReason, webhookOf: WebhookOf): Trouble {
  const { pod } = obstacle;
  const { line, details = [] } = explain(reason);
  const inStatusWords = [line.replace(/^: /, ''), ...details].join('. ');
  switch (obstacle.kind) {
    case 'protected':
      return [
        pod.protectedUntil === Infinity && !isJob(pod) ? 'blocker' : 'warning',
        'do-not-disrupt',
        'annotated do-not-disrupt, and so awaited. Remove that, or set doNotDisrupt: Evict',
      ];
    case 'awaited':
      return isReplicated(pod)
        ? ['blocker', 'endless-wait', 'method Wait would await it for ever. Use ignoreNamespaces or ignorePodsLabels']
        : ['warning', 'wait', 'method Wait would await its end'];
    case 'budgets':
      return ['blocker', 'two-budgets', `${inStatusWords}. Narrow a selector`];
    case 'budget':
      if (reason.kind !== 'budget') return ['blocker', 'budget', inStatusWords];
      return troubleOfOperator(obstacle.budget, webhookOf(pod)) ?? ['blocker', 'budget', whyExhausted(reason)];
    case 'surge':
      return troubleOfSurge(obstacle.wait, inStatusWords);
    case 'staying':
      return ['blocker', 'budget', inStatusWords.replace('came back', 'would come back')];
    default:
      return ['blocker', obstacle.kind, inStatusWords];
  }
}

const isJob = ({ owner }: Pod) => owner?.kind === 'Job';

function troubleOfOperator(budget: Budget, webhook: string | undefined): Trouble | undefined {
  const held = `budget ${nameOf(budget)} allows no disruption`;
  if (budget.operator !== undefined && budget.needed >= budget.expected) {
    const what = `${held}, but ${budget.operator} owns it, and its operator may move the pod once the node is cordoned`;
    return ['warning', 'operator-budget', `${what}. If it does not, the drain waits`];
  }
  if (!budget.forbidsAll || webhook === undefined) return undefined;
  const what = `${held}, but webhook ${webhook} sees each eviction, and may move the pod itself`;
  return ['warning', 'eviction-webhook', `${what}. If it does not, the drain waits`];
}

function whyExhausted(reason: Extract<PodReason, { kind: 'budget' }>): string {
  const { budget, needed, healthy, expected = Infinity, unready, unhealthy = [] } = reason;
  const figures = `budget ${budget} needs ${count(needed, 'healthy pod')} and has ${healthy}`;
  if (unhealthy.some(({ unschedulable }) => unschedulable)) {
    const stuck = `budget ${budget} would allow no further disruption, since the cluster has no room for some of its pods`;
    const scheduler = unhealthy.find(({ why }) => why?.includes(':'));
    const already = scheduler ? ` (${scheduler.pod} is Pending: ${scheduler.why ?? ''})` : '';
    return `${stuck}${already}. Add a node that fits them, or free some room`;
  }
  if (needed >= expected) return `${figures}, so it allows no disruption. ${howToMakeRoom(reason)}`;
  const [sick] = unhealthy;
  const cause = sick
    ? `${sick.pod} is ${sick.state}${sick.why ? `: ${sick.why}` : ''}. Mend that`
    : unready
      ? `It is itself not Ready${unready.why ? `: ${unready.why}` : ''}. Mend that, or set unhealthyPodEvictionPolicy: AlwaysAllow`
      : 'Some of its pods are missing, or would not be made again. Add a replica, or loosen the budget';
  return `${figures}, so it allows no disruption. ${cause}`;
}
