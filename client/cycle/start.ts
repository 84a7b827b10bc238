import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { cycleId, taskQueueOf } from '../../model/runtime/ids';
import { type Manifest, namingOf, parkedReason, withOverrides } from '../../model/input';
import { type Plan, refusesToStart } from '../../model/plan/plan';
import { count, escapeMarkdown, some } from '../../model/runtime/text';
import type { Attribution } from '../../model/status/status';
import { startedBy } from '../report/started-by';
import { runShortWorkflow } from '../runtime/short-workflow';
import { BlockedError, RefusedError } from '../errors';
import type { Link } from '../runtime/connection';
import { WORKFLOW_TYPES } from '../status/list';
import { chooseName, type CycleInput, toManifest } from './requests';
import { requireCluster } from '../settings';

export interface PlanOptions {
  /** The names of cycles that will be started before this one, and that it may therefore come after. Default: none. */
  earlier?: readonly string[];
}

/** `by` and `reason` go into the record. `by` defaults to the connection's identity. */
export interface StartOptions extends Attribution {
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

export async function planCycle(link: Link, input: CycleInput, { earlier = [] }: PlanOptions = {}): Promise<Plan> {
  const manifest = startable(link, input);
  const name = chooseName(manifest);
  const after = manifest.kind === 'NodeGroup' ? undefined : manifest.spec.after;
  if (after && !earlier.includes(after)) await requireEarlierCycle(link, after, name);
  const plan = await runShortWorkflow<Plan>(link, {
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
  if (refusesToStart(blockers, options.strict)) throw new BlockedError(blockers);

  const cluster = requireCluster(link.settings);
  const naming = namingOf(manifest);
  const name = 'name' in naming ? naming.name : plan.name;
  const id = cycleId(cluster, name);
  if (options.after !== undefined) await requireEarlierCycle(link, options.after, name);
  const args = [withOverrides(manifest, { name, after: options.after })];
  try {
    await link.call((client) =>
      client.workflow.start(WORKFLOW_TYPES.cycle, {
        workflowId: id,
        taskQueue: taskQueueOf(cluster),
        args,
        memo: startedBy(link, options),
        staticSummary: summaryOf(plan, link.settings.identity),
      }),
    );
  } catch (cause) {
    if (!(cause instanceof WorkflowExecutionAlreadyStartedError)) throw cause;
    throw new RefusedError(`${id} is already running: follow it, or choose another name`, { cause });
  }
  return { id, plan };
}

async function requireEarlierCycle(link: Link, after: string, name: string): Promise<void> {
  const id = cycleId(requireCluster(link.settings), after);
  if (after === name)
    throw new RefusedError(`${id} cannot come after itself. Name another cycle, or leave "after" out`);
  try {
    await link.call((client) => client.workflow.getHandle(id).describe());
  } catch (cause) {
    if (!(cause instanceof WorkflowNotFoundError)) throw cause;
    throw new RefusedError(`There is no ${id} to come after. Start it first, or leave "after" out`, { cause });
  }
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

function summaryOf({ nodes, groups, migration }: Plan, identity: string): string {
  const sources = groups.flatMap(({ name }) => (name === migration?.to ? [] : name));
  const what = `${count(nodes.length, 'node')} of ${some(sources)}`;
  const text = `${migration ? `Move ${what} to ${migration.to}` : `Cycle ${what}`}, for ${identity}`;
  return escapeMarkdown(Buffer.from(text).subarray(0, SUMMARY_BYTES).toString());
}
