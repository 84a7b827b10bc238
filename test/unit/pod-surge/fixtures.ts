import { pod } from '../fixtures';

export const DEPLOYMENT = { name: 'web', uid: 'deployment' };
export const REPLICA_SET = { name: 'web-1', uid: 'set' };
const MARK = { version: 1, workflow: 'node/x/i-1', deployment: DEPLOYMENT, replicaSet: REPLICA_SET };

export const replica = (name, fields = {}) =>
  pod(name, {
    ...{ version: '1', readySince: 0, owner: { kind: 'ReplicaSet', ...REPLICA_SET } },
    labels: { app: 'web', 'pod-template-hash': '1' },
    ...fields,
  });
export const queued = (name, version, fields = {}) =>
  replica(name, { version, surge: { ...MARK, pod: name }, ...fields });
export const released = (name, version, { replicas = 1, unavailable = [], ...fields } = {}) =>
  pod(name, { version, surge: { ...MARK, pod: name, released: { hash: '1', replicas, unavailable } }, ...fields });

/** The facts of one Deployment that has these pods. By default the request asks for a surge. */
export function surgeFacts(pods, given = {}) {
  const { deployment = {}, replicaSet = {}, moreSets = [], selectors = [], shared = [], byDefault = true } = given;
  const own = { ...DEPLOYMENT, namespace: 'shop', replicas: 1, maxSurge: 1, recreate: false, minReadyMs: 0 };
  const sets = [{ ...REPLICA_SET, replicas: 1, deployment: DEPLOYMENT, ...replicaSet }, ...moreSets];
  return {
    byDefault,
    annotationOn: () => given.namespace,
    denialIn: () => given.denial,
    deployment: () => (deployment === null || given.denial ? undefined : { ...own, ...deployment }),
    replicaSet: (uid) => sets.find((each) => each.uid === uid),
    replicaSetsOf: () => sets,
    markedOf: () => pods.filter(({ surge }) => surge),
    selectorsIn: () => selectors,
    isShared: (claim) => shared.includes(claim),
  };
}
