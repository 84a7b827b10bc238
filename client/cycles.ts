import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { cycleId, taskQueueOf } from '../model/ids';
import { type Manifest, namingOf, parkedReason, withOverrides } from '../model/input';
import type { Plan } from '../model/plan';
import { count, escapeMarkdown, some } from '../model/text';
import { runErrand } from './errand';
import { BlockedError, RefusedError } from './errors';
import type { Link } from './link';
import { WORKFLOW_TYPES } from './list';
import { chooseName, type CycleInput, toManifest } from './requests';
import { requireCluster } from './settings';

export interface StartOptions {
  /** Throw a `BlockedError`, and start nothing, if the plan has a blocker. Default: false. */
  strict?: boolean;
  /** What `plan` has just returned for this request; the cycle takes its name. Default: it is planned now. */
  plan?: Plan;
  /** The name of a cycle that has to end Successful before this one begins. Default: the request's. */
  after?: string;
}

export interface StartedCycle {
  id: string;
  plan: Plan;
}

/** Temporal allows a summary 400 bytes, and escaping can double it. */
const SUMMARY_BYTES = 180;

export async function planCycle(link: Link, input: CycleInput): Promise<Plan> {
  const manifest = startable(link, input);
  const name = chooseName(manifest);
  const plan = await runErrand<Plan>(link, {
    type: 'planCycle',
    prefix: 'plan',
    subject: name,
    summary: `Plan cycle ${name}; changes nothing`,
    input: withOverrides(manifest, { name }),
  });
  return { ...plan, name };
}

/** The plan comes first, also because it proves that a worker is there: a cycle must not begin hours after it was asked for. */
export async function startCycle(link: Link, input: CycleInput, options: StartOptions): Promise<StartedCycle> {
  const manifest = startable(link, input);
  const plan = options.plan ?? (await planCycle(link, manifest));
  const blockers = plan.findings.filter(({ severity }) => severity === 'blocker');
  if (options.strict && blockers.length > 0) throw new BlockedError(blockers);

  const cluster = requireCluster(link.settings);
  const naming = namingOf(manifest);
  const name = 'name' in naming ? naming.name : plan.name;
  const id = cycleId(cluster, name);
  const args = [withOverrides(manifest, { name, after: options.after })];
  try {
    await link.call((client) =>
      client.workflow.start(WORKFLOW_TYPES.cycle, {
        workflowId: id,
        taskQueue: taskQueueOf(cluster),
        args,
        staticSummary: summaryOf(plan, link.settings.identity),
      }),
    );
  } catch (cause) {
    if (!(cause instanceof WorkflowExecutionAlreadyStartedError)) throw cause;
    throw new RefusedError(`${id} is already running: follow it, or choose another name`, { cause });
  }
  return { id, plan };
}

function startable(link: Link, input: CycleInput): Manifest {
  const manifest = toManifest(input);
  const cluster = requireCluster(link.settings);
  if (manifest.clusterName && manifest.clusterName !== cluster) {
    throw new RefusedError(`The request is for cluster ${manifest.clusterName}, and this is ${cluster}`);
  }
  const parked = parkedReason(manifest);
  if (parked) throw new RefusedError(parked);
  return manifest;
}

function summaryOf({ nodes, groups }: Plan, identity: string): string {
  const text = `Cycle ${count(nodes.length, 'node')} of ${some(groups.map(({ name }) => name))}, for ${identity}`;
  return escapeMarkdown(Buffer.from(text).subarray(0, SUMMARY_BYTES).toString());
}
