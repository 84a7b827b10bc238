import type { Manifest, ValidRequest } from '../../client';
import { BlockedError, NotFoundError, RefusedError } from '../../client/errors';
import { count, cycleId, hasEnded, type Plan, refusesToStart, some } from '../../client/model';
import { confirm, type Context } from '../context';
import { EXIT } from '../exit';
import type { Io } from '../io';
import { blockersOf, renderOutline, renderPlan } from '../plan/render';
import { announce, watch } from '../status/watch';

export interface StartFlags {
  strict?: boolean;
  follow: boolean;
  yes?: boolean;
  reason?: string;
  /** Each cycle waits for the one before. */
  all?: boolean;
}

interface Planned {
  manifest: Manifest;
  plan: Plan;
}

export function saySkipped({ out, err }: Io, name: string, why: string, json = false): void {
  err.say(['yellow', 'Skipped: '], why);
  if (json) out.json({ name, skipped: why });
}

export async function planAll(context: Context, requests: readonly ValidRequest[]): Promise<number> {
  const { out } = context.io;
  const planned = await planEach(context, requests);
  for (const [at, { plan }] of planned.entries()) {
    if (context.json) out.json(plan);
    else out.print((at > 0 ? out.page().add('') : out.page()).append(renderPlan(plan, out.layout)));
  }
  refuseOverlaps(planned);
  return planned.some(({ plan }) => blockersOf(plan).length > 0) ? EXIT.failed : EXIT.done;
}

/** Nothing starts until every request has been planned and the person has agreed to all of them. */
export async function startAll(
  context: Context,
  requests: readonly ValidRequest[],
  flags: StartFlags,
): Promise<number> {
  const { noderoll, terminal } = context;
  const planned = withoutCurrent(context, await planEach(context, requests));
  if (planned.length === 0) return EXIT.done;
  refuseOverlaps(planned);
  for (const { plan } of planned) await refuseIfRunning(context, cycleId(noderoll.cluster, plan.name));
  const blockers = planned.flatMap(({ plan }) => blockersOf(plan));
  if (refusesToStart(blockers, flags.strict)) throw new BlockedError(blockers);
  for (const { plan } of planned) terminal.print(renderOutline(plan, terminal.layout));
  if (flags.all) {
    const order = planned.map(({ plan }) => plan.groups.map(({ name }) => name).join('+'));
    terminal.say(`In this order: ${order.join(', ')}. A failure stops the rest.`);
  }

  const nodes = planned.reduce((total, { plan }) => total + plan.nodes.length, 0);
  const despite = blockers.length > 0 ? `, despite ${count(blockers.length, 'blocker')}` : '';
  const verb = planned.every(({ plan }) => plan.migration) ? 'Move' : 'Replace';
  await confirm(context, flags, `${verb} ${count(nodes, 'node')} in cluster ${noderoll.cluster}${despite}?`);

  const ids: string[] = [];
  for (const [at, { manifest, plan }] of planned.entries()) {
    const after = flags.all ? planned[at - 1]?.plan.name : undefined;
    const { id } = await noderoll.cycle(manifest, { plan, after, reason: flags.reason });
    if (flags.follow) terminal.say(`Started ${id}`);
    else announce(context, `Started ${id}`, { id });
    ids.push(id);
  }
  return flags.follow ? watch(context, ids) : EXIT.done;
}

/** Under `--stale` or `--unhealthy`, a group with nothing to replace gets no cycle. */
function withoutCurrent({ io, json }: Context, planned: Planned[]): Planned[] {
  const isCurrent = ({ manifest, plan }: Planned) =>
    (manifest.spec.onlyStale === true || manifest.spec.onlyUnhealthy === true) && plan.nodes.length === 0;
  for (const { manifest, plan } of planned.filter(isCurrent)) {
    const leftOut = plan.findings.find(({ kind }) => kind === 'local-volume' || kind === 'opted-out')?.message;
    const current = `No node of ${some(plan.groups.map(({ name }) => name))} ${manifest.spec.onlyUnhealthy ? 'is broken' : 'needs an update'}`;
    saySkipped(io, plan.name, leftOut ?? current, json);
  }
  return planned.filter((each) => !isCurrent(each));
}

async function planEach({ noderoll, terminal }: Context, requests: readonly ValidRequest[]): Promise<Planned[]> {
  const planned: Planned[] = [];
  for (const { manifest, request } of requests) {
    const planning = noderoll.plan(manifest, { earlier: planned.map(({ plan }) => plan.name) });
    planned.push({ manifest, plan: await terminal.during(`Planning ${request.name}…`, planning) });
  }
  return planned;
}

/** Each plan sees the cycles that are running, but not the others that are about to start. */
export function refuseOverlaps(planned: readonly Pick<Planned, 'plan'>[]): void {
  const owners = new Map<string, string>();
  for (const { plan } of planned) {
    for (const claim of [`the name ${plan.name}`, ...plan.groups.map(({ name }) => `group ${name}`)]) {
      const first = owners.get(claim);
      if (first) throw new RefusedError(`${first} and ${plan.name} both take ${claim}: run one after the other`);
      owners.set(claim, plan.name);
    }
  }
}

async function refuseIfRunning({ noderoll, commandLine }: Context, id: string): Promise<void> {
  const status = await noderoll.status(id).catch((error: unknown) => {
    if (!(error instanceof NotFoundError)) throw error;
  });
  if (status && !hasEnded(status.phase)) {
    throw new RefusedError(`${id} is already running. Follow it:\n${commandLine('status', id, '--follow')}`);
  }
}
