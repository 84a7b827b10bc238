import { isHealthy } from '../../../sandbox';
import { hookStage } from '../intake/stage';

export const ASKS = { 'noderoll.dev/surge': 'true' };

export const isReleased = ({ metadata }) => !metadata.deletionTimestamp && !metadata.labels['pod-template-hash'];
export const waitingFor = (status) => status.nodes.flatMap((node) => node.waitingFor).join('\n');

/** A stage in whose namespace, and no other, the chart has granted the rights for pod surge. */
export async function surgeStage(rig, name, { granted = true, ...group } = {}) {
  const stage = await hookStage(rig, name, { hook: null, ...group });
  const { sandbox } = rig;
  const grant = () => rig.grant({ rbac: { podSurge: [name] } });
  if (granted) await grant();
  const [node] = stage.nodes;
  const pathOf = (app) => `/apis/apps/v1/namespaces/${name}/deployments/${app}`;
  return {
    ...stage,
    node,
    grant,
    pathOf,
    /** What the audit has to allow after `drain`, and after one that was undone. */
    drained: { cordoned: [node.name], capacityDip: { [name]: 1 } },
    restored: { capacityDip: { [name]: 1 } },
    /** One replica on the first node that asks for a surge, under `minAvailable: 1`, with a Service. */
    async addSolo(app, spec = {}) {
      const given = { replicas: 1, on: node.name, budget: { minAvailable: 1 }, deployment: { annotations: ASKS } };
      await stage.addApp(app, { ...given, ...spec });
      await sandbox.addService({ namespace: name, name: app });
      return stage.pods(app)[0];
    },
    /** The pods that come from now on behave so. Returns what undoes that. */
    successors(behaviour) {
      const known = new Set(stage.pods().map(({ metadata }) => metadata.uid));
      return sandbox.kubelets.when(
        ({ metadata }) => metadata.namespace === name && !known.has(metadata.uid),
        behaviour,
      );
    },
    untilReleased: () =>
      stage.until('a pod is released', () => stage.pods().some(isReleased) && stage.pods().length > 1),
    /** Waits until the Deployment has these pods and no others, each in its ReplicaSet and serving. */
    untilOnly: (...pods) =>
      stage.until('only the old pods are left', () => {
        const uids = (all) =>
          all
            .map(({ metadata }) => metadata.uid)
            .sort()
            .join();
        const isOwned = ({ metadata }) => metadata.ownerReferences.map(({ kind }) => kind).join() === 'ReplicaSet';
        return uids(stage.pods()) === uids(pods) && stage.pods().every((pod) => isHealthy(pod) && isOwned(pod));
      }),
    /** The workers' writes in the namespace to anything but pods. */
    otherWrites: () =>
      sandbox.proxy.calls.filter(
        ({ method, path }) => method !== 'GET' && path.includes(`/namespaces/${name}/`) && !path.includes('/pods/'),
      ),
  };
}
