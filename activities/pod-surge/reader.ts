import type { V1Deployment, V1Namespace, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { type Deployment, nameOf, type Pod } from '../../model/clients/kubernetes';
import { lastingClaimsOf } from '../../model/pod-surge/eligibility';
import { type NamedSelector, ownersOf, type SurgeFacts } from '../../model/pod-surge/facts';
import { SURGE_ANNOTATION } from '../../model/pod-surge/mark';
import { SECOND } from '../../model/runtime/duration';
import { groupBy, unique } from '../../model/runtime/lists';
import { truncate } from '../../model/runtime/text';
import type { Clients } from '../clients';
import { podsSurgedFor, replicaSetsOf } from '../clients/kubernetes/cluster';
import { Denial } from '../runtime/refusal';
import { inParallel } from '../runtime/time';
import { selectorsOfPolicy, selectorsOfService, toDeployment } from './convert';

/** How long an answer is used before it is asked for again. */
export const FRESH_MS = 10 * SECOND;

type Answer<T> = { at: number; stamp: string; value?: T; denial?: string };

/**
 * Reads what one drain or plan needs for pod surge. Nothing here is watched but ReplicaSets, so the rights may be
 * missing, or be granted in some namespaces only. While nobody asks for a surge, it reads only the namespaces.
 */
export class SurgeReader {
  private readonly answers = new Map<string, Answer<unknown>>();

  constructor(private readonly cluster: Clients['cluster']) {}

  /** The facts about these pods. Those about pods and ReplicaSets are live. */
  async factsFor(here: Pod[], byDefault: boolean): Promise<SurgeFacts> {
    const { api } = this.cluster;
    const [pods, replicaSets] = await Promise.all([this.cluster.pods.view(), this.cluster.replicaSets.view()]);
    const find = <T>(path: string) => api.find<T>(path);
    const annotations = new Map<string, string | undefined>();
    const denials = new Map<string, string>();
    const deployments = new Map<string, Deployment>();
    const selectors = new Map<string, NamedSelector[]>();
    const shared = new Set<string>();
    const facts: SurgeFacts = {
      byDefault,
      annotationOn: (namespace) => annotations.get(namespace),
      denialIn: (namespace) => denials.get(namespace),
      deployment: (uid) => deployments.get(uid),
      replicaSet: (uid) => replicaSets.at(uid)[0],
      replicaSetsOf: (uid) => replicaSets.at(replicaSetsOf(uid)),
      markedOf: (uid) => pods.at(podsSurgedFor(uid)),
      selectorsIn: (namespace) => selectors.get(namespace) ?? [],
      isShared: (claim) => shared.has(claim),
    };

    const candidates = here.filter((pod) => !pod.deletion && ownersOf(pod, facts));
    await inParallel([...groupBy(candidates, ({ namespace }) => namespace)], 8, async ([namespace, own]) => {
      const read = async <T>(path: string, ask: (path: string) => Promise<T>, stamp = '') => {
        const { value, denial } = await this.answerTo(path, ask, stamp);
        if (denial !== undefined && !denials.has(namespace)) denials.set(namespace, denial);
        return value;
      };
      const listed = (convert: (raw: never) => NamedSelector[]) => async (path: string) =>
        (await api.list(path, convert)).items.flat();
      const core = `/api/v1/namespaces/${namespace}`;
      annotations.set(namespace, (await read(core, find<V1Namespace>))?.metadata?.annotations?.[SURGE_ANNOTATION]);
      const asking = own.filter((pod) => mayAsk(pod, facts));
      if (asking.length === 0) return;

      const owners = new Map(
        asking.flatMap((pod) => ownersOf(pod, facts)?.deployment ?? []).map(({ uid, name }) => [uid, name]),
      );
      await inParallel([...owners], 8, async ([uid, name]) => {
        // A scaling, a rollout, a deletion or a new annotation shows in the ReplicaSets, and is then read at once.
        const stamp = JSON.stringify(facts.replicaSetsOf(uid));
        const path = `/apis/apps/v1/namespaces/${namespace}/deployments/${encodeURIComponent(name)}`;
        const raw = await read(path, find<V1Deployment>, stamp);
        if (raw?.metadata?.uid === uid) deployments.set(uid, toDeployment(raw));
      });
      await inParallel(unique(asking.flatMap(lastingClaimsOf)), 8, async (name) => {
        const claim = await read(`${core}/persistentvolumeclaims/${name}`, find<V1PersistentVolumeClaim>);
        if (isShareable(claim?.spec?.accessModes ?? [])) shared.add(nameOf({ namespace, name }));
      });
      const found = await Promise.all([
        read(`${core}/services`, listed(selectorsOfService)),
        read(`/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies`, listed(selectorsOfPolicy)),
      ]);
      selectors.set(
        namespace,
        found.flatMap((each) => each ?? []),
      );
    });
    return facts;
  }

  private async answerTo<T>(path: string, ask: (path: string) => Promise<T>, stamp: string): Promise<Answer<T>> {
    const known = this.answers.get(path) as Answer<T> | undefined;
    if (known?.stamp === stamp && Date.now() < known.at + FRESH_MS) return known;
    const answer: Answer<T> = { at: Date.now(), stamp };
    try {
      answer.value = await ask(path);
    } catch (error) {
      if (!(error instanceof Denial)) throw error;
      answer.denial = truncate(error.message, 400);
    }
    this.answers.set(path, answer);
    return answer;
  }
}

/** Whether it is worth reading the pod's Deployment. A ReplicaSet's copy of the annotation may be out of date. */
function mayAsk(pod: Pod, facts: SurgeFacts): boolean {
  const copy = facts.replicaSet(ownersOf(pod, facts)?.replicaSet.uid ?? '')?.surgeAnnotation;
  const said = [pod.surgeAnnotation, copy, facts.annotationOn(pod.namespace)];
  return facts.byDefault || pod.surge !== undefined || said.some((value = 'false') => value !== 'false');
}

const isShareable = (modes: string[]) => modes.includes('ReadWriteMany') || modes.join() === 'ReadOnlyMany';
