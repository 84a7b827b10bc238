export const CLUSTER_NAME = /^\w[\w.-]{0,99}$/;

/** Each cluster has a task queue of its own, so that a worker never gets another cluster's work. */
export const taskQueueOf = (cluster: string) => `noderoll/${cluster}`;
export const clusterOfTaskQueue = (taskQueue: string) => taskQueue.replace(/^noderoll\//, '');

export const cycleId = (cluster: string, name: string) => `cycle/${cluster}/${name}`;
/** A rollback is a cycle too. No other cycle's name can have this ending. */
const ROLLBACK = ':rollback';
export const rollbackId = (cycle: string) => cycle + ROLLBACK;
export const isRollbackId = (id: string) => id.endsWith(ROLLBACK);
export const retirementId = (cluster: string, instanceId: string) => `node/${cluster}/${instanceId}`;
export const coordinatorId = (cluster: string) => `coordinator/${cluster}`;

/** The instance in a Node's provider id, `aws:///<zone>/<instance>`. */
export function instanceOfProviderId(providerId: string | undefined): string | undefined {
  return /^aws:\/\/.*\/(i-[0-9a-f]+)$/.exec(providerId ?? '')?.[1];
}
