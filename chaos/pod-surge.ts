import type { DeploymentSpec } from '../sandbox';
import { Random } from '../sandbox/random';
import type { Scenario } from './scenarios';
import { LONG_WAIT, type TestGroup } from './test-group';

const APP = 'solo';

/** A Deployment on the group's first node that asks for pod surge, and a Service that has to stay up. */
async function addSurged(group: TestGroup, { deployment, ...spec }: Partial<DeploymentSpec> = {}, hasBudget = true) {
  const { sandbox } = group.bench;
  const app = { namespace: group.name, name: APP };
  const annotations = { 'noderoll.dev/surge': 'true' };
  const pods = await sandbox.addDeployment({
    ...app,
    ...spec,
    on: group.nodes[0]?.name,
    deployment: { ...deployment, annotations },
  });
  if (hasBudget) await sandbox.addBudget({ ...app, minAvailable: pods.length });
  await sandbox.addService(app);
}

/** The successor never starts, so the abort finds the old pod released. */
async function abortInMidSurge(group: TestGroup): Promise<void> {
  const { sandbox } = group.bench;
  const [old] = sandbox.podsOf(group.name, APP);
  sandbox.kubelets.when(
    ({ metadata }) =>
      metadata.namespace === group.name && metadata.labels?.app === APP && metadata.uid !== old?.metadata.uid,
    { startMs: Infinity },
  );
  await group.startCycle({});
  const isLast = () =>
    sandbox.podsOf(group.name, APP).length === 2 &&
    sandbox.podsOf(group.name, 'web').every(({ spec }) => spec.nodeName !== old?.spec.nodeName) &&
    sandbox.aws.targets().every(({ id }) => id !== group.nodes[0]?.instanceId);
  await sandbox.until('the node waits only for the successor', isLast, LONG_WAIT);
  await group.signal('abort');
}

const points = /pod|evict/;

export const POD_SURGE_SCENARIOS: Record<string, Scenario> = {
  'pod-surge': { prepare: addSurged, begin: (group) => group.startCycle({}), ends: 'Successful', points },
  'pod-surge-abort': { prepare: addSurged, begin: abortInMidSurge, ends: 'Aborted', points },
};

/** Most seeds get a Deployment that only a surge can move without a gap. */
export async function drawPodSurge(group: TestGroup, seed: number): Promise<void> {
  const random = new Random(seed, 'pod-surge');
  const replicas = random.pick([0, 1, 1, 1, 2, 3]);
  if (replicas === 0) return;
  const [maxSurge, minReadySeconds] = [random.pick([1, '100%']), random.pick([0, 0, 1])];
  const [startMs, hasBudget] = [random.between(50, 1500), random.pick([true, true, false])];
  group.log(`pod surge: ${JSON.stringify({ replicas, maxSurge, minReadySeconds, startMs, hasBudget })}`);
  const spec = { minReadySeconds, strategy: { rollingUpdate: { maxSurge } } };
  await addSurged(group, { replicas, startMs, deployment: { spec } }, hasBudget);
}
