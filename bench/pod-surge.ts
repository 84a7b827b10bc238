import { type DeploymentSpec, isHealthy } from '../sandbox';
import { drainWithKubectl } from './drain';
import { type Bench, type Figure, round, warmUp, withBench } from './harness';

const PODS = 8;
const START_MS = 5000;
const STOP_MS = 500;
/** Evicted one by one, each pod but the first waits for the last one's successor, and the last pod still has to stop. */
const ONE_BY_ONE = ((PODS - 1) * START_MS + STOP_MS) / 1000;

type Drain = (node: string) => Promise<number>;

/** Drains a single replica, and then 8 pods under `maxUnavailable: 1`, with pod surge and with kubectl in one sandbox. */
export function podSurge(): Promise<Figure[]> {
  return withBench({ podStartMs: START_MS, podStopMs: STOP_MS }, {}, async (bench) => {
    await warmUp(bench);
    const surge: Drain = async (node) => bench.secondsOf((await bench.noderoll.drain(node, { podSurge: true })).id);
    const kubectl: Drain = (node) => drainWithKubectl(bench, node);
    const wide = { replicas: PODS, deployment: { spec: { strategy: { rollingUpdate: { maxSurge: '100%' } } } } };
    const ourOne = await measure(bench, 'ours-one', {}, surge);
    const theirOne = await measure(bench, 'kubectl-one', {}, kubectl);
    const ours = await measure(bench, 'ours-many', wide, surge);
    const theirs = await measure(bench, 'kubectl-many', wide, kubectl);
    return [
      {
        name: 'Pod surge, one replica without an endpoint',
        value: ourOne.down,
        unit: 's',
        target: { atMost: 0 },
        detail: `noderoll ${ourOne.down} s, kubectl drain ${round(theirOne.down, 1)} s`,
      },
      {
        name: 'Pod surge, against evicting one by one',
        value: round(ours.seconds / ONE_BY_ONE),
        unit: 'of the time',
        target: { atMost: 0.25 },
        detail: `noderoll ${round(ours.seconds, 1)} s, one by one at least ${ONE_BY_ONE} s, kubectl drain ${round(theirs.seconds, 1)} s`,
      },
    ];
  });
}

/** A single replica gets no budget: under one, kubectl would never end. */
async function measure({ sandbox }: Bench, name: string, spec: Partial<DeploymentSpec>, drain: Drain) {
  const [[node]] = await Promise.all([sandbox.addGroup({ name, nodes: 2 }), sandbox.addNamespace(name)]);
  if (!node) throw new Error(`${name} has no node`);
  const web = { namespace: name, name: 'web' };
  const { length: replicas } = await sandbox.addDeployment({ ...web, on: node.name, ...spec });
  if (replicas > 1) await sandbox.addBudget({ ...web, maxUnavailable: 1 });
  await sandbox.addService(web);
  const audit = await sandbox.audit({ groups: [name], namespaces: [name] });
  const seconds = await drain(node.name);
  await sandbox.until('it is back', () => sandbox.podsOf(name).filter(isHealthy).length === replicas);
  const { endpoints } = await audit.assert({
    cordoned: [node.name],
    capacityDip: { [name]: 1 },
    servicesDown: ['web'],
  });
  const { lowest = 0, downMs = Infinity } = endpoints[`${name}/web`] ?? {};
  // However short the gap, it is not none.
  return { seconds, down: lowest > 0 ? 0 : Math.max(1, downMs) / 1000 };
}
