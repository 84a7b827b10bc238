import type { FreezeOutcome } from '../../model/coordinator/freeze';
import { ANNOUNCEMENT_TYPE, clusterOfAnnouncement } from '../../model/rollout/clusters';
import { CLUSTER_NAME, clusterOfTaskQueue, taskQueueOf } from '../../model/runtime/ids';
import { unique } from '../../model/runtime/lists';
import type { Inventory } from '../../model/schedule/inventory';
import type { Attribution } from '../../model/status/status';
import { AccessError, NoderollError, NoWorkerError } from '../errors';
import type { Link } from '../runtime/connection';
import { readDuration } from '../runtime/durations';
import { freeze, type GroupsOptions, listGroups, unfreeze } from '../schedule/groups';
import { quote } from '../status/list';

/** One cluster's answer. It has either a `value` or a `problem`. */
export interface OfCluster<T> {
  cluster: string;
  value?: T;
  problem?: string;
  noWorker?: true;
}

/** What goes wrong in one cluster is part of the answer, so that it hides nothing of the others. */
export async function inCluster<T>(link: Link, cluster: string, ask: (own: Link) => Promise<T>): Promise<OfCluster<T>> {
  try {
    return { cluster, value: await ask(link.inCluster(cluster)) };
  } catch (error) {
    if (!(error instanceof NoderollError) || error instanceof AccessError) throw error;
    return { cluster, problem: error.message, ...(error instanceof NoWorkerError && { noWorker: true }) };
  }
}

/** Asks every cluster of the namespace at once. One that has no worker is named in the answer, and never left out. */
export class Clusters {
  constructor(private readonly link: Link) {}

  /** Those that have had a worker, or any workflow, within the namespace's retention period. */
  async names(): Promise<string[]> {
    const announced = await this.link.call(async (client) => {
      const ids: string[] = [];
      const query = `WorkflowType = ${quote(ANNOUNCEMENT_TYPE)}`;
      for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
      return ids;
    });
    // A worker of the first release announces nothing, so its cluster is known by its work alone.
    const queues = unique(announced.map(clusterOfAnnouncement)).map(taskQueueOf);
    for (let next = await this.queueBesides(queues); next; next = await this.queueBesides(queues)) queues.push(next);
    const names = queues.map(clusterOfTaskQueue);
    return names.filter((name) => CLUSTER_NAME.test(name)).sort();
  }

  /** Each cluster's groups and instances. A group that `groups` names need not be in every cluster. */
  async groups({ groups: wanted = [], ...options }: GroupsOptions = {}): Promise<OfCluster<Inventory>[]> {
    readDuration('The maximum age', options.maxAge);
    readDuration('The wait for a broken node', options.unhealthyAfter, 0);
    return this.each(async (own) => {
      const all = await listGroups(own, options);
      return wanted.length > 0 ? { ...all, groups: all.groups.filter(({ name }) => wanted.includes(name)) } : all;
    });
  }

  /** A cluster with no worker is not frozen, and its answer says so. */
  freeze(who: Attribution = {}): Promise<OfCluster<FreezeOutcome>[]> {
    return this.each((own) => freeze(own, who));
  }

  unfreeze(): Promise<OfCluster<FreezeOutcome>[]> {
    return this.each(unfreeze);
  }

  private async each<T>(ask: (own: Link) => Promise<T>): Promise<OfCluster<T>[]> {
    return Promise.all((await this.names()).map((cluster) => inCluster(this.link, cluster, ask)));
  }

  private async queueBesides(known: string[]): Promise<string | undefined> {
    const others = known.length > 0 ? ` AND TaskQueue NOT IN (${known.map(quote).join(', ')})` : '';
    const query = `TaskQueue STARTS_WITH ${quote(taskQueueOf(''))}${others}`;
    const request = { namespace: this.link.settings.namespace, query, pageSize: 1 };
    const { executions } = await this.link.call((client) => client.workflowService.listWorkflowExecutions(request));
    return executions[0]?.taskQueue ?? undefined;
  }
}
