import type { Observed } from '../client';
import { NoWorkerError, TemporalUnreachableError, type UnreachableError } from '../client/errors';
import { hasEnded } from '../client/model';
import type { Context } from './context';
import { EXIT, exitCodeOfOutcome } from './exit';
import { aborted, interruptible } from './io';
import { Board } from './output/board';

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
  const { io, json, talk, spell, noderoll } = context;
  const { until, exitCodeOf = exitCodeOfOutcome, stream = false } = options;
  const board = new Board(talk, spell);
  const latest = new Map<string, Observed>();

  return interruptible(async (interrupt) => {
    const leaving = new AbortController();
    const onOutage = (error: UnreachableError) => board.waitFor(describeOutage(error));
    const followOne = async (id: string) => {
      for await (const status of noderoll.follow(id, { signal: leaving.signal, onOutage })) {
        if (leaving.signal.aborted) return;
        latest.set(id, status);
        if (json && stream) io.out.json(status, { compact: true });
        else board.show(status);
        if (until?.(status)) return;
      }
    };
    try {
      await Promise.race([Promise.all(ids.map(followOne)), aborted(interrupt)]);
    } finally {
      leaving.abort();
      board.close();
    }
    const statuses = ids.flatMap((id) => latest.get(id) ?? []);
    if (json && !stream) for (const status of statuses) io.out.json(status);
    if (!interrupt.aborted) return Math.max(...statuses.map(exitCodeOf));

    const page = talk
      .page()
      .add('')
      .add([['bold', 'Stopped following. The work goes on.']]);
    for (const id of ids.filter((each) => !hasEnded(latest.get(each)?.phase ?? ''))) {
      page.command('Come back:', spell('status', id, '--follow')).command('Stop it:  ', spell('abort', id));
    }
    talk.print(page);
    return EXIT.interrupted;
  });
}

export function describeOutage(error: UnreachableError): string {
  if (error instanceof NoWorkerError) {
    return `Waiting for a worker on task queue ${error.taskQueue}; the work goes on when one is back`;
  }
  return `Waiting for ${error instanceof TemporalUnreachableError ? 'Temporal' : 'an answer'}. ${error.message}`;
}

/** What `--no-follow` prints. */
export function announce({ io, json, spell }: Context, what: string, started: { id: string }): void {
  if (json) io.out.json(started);
  else
    io.out.print(
      io.out
        .page()
        .add(what)
        .command('Follow it:', spell('status', started.id, '--follow')),
    );
}
