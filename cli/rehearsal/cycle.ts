import { setTimeout as sleep } from 'node:timers/promises';
import type { Noderoll, ValidRequest } from '../../client';
import { BlockedError, RefusedError } from '../../client/errors';
import { count, type CycleRequest, type CycleStatus, hasEnded, type Plan, type Rehearsal } from '../../client/model';
import {
  blockersOf,
  describeOmission,
  estimateAtRealSpeed,
  forRehearsal,
  looksToConfirm,
  type Omission,
  omitted,
  type Snapshot,
  type Wait,
  waitsOf,
} from '../../client/rehearsal';
import type { Sandbox } from '../../sandbox';
import { PodWatcher } from './pods';

/** A sandbox that holds a snapshot, with a worker. */
export interface Copy {
  snapshot: Snapshot;
  sandbox: Sandbox;
  noderoll: Noderoll;
  signal: AbortSignal;
}

type Ending = Pick<Rehearsal, 'outcome' | 'message' | 'progress' | 'blockers'>;

/** What was done in the copy in the place of time passing. */
interface Shortcuts {
  /** The nodes whose termination grace period was made to run out. */
  forced: Set<string>;
  /** The Jobs that were made to end. */
  jobs: Set<string>;
}

const LOOK_MS = 400;
/** A pod that waits for a volume never settles, so an unsettled copy only needs more looks. */
const LOOKS_IF_UNSETTLED = 150;

/** Runs one cycle in the copy, until it ends or can go no further. */
export async function rehearseCycle(
  copy: Copy,
  valid: ValidRequest,
  { strict, show }: { strict?: boolean; show: Run['show'] },
): Promise<Rehearsal> {
  const { snapshot, sandbox, noderoll } = copy;
  const { request } = valid;
  const { manifest, notModelled } = forRehearsal(valid.manifest, snapshot);
  const differing = differingBudgets(copy);
  const pods = new PodWatcher(sandbox);
  const shortcuts: Shortcuts = { forced: new Set(), jobs: new Set() };
  let plan: Plan | undefined;
  let ending: Ending;
  try {
    plan = await noderoll.plan(manifest);
    const { id } = await noderoll.cycle(manifest, { plan, strict });
    ending = await follow(copy, { id, request, pods, shortcuts, show });
  } catch (error) {
    if (!(error instanceof RefusedError || error instanceof BlockedError)) throw error;
    ending = { outcome: 'Failed', message: error.message, progress: { done: 0, total: 0 }, blockers: [] };
  } finally {
    pods.stop();
  }

  const observed = { total: plan?.nodes.length ?? 0, departures: pods.departures, forced: shortcuts.forced.size };
  const { estimate, findings } = estimateAtRealSpeed(request, snapshot, observed);
  const omissions = [...snapshot.notModelled, ...differing, ...notModelled, ...omitted('jobs', shortcuts.jobs)];
  return {
    name: request.name,
    groups: plan?.groups.map(({ name }) => name) ?? request.groups,
    ...ending,
    outages: pods.outages(),
    pending: pods.pending(),
    estimate: plan && estimate,
    findings: [...(plan?.findings ?? []), ...findings],
    notModelled: omissions.map((each) => ({ ...each, message: describeOmission(each) })),
    copy: { nodes: snapshot.nodes.length, pods: snapshot.pods.length, takenAt: snapshot.takenAt },
  };
}

function differingBudgets({ snapshot, sandbox }: Copy): Omission[] {
  const differing = snapshot.budgets.flatMap(({ namespace, name, allowed }) => {
    const key = `${namespace}/${name}`;
    return allowed === undefined || allowed === sandbox.cluster.budgets.get(key)?.status.disruptionsAllowed ? [] : key;
  });
  return omitted('budgets-differ', differing);
}

interface Run {
  id: string;
  /** As it was asked for, with its timeouts. */
  request: CycleRequest;
  pods: PodWatcher;
  shortcuts: Shortcuts;
  show: (line: string) => void;
}

/** Counts looks rather than seconds. Each needs an answer from the worker, so a busy machine gets more time. */
async function follow(copy: Copy, run: Run): Promise<Ending> {
  const { noderoll, sandbox, signal } = copy;
  let last = { state: '', looks: 0 };
  for (;;) {
    await sleep(LOOK_MS);
    signal.throwIfAborted();
    const status = (await noderoll.status(run.id)) as CycleStatus;
    const { phase, message, progress } = status;
    run.show(progress.total > 0 ? `${progress.done} of ${count(progress.total, 'node')} replaced` : 'starting');
    const waits = waitsOf(status);
    const state = JSON.stringify([
      run.pods.changes,
      phase,
      status.replacements.map(({ name }) => name),
      status.nodes.map((node) => node.phase),
      waits.map(({ reason }) => reason.kind),
    ]);
    last = { state, looks: state === last.state ? last.looks + 1 : 0 };
    const isQuiet = (looks: number) => last.looks >= looks && (last.looks >= LOOKS_IF_UNSETTLED || sandbox.isSettled());

    if (hasEnded(phase)) {
      if (isQuiet(1)) return { outcome: phase === 'Successful' ? phase : 'Failed', message, progress, blockers: [] };
    } else if (isQuiet(looksToConfirm(status))) {
      last.looks = 0;
      if (await letTimePass(copy, run, waits)) continue;
      const blockers = blockersOf(waits, run.request);
      if (blockers.length === 0) throw new Error(`The rehearsal stands still, and cannot tell why: ${message}`);
      return { outcome: 'Blocked', message: blockers[0]?.message ?? message, progress, blockers };
    }
  }
}

/** Does what time would do about these waits, and says whether that is anything. */
async function letTimePass({ noderoll }: Copy, { id, request, pods, shortcuts }: Run, waits: Wait[]): Promise<boolean> {
  const nodesOf = (matches: (wait: Wait) => boolean) =>
    new Set(waits.filter(matches).flatMap(({ node }) => node ?? []));
  const awaiting = nodesOf(({ reason }) => reason.kind === 'pods-awaited' || reason.kind === 'pods-protected');
  const jobs = pods.completeJobsOn(awaiting);
  for (const job of jobs) shortcuts.jobs.add(job);
  if (jobs.length > 0) return true;

  if ((request.terminationGracePeriodMs ?? Infinity) > request.timeouts.nodeMs) return false;
  const draining = nodesOf(
    ({ node = '', reason }) => ('pod' in reason || reason.kind === 'node-protected') && !shortcuts.forced.has(node),
  );
  for (const node of draining) {
    shortcuts.forced.add(node);
    await noderoll.force(id, node, { reason: 'The termination grace period has run out', within: '5s' });
  }
  return draining.size > 0;
}
