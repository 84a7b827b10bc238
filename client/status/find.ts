import { type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { ROLLOUT_TYPE } from '../../model/rollout/rollout';
import { cycleId, retirementId } from '../../model/runtime/ids';
import { unique } from '../../model/runtime/lists';
import { ambiguityOf, nodeFinder } from '../../model/runtime/names';
import { NoderollError, NotFoundError, RefusedError } from '../errors';
import type { Link } from '../runtime/connection';
import { list, type Summary, WORKFLOW_TYPES } from './list';
import { requireCluster } from '../settings';

export type Run = WorkflowExecutionDescription;

/** The work that a person is most likely to mean by a name. */
export interface Found {
  id: string;
  /** Set if the name is not this cycle's own, but its group's, or the one that its name was made from. */
  guessed?: true;
  /** The other cycles that the name may mean, the likeliest first. */
  others: string[];
}

/** How many of the cluster's running and latest cycles a name is compared with. */
const RECENT_CYCLES = 200;

/** Takes a full workflow id, a cycle's name, an instance id or a node's name, and gives its latest run. */
export async function findRun(link: Link, name: string): Promise<Run> {
  const run = await runNamed(link, name);
  if (run) return run;
  const [likely] = await cyclesLike(link, name);
  throw notFound(link, name, likely);
}

/** For commands that only read. One that changes something must never act on a guess, and uses `findRun`. */
export async function findLikely(link: Link, name: string): Promise<Found> {
  const run = await runNamed(link, name);
  if (run && (name.includes('/') || run.type !== WORKFLOW_TYPES.cycle || !run.closeTime)) {
    return { id: run.workflowId, others: [] };
  }
  const alike = await cyclesLike(link, name);
  const supersedes = (cycle: Summary) =>
    !run || (isNamedAfter(cycle, name) && cycle.startedAt > run.startTime.toISOString());
  const guess = alike.find(supersedes);
  const id = guess?.id ?? run?.workflowId;
  if (id === undefined) throw notFound(link, name);
  const candidates = [
    ...alike.filter((cycle) => guess ?? !cycle.endedAt).map((cycle) => cycle.id),
    run?.workflowId ?? id,
  ];
  return { id, guessed: guess && true, others: unique(candidates).filter((other) => other !== id) };
}

async function runNamed(link: Link, name: string): Promise<Run | undefined> {
  if (name === '') throw new NotFoundError('The id is empty');
  if (name.includes('/')) return getRun(link, name);
  const cluster = requireCluster(link.settings);
  const run = (await describe(link, cycleId(cluster, name))) ?? (await describe(link, retirementId(cluster, name)));
  return run ?? retirementOfNode(link, name);
}

async function retirementOfNode(link: Link, name: string): Promise<Run | undefined> {
  const retirements = await list(link, { kind: 'node', node: name }).catch((error: unknown) => {
    // Without the search attributes, a retirement is found by its instance id alone.
    if (error instanceof RefusedError) return [];
    throw error;
  });
  const nodes = nodeFinder(
    unique(retirements.map(({ node = '' }) => node))
      .sort()
      .map((node) => ({ name: node })),
  )(name);
  const ambiguity = ambiguityOf(name, nodes);
  if (ambiguity) throw new RefusedError(ambiguity);
  const latest = retirements.find(({ node }) => node === nodes[0]?.name);
  return latest && getRun(link, latest.id);
}

/** Running ones first. They are only suggestions, so a search that fails gives none. */
async function cyclesLike(link: Link, name: string): Promise<Summary[]> {
  const cycles = await list(link, { kind: 'cycle', limit: RECENT_CYCLES }).catch((error: unknown) => {
    if (error instanceof NoderollError) return [];
    throw error;
  });
  return cycles.filter((cycle) => isNamedAfter(cycle, name) || cycle.groups.includes(name));
}

/** A schedule puts a word before a NodeGroup's name. A generated name ends in 5 characters, or in 8 of a request's UID. */
function isNamedAfter({ id, cluster }: Summary, name: string): boolean {
  const stem = id.replace(/-([bcdfghj-np-tv-xz24-9]{5}|[0-9a-f]{8})$/, '');
  return id === cycleId(cluster, `scheduled-${name}`) || (stem !== id && stem === cycleId(cluster, name));
}

function notFound(link: Link, name: string, likely?: Summary): NotFoundError {
  const missing = `Cluster ${requireCluster(link.settings)} has no cycle or retirement named "${name}"`;
  return new NotFoundError(likely ? `${missing}. Did you mean ${likely.id}?` : missing);
}

export async function getRun(link: Link, id: string, runId?: string): Promise<Run> {
  const run = await describe(link, id, runId);
  if (!run) throw new NotFoundError(`Namespace ${link.settings.namespace} has no workflow "${id}"`);
  if (run.type === ROLLOUT_TYPE) {
    throw new RefusedError(`${id} is a rollout, and this is for a cycle or a retirement. Its status names its cycles`);
  }
  if (!Object.values<string>(WORKFLOW_TYPES).includes(run.type)) {
    throw new NotFoundError(`${id} is a ${run.type} workflow, not a cycle or a retirement`);
  }
  return run;
}

export async function describe(link: Link, id: string, runId?: string): Promise<Run | undefined> {
  try {
    return await link.call((client) => client.workflow.getHandle(id, runId).describe());
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
