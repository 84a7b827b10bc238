import { sleep } from '../../activities/runtime/time';
import { SECOND } from '../../model/runtime/duration';
import { reasonOf } from '../../model/runtime/text';
import type { ServiceContext } from '../service';
import { TemporalUnreachable } from './temporal-calls';
import type { Scope, Waiting } from './scope';

type Context = Pick<ServiceContext, 'config' | 'log' | 'stop'>;

export interface SweepOptions {
  visit: (waiting: Waiting) => Promise<void>;
  onDiscovery?: () => void;
  atLeastEveryMs?: number;
}

const TICK_MS = SECOND / 4;
const RETRY_MS = 5 * SECOND;

/**
 * Finds the instances that wait on a hook of ours, often enough for the shortest of those hooks, and calls `visit` on
 * each. Nothing waits for a visit, so a slow one delays no other hook's first heartbeat.
 */
export async function sweep(
  context: Context,
  scope: Scope,
  { visit, onDiscovery, atLeastEveryMs = Infinity }: SweepOptions,
) {
  const { config, log, stop } = context;
  const visiting = new Set<string>();
  const visitOnce = async (waiting: Waiting) => {
    const about = { instance: waiting.member.instanceId, hook: waiting.hook.name };
    const key = JSON.stringify(about);
    if (visiting.has(key)) return;
    visiting.add(key);
    await visit(waiting).catch((error: unknown) => {
      const text =
        error instanceof TemporalUnreachable
          ? 'Temporal is away: a hook is kept alive, and its node is drained only if its deadline draws near'
          : 'A waiting hook cannot be adopted yet';
      if (!stop.aborted) log.error({ ...about, error: reasonOf(error) }, text);
    });
    visiting.delete(key);
  };
  const searchIntervalMs = () =>
    Math.min(atLeastEveryMs, config.sweepIntervalMs, ...scope.ourHooks.map(({ heartbeatMs }) => heartbeatMs / 3));
  const search = async () => {
    for (const waiting of await scope.findWaiting()) void visitOnce(waiting);
  };
  await Promise.all([
    repeat(
      context,
      () => config.sweepIntervalMs,
      () => scope.discover().then(onDiscovery).then(search),
    ),
    repeat(context, searchIntervalMs, search),
  ]);
}

/** The interval is asked anew at each tick, for a shorter hook may have been found meanwhile. */
async function repeat({ log, stop }: Context, intervalMs: () => number, work: () => Promise<void>): Promise<void> {
  while (!stop.aborted) {
    const startedAt = Date.now();
    const retryMs = await work().then(
      () => Infinity,
      (error: unknown) => {
        log.error({ error: reasonOf(error) }, 'The sweep for waiting hooks failed; trying again');
        return RETRY_MS;
      },
    );
    await pause(() => startedAt + Math.min(retryMs, intervalMs()), stop);
  }
}

async function pause(until: () => number, stop: AbortSignal): Promise<void> {
  while (!stop.aborted && Date.now() < until()) await sleep(Math.min(TICK_MS, until() - Date.now()));
}
