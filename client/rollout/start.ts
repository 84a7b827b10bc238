import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { parseRolloutManifest, type RolloutManifest, toRolloutSpec } from '../../model/input';
import { type ClusterPlan, fixedBy, type RolloutPlan, rolloutPlanOf } from '../../model/rollout/plan';
import { type ClusterSpec, manifestFor, ROLLOUT_QUEUE, ROLLOUT_TYPE, rolloutId } from '../../model/rollout/rollout';
import { taskQueueOf } from '../../model/runtime/ids';
import { count, escapeMarkdown, truncate } from '../../model/runtime/text';
import type { Attribution } from '../../model/status/status';
import type { RolloutStart } from '../../workflows/rollout/roll-out';
import { planCycle } from '../cycle/start';
import { BlockedError, NoWorkerError, RefusedError } from '../errors';
import { startedBy } from '../report/started-by';
import type { Link } from '../runtime/connection';
import { describe } from '../status/find';
import { isOpen } from '../status/status';
import { inCluster } from './clusters';

export interface StartRolloutOptions extends Attribution {
  /** Throw a `BlockedError`, and start nothing, if any cluster's plan has a blocker. Default: false. */
  strict?: boolean;
  /** What `plan` has just returned for this manifest. It says what each group is to launch. Default: it is planned now. */
  plan?: RolloutPlan;
}

export interface StartedRollout {
  id: string;
  plan: RolloutPlan;
}

/** Each cluster's own worker plans its cycle, and all of them at once. */
export async function planRollout(link: Link, input: RolloutManifest): Promise<RolloutPlan> {
  const spec = toRolloutSpec(parseRolloutManifest(input));
  const planOne = async (cluster: ClusterSpec): Promise<ClusterPlan> => {
    const manifest = manifestFor(spec.request, cluster, spec.name);
    const { value: plan, ...rest } = await inCluster(link, cluster.name, (own) => planCycle(own, manifest));
    return { ...rest, plan };
  };
  return rolloutPlanOf(spec, await Promise.all(spec.stages.flatMap(({ clusters }) => clusters.map(planOne))));
}

/** Throws unless a rollout of this plan may start. What a cluster launches cannot be fixed while it has no plan. */
export async function requireStartable(link: Link, plan: RolloutPlan, strict = false): Promise<void> {
  const earlier = await describe(link, rolloutId(plan.name));
  if (earlier && isOpen(earlier)) throw alreadyRunning(earlier.workflowId);
  const clusters = plan.stages.flatMap((stage) => stage.clusters);
  const unplanned = clusters.filter(({ problem }) => problem !== undefined);
  if (unplanned.some(({ noWorker }) => !noWorker)) {
    const lines = unplanned.map(({ cluster, problem = '' }) => `${cluster}: ${problem}`);
    throw new RefusedError(['Not started, because not every cluster could be planned:', ...lines].join('\n  '));
  }
  if (unplanned.length > 0) throw new NoWorkerError(unplanned.map(({ cluster }) => taskQueueOf(cluster)).join(' or '));
  const blockers = plan.findings.filter(({ severity }) => severity === 'blocker');
  if (strict && blockers.length > 0) throw new BlockedError(blockers);
}

export async function startRollout(link: Link, input: RolloutManifest, options: StartRolloutOptions) {
  const manifest = parseRolloutManifest(input);
  const memo = startedBy(link, options);
  const plan = options.plan ?? (await planRollout(link, manifest));
  if (plan.name !== manifest.metadata.name) throw new RefusedError(`The plan is of another rollout, ${plan.name}`);
  await requireStartable(link, plan, options.strict);

  const id = rolloutId(plan.name);
  const launches = fixedBy(plan);
  const summary = `Roll out to ${count(launches.length, 'cluster')}, for ${memo.startedBy.by}`;
  try {
    await link.call((client) =>
      client.workflow.start(ROLLOUT_TYPE, {
        workflowId: id,
        taskQueue: ROLLOUT_QUEUE,
        args: [manifest, { launches } satisfies RolloutStart],
        memo: { ...memo, clusters: launches.map(([cluster]) => cluster) },
        staticSummary: escapeMarkdown(truncate(summary, 90)),
      }),
    );
  } catch (cause) {
    throw cause instanceof WorkflowExecutionAlreadyStartedError ? alreadyRunning(id) : cause;
  }
  return { id, plan } satisfies StartedRollout;
}

const alreadyRunning = (id: string) =>
  new RefusedError(`${id} is already running. Follow it with noderoll status ${id} --follow, or choose another name`);
