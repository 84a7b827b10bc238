import { condition, continueAsNew, setHandler } from '@temporalio/workflow';
import {
  brakeSeen,
  emptyLog,
  type BrokenNodeLog,
  pruned,
  REMEMBERED_MS,
  replacedLately,
  takeTurn,
  withBrake,
  withTurn,
} from '../../model/broken/log';
import { readSettings } from '../runtime/activities';
import { historyIsLong } from '../runtime/history';

/**
 * Remembers the broken nodes that were replaced lately, and gives each further one its turn. One runs per cluster, so
 * the pace holds across cycles, schedules and workers. It ends when it has nothing left to remember.
 */
export async function brokenNodeLog(log: BrokenNodeLog = emptyLog()): Promise<void> {
  let changes = 0;
  const keep = (next: BrokenNodeLog) => {
    log = pruned(next, Date.now());
    changes += 1;
  };
  setHandler(replacedLately, () => log.replaced);
  setHandler(brakeSeen, ({ groups }) => keep(withBrake(log, groups, Date.now())));
  setHandler(takeTurn, (request) => {
    const turn = withTurn(log, request, Date.now());
    keep(turn.log);
    return turn.notBefore ?? null;
  });

  const settings = await readSettings();
  while (!historyIsLong(settings)) {
    const seen = changes;
    if (!(await condition(() => changes !== seen, REMEMBERED_MS))) return;
  }
  return continueAsNew<typeof brokenNodeLog>(log);
}
