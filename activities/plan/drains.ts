import { setImmediate } from 'node:timers/promises';
import type { Node, Volume } from '../../model/clients/kubernetes';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { forecast, type PlannedWork } from '../../model/plan/forecast';
import { findLocalData } from '../../model/plan/local-volumes';
import { ModelCluster } from '../../model/plan/model-cluster';
import type { Plan } from '../../model/plan/plan';
import { type Incident, modelDrain } from '../../model/plan/model-drain';
import { withPodsRecovered } from '../../model/plan/unready';
import type { ModelSurges } from '../../model/pod-surge/model-surges';
import { modelWithSurges } from '../pod-surge/plan';
import type { Task } from '../runtime/task';
import { readBoundVolumes, readEvictionWebhooks, readJobs } from './reads';

/** What would block or hurt if these nodes were drained in turn. `nodes` are all of the cluster's. */
export async function forecastDrains(
  task: Task,
  work: PlannedWork,
  { targets, nodes, volumes }: { targets: Node[]; nodes: Node[]; volumes: Volume[] },
): Promise<Pick<Plan, 'findings' | 'podSurge'>> {
  const { cluster } = task;
  const [pods, budgets, statefulSets, replicasOf] = await Promise.all([
    cluster.pods.view(),
    cluster.budgets.view(),
    cluster.statefulSets.view(),
    cluster.replicas(),
  ]);
  const now = Date.now();
  const ordered = new Set(statefulSets.all().flatMap((each) => (each.ordered ? each.uid : [])));
  const leaving = new Set(targets.map(({ name }) => name));
  const seen = { nodes, pods: pods.all(), budgets: budgets.all(), volumes, ordered };
  const state = work.policy.deleteUnready ? withPodsRecovered(seen, leaving) : seen;
  const here = targets.flatMap(({ name }) => pods.at(name));
  const modelAll = async (surgesOn: (model: ModelCluster) => ModelSurges) => {
    const model = new ModelCluster(state, leaving);
    const surges = surgesOn(model);
    const incidents: Incident[] = [];
    for (const node of targets) {
      incidents.push(...modelDrain(model, node, work, now, surges));
      // Thousands of nodes take seconds, in which the worker's other activities have to heartbeat.
      await setImmediate();
    }
    return { incidents, surges };
  };
  const { incidents, adviceFor, podSurge } = await modelWithSurges(task, work, state, here, modelAll);
  const jobs = await readJobs(task, here);
  const webhookOf = incidents.some(({ is }) => is === 'held') ? await readEvictionWebhooks(task) : () => undefined;
  const lookups = { replicasOf, webhookOf, adviceFor, jobOf: (uid: string) => jobs.get(uid) };
  return { findings: forecast(work, { ...state, ...lookups, now, targets, incidents }), podSurge };
}

/**
 * Holds a cycle's targets against the volumes on their own disks. A cycle of stale or broken nodes is how unattended work runs:
 * nobody is there to consent, so it leaves such nodes out and replaces the others.
 */
export async function reviewLocalData(task: Task, request: CycleRequest, selected: Selected[], nodes: Node[]) {
  const names = new Set(selected.map(({ name }) => name));
  const chosen = nodes.filter(({ name }) => names.has(name));
  const volumes = chosen.length > 0 ? await readBoundVolumes(task, chosen) : [];
  const on = request.drain.acceptDataLoss
    ? 'accept'
    : (request.onlyStale ?? request.unhealthy)
      ? 'leave-out'
      : 'refuse';
  const { held, findings } = findLocalData(chosen, volumes, on);
  const leftOut = new Set(on === 'leave-out' ? held.map(({ name }) => name) : []);
  return { targets: selected.filter(({ name }) => !leftOut.has(name)), findings, volumes };
}
