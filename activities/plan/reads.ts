import type { V1Job, V1PodFailurePolicyRule, V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import { nameOf, type Node, type Pod, type Volume } from '../../model/clients/kubernetes';
import { selects } from '../../model/clients/label-selector';
import type { WebhookOf } from '../../model/plan/holds';
import type { Job } from '../../model/plan/jobs';
import { isFinished } from '../../model/retirement/pods';
import { toVolume } from '../clients/kubernetes/convert';
import { readVolumesOf } from '../retirement/volumes';
import { Denial } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';

// What only a plan reads. The first release's role allows none of it, so each has an answer for a worker that lacks it.

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';
/** What a container ends with on SIGTERM and on SIGKILL. */
const SIGNAL_EXIT_CODES = [143, 137];

export function unlessDenied<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => {
    if (!(error instanceof Denial)) throw error;
    return undefined;
  });
}

/** The bound volumes that outlive their pods. Without the right to list them, those of pods on these nodes or on none. */
export async function readBoundVolumes(task: Task, nodes: Node[]): Promise<Volume[]> {
  const pods = await task.cluster.pods.view();
  const here = nodes.flatMap(({ name }) => pods.at(name));
  const listed = await unlessDenied(task.cluster.api.list('/api/v1/persistentvolumes', toVolume));
  if (listed) {
    const ephemeral = new Set(
      here.flatMap((pod) => (pod.ephemeralClaims ?? []).map((name) => nameOf({ ...pod, name }))),
    );
    return listed.items.filter(({ claim }) => claim !== undefined && !ephemeral.has(claim));
  }
  const volumes = new Map<string, Volume>();
  const users = [...here, ...pods.all().filter(({ nodeName }) => !nodeName)].filter(({ claims }) => claims.length > 0);
  await inParallel(users, 16, async (pod) => {
    for (const volume of await readVolumesOf(task, pod)) volumes.set(volume.name, volume);
  });
  return [...volumes.values()];
}

/** The Jobs of these pods, by UID. */
export async function readJobs({ cluster }: Task, pods: Pod[]): Promise<Map<string, Job>> {
  const paths = new Map(
    pods.flatMap((pod) =>
      pod.owner?.kind === 'Job' && !isFinished(pod)
        ? [[pod.owner.uid, `/apis/batch/v1/namespaces/${pod.namespace}/jobs/${pod.owner.name}`] as const]
        : [],
    ),
  );
  const jobs = new Map<string, Job>();
  await inParallel([...paths], 16, async ([uid, path]) => {
    const job = await unlessDenied(cluster.api.find<V1Job>(path));
    if (job) jobs.set(uid, toJob(job));
  });
  return jobs;
}

export function toJob({ spec, status }: V1Job): Job {
  const action = spec?.podFailurePolicy?.rules.find(matchesEviction)?.action;
  return {
    retriesLeft: spec?.backoffLimitPerIndex ?? Math.max(0, (spec?.backoffLimit ?? 6) - (status?.failed ?? 0)),
    onDisruption: action === 'Ignore' ? 'Ignore' : action?.startsWith('Fail') ? 'Fail' : 'Count',
  };
}

function matchesEviction({ onPodConditions = [], onExitCodes }: V1PodFailurePolicyRule): boolean {
  if (!onExitCodes) return onPodConditions.some(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  return SIGNAL_EXIT_CODES.some((code) => onExitCodes.values.includes(code) === (onExitCodes.operator === 'In'));
}

/** Finds the webhooks that are there for evictions. Policy engines see them too, among everything else, and move no pod. */
export async function readEvictionWebhooks({ cluster }: Task): Promise<WebhookOf> {
  const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
  const listed = await unlessDenied(cluster.api.list(path, (raw: V1ValidatingWebhookConfiguration) => raw.webhooks));
  const webhooks = (listed?.items ?? [])
    .flatMap((each) => each ?? [])
    .filter(({ rules = [] }) => {
      const resources = rules.flatMap((rule) => rule.resources ?? []);
      return resources.includes('pods/eviction') && resources.every((resource) => resource.startsWith('pods'));
    });
  // Of a namespace's labels only its name is known here, so a selector of any other is taken to match.
  return ({ namespace }) =>
    webhooks.find(({ namespaceSelector: { matchLabels = {}, matchExpressions = [] } = {} }) => {
      const byName = matchExpressions.filter(({ key }) => key === NAMESPACE_NAME);
      const isNamed = (matchLabels[NAMESPACE_NAME] ?? namespace) === namespace;
      return isNamed && selects({ matchExpressions: byName }, { [NAMESPACE_NAME]: namespace });
    })?.name;
}
