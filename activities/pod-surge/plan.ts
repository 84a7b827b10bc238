import { type Deployment, nameOf, type Pod } from '../../model/clients/kubernetes';
import { eligibilityOf } from '../../model/pod-surge/eligibility';
import { ownersOf, type SurgeFacts } from '../../model/pod-surge/facts';
import { adviceOn, listSurges } from '../../model/pod-surge/forecast';
import type { Quota } from '../../model/pod-surge/quota';
import { ModelSurges } from '../../model/pod-surge/model-surges';
import type { ModelCluster, ClusterState } from '../../model/plan/model-cluster';
import type { Incident, Work } from '../../model/plan/model-drain';
import { isReplicated } from '../../model/retirement/pods';
import { groupBy, unique } from '../../model/runtime/lists';
import { unlessDenied } from '../plan/reads';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';
import { toQuotas } from './convert';
import { SurgeReader } from './reader';

/** Models the whole work on a fresh copy of the cluster, with these surges. */
type ModelWork = (
  surgesOn: (cluster: ModelCluster) => ModelSurges,
) => Promise<{ incidents: Incident[]; surges: ModelSurges }>;

/**
 * Models the work with the surges that it asks for. If a pod would go down or block all the same, it models it once
 * more, to see whether a surge would avoid that. `here` are the pods on the nodes that are to be drained.
 */
export async function modelWithSurges(task: Task, work: Work, state: ClusterState, here: Pod[], modelWork: ModelWork) {
  const reader = new SurgeReader(task.cluster);
  const run = async (pods: Pod[], facts: SurgeFacts) => {
    const read = pods.filter((pod) => facts.deployment(ownersOf(pod, facts)?.deployment.uid ?? ''));
    const quotas = await readQuotas(task, unique(read.map(({ namespace }) => namespace)));
    return modelWork((cluster) => new ModelSurges(cluster, facts, quotas));
  };
  const asked = await reader.factsFor(here, work.policy.podSurge ?? task.settings.podSurge);
  const { incidents, surges } = await run(here, asked);

  const budgets = groupBy(state.budgets, ({ namespace }) => namespace);
  const eligibility = (pod: Pod) =>
    eligibilityOf(pod, { now: Date.now(), budgets: budgets.get(pod.namespace) ?? [], localVolumesOf: () => [] }, asked);
  const hurt = incidents.filter(couldBeAvoided).map(({ pod }) => pod);
  const unasked = hurt.filter((pod) => ownersOf(pod, asked) && eligibility(pod).is === 'off');
  const helped = new Set<string>();
  let lacksRights: SurgeFacts['denialIn'] = () => undefined;
  if (unasked.length > 0 && !asked.byDefault) {
    const owners = new Set(unasked.map(({ owner }) => owner?.uid));
    // Those that ask already are surged this time too.
    const pods = here.filter((pod) => owners.has(pod.owner?.uid) || eligibility(pod).is === 'fit');
    const supposed = await reader.factsFor(pods, true);
    lacksRights = supposed.denialIn;
    const trial = await run(pods, withGuesses(supposed, pods));
    for (const pod of trial.surges.released) helped.add(nameOf(pod));
    for (const { pod } of trial.incidents) helped.delete(nameOf(pod));
  }
  const advice = new Map(
    hurt.map((pod) => [nameOf(pod), adviceOn(eligibility(pod), helped.has(nameOf(pod)), !!lacksRights(pod.namespace))]),
  );
  return {
    incidents,
    adviceFor: (incident: Incident) => (couldBeAvoided(incident) ? advice.get(nameOf(incident.pod)) : undefined),
    podSurge: listSurges(surges.released, here, eligibility, asked),
  };
}

const couldBeAvoided = (incident: Incident) =>
  isReplicated(incident.pod) &&
  (incident.is === 'outage' || (incident.is === 'held' && incident.obstacle.kind === 'budget'));

/** For advice alone: where the worker may not read a Deployment, its ReplicaSet tells how it was when last scaled. */
function withGuesses(facts: SurgeFacts, pods: Pod[]): SurgeFacts {
  const guesses = new Map<string, Deployment>();
  for (const { owner, namespace } of pods.filter((pod) => facts.denialIn(pod.namespace))) {
    const { deployment, replicas = 0, maxSurge = 0, surgeAnnotation } = facts.replicaSet(owner?.uid ?? '') ?? {};
    if (!deployment) continue;
    const rest = { recreate: false, minReadyMs: 0 };
    guesses.set(deployment.uid, { ...deployment, namespace, replicas, maxSurge, surgeAnnotation, ...rest });
  }
  return { ...facts, denialIn: () => undefined, deployment: (uid) => facts.deployment(uid) ?? guesses.get(uid) };
}

async function readQuotas({ cluster }: Task, namespaces: string[]): Promise<Quota[]> {
  const quotas: Quota[] = [];
  await inParallel(namespaces, 8, async (namespace) => {
    const listed = await unlessDenied(cluster.api.list(`/api/v1/namespaces/${namespace}/resourcequotas`, toQuotas));
    quotas.push(...(listed?.items.flat() ?? []));
  });
  return quotas;
}
