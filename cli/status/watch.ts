import type { Observed } from '../../client';
import { NoWorkerError, TemporalUnreachableError, type UnreachableError } from '../../client/errors';
import { hasEnded } from '../../client/model';
import type { Context } from '../context';
import { EXIT, exitCodeOfOutcome } from '../exit';
import { aborted, interruptible } from '../io';
import { LiveView } from './live-view';

export interface WatchOptions {
  /** Stop at the first status of which this holds. Default: at the end. */
  until?: (status: Observed) => boolean;
  /** Default: 0 for Successful, 1 for any other end. */
  exitCodeOf?: (status: Observed) => number;
  /** Under `--json`, print every status and not only the last. */
  stream?: boolean;
}

/** Follows work until it ends or the person has had enough, and gives the exit code. */
export function watch(context: Context, ids: readonly string[], options: WatchOptions = {}): Promise<number> {
  const { io, json, terminal, commandLine, noderoll } = context;
  const { until, exitCodeOf = exitCodeOfOutcome, stream = false } = options;
  const liveView = new LiveView(terminal, commandLine);
  const latest = new Map<string, Observed>();

  return interruptible(async (interrupt) => {
    const stop = new AbortController();
    const onOutage = (error: UnreachableError) => liveView.waitFor(describeOutage(error));
    const followOne = async (id: string) => {
      for await (const status of noderoll.follow(id, { signal: stop.signal, onOutage })) {
        if (stop.signal.aborted) return;
        latest.set(id, status);
        if (json && stream) io.out.json(status, { compact: true });
        else liveView.show(status);
        if (until?.(status)) return;
      }
    };
    try {
      await Promise.race([Promise.all(ids.map(followOne)), aborted(interrupt)]);
    } finally {
      stop.abort();
      liveView.close();
    }
    const statuses = ids.flatMap((id) => latest.get(id) ?? []);
    if (json && !stream) for (const status of statuses) io.out.json(status);
    if (!interrupt.aborted) return Math.max(...statuses.map(exitCodeOf));
    return sayStopped(
      context,
      ids.filter((each) => !hasEnded(latest.get(each)?.phase ?? '')),
    );
  });
}

/** For Ctrl-C. `ids` are those that are still running. */
export function sayStopped({ terminal, commandLine }: Context, ids: readonly string[]): number {
  const page = terminal
    .page()
    .add('')
    .add([['bold', 'Stopped following. The work goes on.']]);
  for (const id of ids) {
    page.command('Come back:', commandLine('status', id, '--follow')).command('Stop it:  ', commandLine('abort', id));
  }
  terminal.print(page);
  return EXIT.interrupted;
}

export function describeOutage(error: UnreachableError): string {
  if (error instanceof NoWorkerError && error.slow) return `Waiting for a slow worker on task queue ${error.taskQueue}`;
  if (error instanceof NoWorkerError) {
    return `Waiting for a worker on task queue ${error.taskQueue}; the work goes on when one is back`;
  }
  return `Waiting for ${error instanceof TemporalUnreachableError ? 'Temporal' : 'an answer'}. ${error.message}`;
}

/** What `--no-follow` prints. */
export function announce({ io, json, commandLine }: Context, what: string, started: { id: string }): void {
  if (json) io.out.json(started);
  else
    io.out.print(
      io.out
        .page()
        .add(what)
        .command('Follow it:', commandLine('status', started.id, '--follow')),
    );
}
