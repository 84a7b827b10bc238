import { nameOf, type Pod } from '../clients/kubernetes';
import type { PlannedSurges } from '../plan/plan';
import type { Trouble } from '../plan/trouble';
import { isReplicated } from '../retirement/pods';
import { groupBy, unique } from '../runtime/lists';
import type { SurgeWait } from '../status/wait-reasons';
import type { Eligibility, Unfit } from './eligibility';
import { ownersOf, type SurgeFacts } from './facts';
import { HASH_LABEL, SURGE_ANNOTATION } from './mark';
import { GRANT_RIGHTS, OPT_OUT } from './waits';

/** Of each list, so that a plan fits in a payload. */
const MOST_LISTED = 500;

const UNFIT = {
  annotation: `its annotation ${SURGE_ANNOTATION} is neither "true" nor "false"`,
  'no-deployment': 'it is not run by a Deployment',
  recreate: 'its strategy is Recreate',
  'max-surge': 'its maxSurge is 0',
  rollout: 'a rollout of it is in progress',
  protected: 'it is annotated do-not-disrupt',
  stays: 'it is tied to its node, or tolerates the cordon',
  budgets: 'it is under more than one budget',
  disk: 'it has a disk that only one node can use',
};

/** Completes "it is not surged, since". */
export function describeUnfit(unfit: Unfit): string {
  if (unfit.why === 'claim') return `two nodes cannot mount its claim ${unfit.claim}`;
  if (unfit.why === 'selector') return `${unfit.of} selects on ${HASH_LABEL}`;
  if (unfit.why === 'anti-affinity') return `its anti-affinity allows one pod for each ${unfit.topologyKey}`;
  return UNFIT[unfit.why];
}

/** What a plan says of a pod that would wait for its surge. `inStatusWords` is what the status would say. */
export function troubleOfSurge(wait: SurgeWait, inStatusWords: string): Trouble {
  if (wait.kind === 'surge-denied') return ['blocker', 'pod-surge', inStatusWords];
  if (wait.kind === 'surge-starting') {
    const keeps = 'would be kept until the timeout, since its successor could not start';
    if (wait.notCreated !== undefined) {
      return ['blocker', 'pod-surge', `${keeps}: ${wait.notCreated}. Make room for one more pod, or ${OPT_OUT}`];
    }
    if (wait.unhealthy?.some(({ unschedulable }) => unschedulable)) {
      return ['blocker', 'pod-surge', `${keeps}: no node would have room for it. Add one that fits it, or ${OPT_OUT}`];
    }
  }
  return ['warning', 'pod-surge', `would wait for a surge that is under way: ${inStatusWords}`];
}

/** What a plan adds to the outage or the budget of a pod that is not surged. */
export function adviceOn(eligibility: Eligibility, wouldHelp: boolean, lacksRights: boolean): string | undefined {
  if (eligibility.is === 'unfit') return `It is not surged, since ${describeUnfit(eligibility)}`;
  if (!wouldHelp) return undefined;
  const how = `pass --pod-surge, or annotate its Deployment ${SURGE_ANNOTATION}=true`;
  return lacksRights
    ? `Pod surge should avoid that. ${GRANT_RIGHTS}. Then ${how}`
    : `Pod surge would avoid that: ${how}`;
}

/** `undefined` if none of the pods that leave asks for a surge. */
export function listSurges(
  released: Pod[],
  leaving: Pod[],
  eligibilityOf: (pod: Pod) => Eligibility,
  facts: SurgeFacts,
): PlannedSurges | undefined {
  const workloadOf = (pod: Pod) => {
    const deployment = ownersOf(pod, facts)?.deployment;
    const { kind = '', name = '' } = deployment ? { kind: 'Deployment', ...deployment } : (pod.owner ?? {});
    return `${kind} ${nameOf({ ...pod, name })}`;
  };
  const listed = <T extends { workload: string }>(entries: T[]) =>
    entries.sort((a, b) => a.workload.localeCompare(b.workload)).slice(0, MOST_LISTED);
  const surged = [...groupBy(released, workloadOf)].map(([workload, pods]) => ({
    workload,
    pods: unique(pods.map(({ name }) => name)).length,
    maxSurge: facts.deployment(pods[0]?.surge?.deployment.uid ?? '')?.maxSurge ?? 1,
  }));
  const notSurged = [...groupBy(leaving.filter(isReplicated), workloadOf)].flatMap(([workload, pods]) => {
    const unfit = pods.map(eligibilityOf).find((each) => each.is === 'unfit');
    return unfit ? { workload, why: describeUnfit(unfit) } : [];
  });
  return surged.length + notSurged.length > 0 ? { surged: listed(surged), notSurged: listed(notSurged) } : undefined;
}
