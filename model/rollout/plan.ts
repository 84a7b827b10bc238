import type { Finding, Plan } from '../plan/plan';
import { sumBy } from '../runtime/lists';
import { some } from '../runtime/text';
import type { GroupLaunches, RolloutSpec, StageSpec } from './rollout';

/** What a rollout would do, worked out without changing anything. */
export interface RolloutPlan {
  kind: 'rollout';
  name: string;
  stages: PlannedStage[];
  /** With the soaks, and without the waits for approval. */
  estimateMs: number;
  /** Those of every cluster, each with the cluster's name, and the rollout's own. */
  findings: Finding[];
}

export interface PlannedStage extends Omit<StageSpec, 'clusters'> {
  clusters: ClusterPlan[];
}

export interface ClusterPlan {
  cluster: string;
  plan?: Plan;
  /** Why the rollout cannot start with this cluster in it. */
  problem?: string;
  noWorker?: true;
}

export function rolloutPlanOf(spec: RolloutSpec, plans: ClusterPlan[]): RolloutPlan {
  const stages = spec.stages.map((stage) => ({
    ...stage,
    clusters: plans.filter(({ cluster }) => stage.clusters.some(({ name }) => name === cluster)).map(checked),
  }));
  const findings = stages.flatMap((stage, at) => [
    ...stage.clusters.flatMap(findingsOf),
    ...warnOfIdleStage(stage, stages.slice(at + 1)),
  ]);
  return { kind: 'rollout', name: spec.name, stages, estimateMs: sumBy(stages, estimateOf), findings };
}

function checked(each: ClusterPlan): ClusterPlan {
  const unknown = each.plan?.groups.flatMap(({ name, template }) => (template === undefined ? name : [])) ?? [];
  if (unknown.length === 0) return each;
  const mend = 'Upgrade it if it is too old for rollouts, or else see noderoll groups';
  return { ...each, problem: `Its worker does not say what ${some(unknown)} would launch. ${mend}` };
}

function findingsOf({ cluster, plan, problem, noWorker }: ClusterPlan): Finding[] {
  const kind = noWorker ? 'no-worker' : 'not-planned';
  const own: Finding[] = problem === undefined ? [] : [{ severity: 'blocker', kind, message: problem }];
  return [...own, ...(plan?.findings ?? [])].map((each) => ({ ...each, message: `${cluster}: ${each.message}` }));
}

const nodesIn = ({ clusters }: PlannedStage) => sumBy(clusters, ({ plan }) => plan?.nodes.length ?? 0);

/** An image that was published for production alone would pass through staging untried. */
function warnOfIdleStage(stage: PlannedStage, later: PlannedStage[]): Finding[] {
  if (nodesIn(stage) > 0 || stage.clusters.some(({ plan }) => !plan) || sumBy(later, nodesIn) === 0) return [];
  const message = `Stage ${stage.name} has no node to replace, and a later one has. See that its groups already run the image that you mean`;
  return [{ severity: 'warning', kind: 'idle-stage', message }];
}

/** Each cluster takes the place that is free first. */
function estimateOf({ clusters, concurrency, soakMs }: PlannedStage): number {
  const places = Array.from({ length: concurrency }, () => 0);
  for (const { plan } of clusters) places.push((places.sort((a, b) => a - b).shift() ?? 0) + (plan?.estimate.ms ?? 0));
  return Math.max(...places) + soakMs;
}

export function launchesIn({ groups }: Plan): GroupLaunches {
  return Object.fromEntries(groups.map(({ name, template = '' }) => [name, template]));
}

/** What each cluster's groups launch, which is what the person has agreed to. */
export function fixedBy({ stages }: RolloutPlan): [cluster: string, launches: GroupLaunches][] {
  const clusters = stages.flatMap((stage) => stage.clusters);
  return clusters.flatMap(({ cluster, plan }) => (plan ? [[cluster, launchesIn(plan)]] : []));
}
