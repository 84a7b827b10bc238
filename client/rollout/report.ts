import type { Report } from '../../model/report/timeline';
import type { RolloutStatus } from '../../model/rollout/status';
import { rollbackId } from '../../model/runtime/ids';
import { textOf } from '../../model/status/interventions';
import type { Attribution, Intervention } from '../../model/status/status';
import { type HistoryEntry, readHistory } from '../report/history';
import { report } from '../report/report';
import type { Link } from '../runtime/connection';
import { describe } from '../status/find';
import { findRollout, statusOfRun } from './status';

/** A rollout's status holds its whole record, but for who started it and what its cycles did. */
export interface RolloutReport extends RolloutStatus {
  startedBy: Attribution;
  /** Of each of its cycles and their rollbacks, as far as Temporal still has them. */
  cycles: Report[];
}

export async function reportOfRollout(link: Link, name: string): Promise<RolloutReport> {
  const run = await findRollout(link, name);
  const status = await statusOfRun(link, run);
  const ids = status.stages.flatMap(({ clusters }) => clusters.flatMap(({ cycles }) => cycles.map(({ id }) => id)));
  const reportIfKept = async (id: string) => ((await describe(link, id)) ? report(link, id) : []);
  const cycles = (await Promise.all(ids.flatMap((id) => [id, rollbackId(id)]).map(reportIfKept))).flat();
  const forgotten = ids.filter((id) => !cycles.some((each) => each.id === id));
  const given = run.memo?.startedBy;
  const isSigned = given !== undefined && status.interventions.every(({ by }) => by !== undefined);
  const entries = isSigned ? [] : (await readHistory(link, run)).entries;
  const interventions = status.interventions.map((each) => ({ ...each, by: each.by ?? senderOf(each, entries) }));
  return {
    ...status,
    startedBy: {
      by: textOf(given, 'by') ?? entries.find((each) => each.is === 'started')?.sender,
      reason: textOf(given, 'reason'),
    },
    interventions,
    cycles,
    notes: [...status.notes, ...forgotten.map((id) => `${id} is older than the namespace's retention`)],
  };
}

/** A signal from the Temporal UI or CLI names nobody, but Temporal has recorded its sender. */
function senderOf({ action, at }: Intervention, entries: HistoryEntry[]): string | undefined {
  const unsigned = entries.filter((each) => each.is === 'signal').filter(({ input }) => !textOf(input, 'by'));
  return unsigned.findLast((each) => each.name === action && each.at <= Date.parse(at))?.sender;
}
