// The workflows of the task queue that every worker polls. They are bundled by themselves too, so that queue runs no other.

export { rollOut } from './roll-out';

/** Its record in Temporal is all that it is for. */
export async function announceCluster(): Promise<void> {}
