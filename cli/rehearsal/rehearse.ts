import { join } from 'node:path';
import { Noderoll, type ValidRequest } from '../../client';
import { count, some } from '../../client/model';
import { readSnapshot, type Snapshot, SNAPSHOT_LIMITS } from '../../client/rehearsal';
import type { Sandbox } from '../../sandbox';
import type { RequestFlags } from '../cycle/request-flags';
import { gatherRequests, linedUp } from '../cycle/requests';
import { saySkipped } from '../cycle/start';
import { EXIT, UsageError } from '../exit';
import { readBytes } from '../input/files';
import type { Io } from '../io';
import { withSandbox } from '../sandbox/run';
import { type Copy, rehearseCycle } from './cycle';
import { renderRehearsal } from './render';
import { readCluster } from './snapshot';

export interface RehearseFlags extends RequestFlags {
  from?: string;
  groupLabel?: string;
  kubeconfig?: string;
  context?: string;
  strict?: boolean;
  json?: boolean;
}

const MAIN = join(__dirname, '..', 'main.js');

/** A pod takes long enough to start that a workload with none Ready is seen to have none. */
const TIMINGS = { bootMs: 100, podStartMs: 200, podStopMs: 50 };

/** An ordinary worker, whose waits are cut to match. It has the sandbox's environment, and nothing of the caller's. */
const WORKER_SETTINGS = {
  NODEROLL_POLL_INTERVAL: '250ms',
  NODEROLL_SETTLE: '1200ms',
  NODEROLL_AWS_RATE: '200',
  NODEROLL_UNREACHABLE: '2s',
  NODEROLL_VOLUME_WAIT: '20s',
  NODEROLL_QUEUE_URL: '',
  NODEROLL_LOG_LEVEL: 'info',
};

export async function runRehearse(io: Io, groups: string[], flags: RehearseFlags): Promise<number> {
  const given = await gatherRequests(io, groups, flags);
  const snapshot = await snapshotFor(io, given, flags);
  refuseUnknownGroups(given, snapshot, flags);
  io.err.say(['dim', `Copying ${count(snapshot.nodes.length, 'node')} and ${count(snapshot.pods.length, 'pod')}`]);

  return withSandbox(io.err, { scenario: snapshot, ui: false, ...TIMINGS }, async (sandbox, interrupt) => {
    const noderoll = await Noderoll.connect({ env: sandbox.env, timeoutMs: 60_000 });
    try {
      const copy = { snapshot, sandbox, noderoll, signal: AbortSignal.any([interrupt, await startWorker(sandbox)]) };
      return await rehearseAll(io, copy, flags.all ? await linedUp(noderoll, given, flags) : given, flags);
    } catch (error) {
      if (interrupt.aborted) return EXIT.interrupted;
      throw error;
    } finally {
      await noderoll.close();
    }
  });
}

async function snapshotFor(io: Io, given: ValidRequest[], flags: RehearseFlags): Promise<Snapshot> {
  const { from, groupLabel, kubeconfig, context } = flags;
  if (from === undefined) {
    if (groupLabel !== undefined) throw new UsageError('--group-label goes with --from: here AWS tells the groups');
    return readCluster(io, { kubeconfig, context, alsoGroups: given.flatMap(groupsOf) });
  }
  if ((kubeconfig ?? context) !== undefined)
    throw new UsageError('--from reads no cluster, so leave --kubeconfig and --context out');
  if (from === '-' && flags.file?.includes('-'))
    throw new UsageError('Only one of --from and -f can be standard input');
  const bytes = await readBytes(io, from, SNAPSHOT_LIMITS.bytes);
  return readSnapshot(bytes, from === '-' ? 'standard input' : from, groupLabel);
}

const groupsOf = ({ request: { groups, migration }, parked }: ValidRequest) =>
  parked ? [] : [...groups, ...(migration ? [migration.to] : [])];

function refuseUnknownGroups(
  given: ValidRequest[],
  { groups }: Snapshot,
  { from = 'The cluster' }: RehearseFlags,
): void {
  const known = groups.map(({ name }) => name);
  const unknown = given.flatMap(groupsOf).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new UsageError(
    `${from} has no group ${unknown}. It has ${some(known, 10) || 'none'}. Give a NodeGroup with -f`,
  );
}

/** The signal fires if the worker ends. */
async function startWorker(sandbox: Sandbox): Promise<AbortSignal> {
  const worker = sandbox.run([MAIN, 'worker'], WORKER_SETTINGS);
  const ended = new AbortController();
  void worker.exitError().then((error) => ended.abort(error));
  await worker.untilLogged('Worker ready');
  return ended.signal;
}

/** One after the other, on the same copy. The first that would fail stops the rest. */
async function rehearseAll(
  io: Io,
  copy: Copy,
  requests: ValidRequest[],
  { json, strict }: RehearseFlags,
): Promise<number> {
  const { out, err } = io;
  for (const [at, valid] of requests.entries()) {
    const { name } = valid.request;
    if (valid.parked !== undefined) {
      saySkipped(io, name, valid.parked, json);
      continue;
    }
    const show = (line: string) => err.live && err.redraw(err.page().add([['dim', `Rehearsing ${name}: ${line}`]]));
    const rehearsal = await rehearseCycle(copy, valid, { strict, show }).finally(() => err.erase());
    if (json) out.json(rehearsal);
    else out.print((at > 0 ? out.page().add('') : out.page()).append(renderRehearsal(rehearsal, out.layout)));
    if (rehearsal.outcome === 'Successful') continue;
    for (const { request } of requests.slice(at + 1))
      saySkipped(io, request.name, `${request.name} comes after ${name}`, json);
    return EXIT.failed;
  }
  return EXIT.done;
}
