import type { Plan } from '../../model/plan/plan';
import type { ClusterStatus, RolloutStatus } from '../../model/rollout/status';
import { rollbackId } from '../../model/runtime/ids';
import { type Attribution, hasEnded } from '../../model/status/status';
import { RefusedError } from '../errors';
import { planRollback, startRollback } from '../rollback/rollback';
import type { Link } from '../runtime/connection';
import { describe } from '../status/find';
import { isOpen, statusOf } from '../status/status';
import { inCluster, type OfCluster } from './clusters';
import { command } from './commands';
import { statusWithStages } from './status';

/** The rollback of one cluster's cycle. It has no plan if it was under way, or had succeeded, already. */
export interface ClusterRollback {
  id: string;
  plan?: Plan;
}

/** One for each cluster whose groups the rollout has touched. */
export async function planRollbacks(link: Link, name: string): Promise<OfCluster<ClusterRollback>[]> {
  return inTouchedClusters(link, await statusWithStages(link, name), planFor);
}

/** The rollout is aborted first, so that no cluster starts behind its back. It is safe to repeat. */
export async function rollBack(link: Link, name: string, who: Attribution): Promise<OfCluster<ClusterRollback>[]> {
  const read = () => statusWithStages(link, name);
  const { phase } = await read();
  if (phase !== 'Healing' && !hasEnded(phase)) {
    await command(link, name, 'abort', { ...who, forRollback: true }).catch(async (error: unknown) => {
      if (!(error instanceof RefusedError) || !['Healing', 'Aborted', 'Successful'].includes((await read()).phase))
        throw error;
    });
  }
  // A query sees every signal that was sent before it, so these are all the cycles that there will be.
  return inTouchedClusters(link, await read(), async (own, cycles) => {
    const { id, plan } = await planFor(own, cycles);
    return plan?.rollback ? startRollback(own, plan.rollback.of, { ...who, plan }) : { id };
  });
}

async function inTouchedClusters(
  link: Link,
  { stages }: RolloutStatus,
  work: (own: Link, cycles: string[]) => Promise<ClusterRollback>,
): Promise<OfCluster<ClusterRollback>[]> {
  const act = async ({ name, cycles }: ClusterStatus) => {
    const latestFirst = cycles.map(({ id }) => id).reverse();
    const touched = await inCluster(link, name, (own) => withTargets(own, latestFirst));
    if (!touched.value) return { ...touched, value: undefined };
    const ids = touched.value;
    return ids.length > 0 ? inCluster(link, name, (own) => work(own, ids)) : [];
  };
  return (await Promise.all(stages.flatMap(({ clusters }) => clusters).map(act))).flat();
}

/** A cycle that has selected no node has changed nothing. The rollout's own view of that can be a moment behind. */
async function withTargets(link: Link, ids: string[]): Promise<string[]> {
  const hasTargets = async (id: string) => {
    const run = await describe(link, id);
    const status = run && (await statusOf(link, run));
    return status?.kind !== 'cycle' || status.progress.total > 0 || status.terminated ? id : [];
  };
  return (await Promise.all(ids.map(hasTargets))).flat();
}

/** A rollback replaces every node of the rejected version, so the latest try that can be rolled back serves for all. */
async function planFor(link: Link, [cycle = '', ...earlier]: string[]): Promise<ClusterRollback> {
  const id = rollbackId(cycle);
  const run = await describe(link, id);
  if (run && (isOpen(run) || (await statusOf(link, run)).phase === 'Successful')) return { id };
  if (!(await describe(link, cycle))) {
    throw new RefusedError(`Temporal no longer has ${cycle}. Set its groups to a good version, and cycle them`);
  }
  try {
    const plan = await planRollback(link, cycle, {});
    if (plan.groups.length > 0 || earlier.length === 0) return { id, plan };
  } catch (error) {
    if (!(error instanceof RefusedError) || earlier.length === 0) throw error;
  }
  return planFor(link, earlier);
}
