import { replacementsOf, type Sightings, type SurveyRecord } from '../../model/report/record';
import type { Report } from '../../model/report/timeline';
import { type Cause, describeCause } from '../../model/retirement/causes';
import type { InstanceRef } from '../../model/retirement/reports';
import type { Batch } from '../../model/rollback/origins';
import { textOf } from '../../model/status/interventions';
import type { Attribution, Status } from '../../model/status/status';
import type { Run } from '../status/find';
import type { HistoryEntry } from './history';

type ChangeRecord = Pick<Report, 'startedBy' | 'replacements' | 'gates' | 'approvals' | 'rollback' | 'rollbackId'>;

/** Who started the work, what it changed, and on what evidence. Without a status, only the first is known. */
export function recordOf(run: Run, entries: HistoryEntry[], status: Status | undefined): ChangeRecord {
  const startedBy = starterOf(run, entries);
  if (status?.kind !== 'cycle') return { startedBy, replacements: [], gates: [], approvals: [] };
  const { nodes, progress, gates = [], approvals = [], rollback, rollbackId } = status;
  // Extra instances that healing gives back come after the selected nodes.
  const replacements = replacementsOf(nodes.slice(0, progress.total), sightingsIn(entries));
  return { startedBy, replacements, gates, approvals, rollback, rollbackId };
}

/** Work that was started without our client has no such memo, but Temporal has recorded its sender. */
function starterOf({ memo }: Run, entries: HistoryEntry[]): Attribution {
  const join = entries.find((each) => each.is === 'signal' && each.name === 'join');
  const cause = join?.is === 'signal' && textOf(join.input, 'kind') ? (join.input as Cause) : undefined;
  const given = cause ?? memo?.startedBy;
  const fallback = cause ? describeCause(cause) : entries.find((each) => each.is === 'started')?.sender;
  return { by: textOf(given, 'by') ?? fallback, reason: textOf(given, 'reason') };
}

/** A worker of the first release gives none of these results. */
function sightingsIn(entries: HistoryEntry[]): Sightings {
  const seen: Sightings = { origins: [], names: {} };
  for (const entry of entries) {
    if (entry.is === 'activity' && entry.name === 'shieldReplacements') {
      for (const { instanceId, nodeName } of entry.input as InstanceRef[]) seen.names[instanceId] = nodeName;
    } else if (entry.is === 'result' && entry.name === 'survey') {
      const { origins = [], templates } = entry.result as SurveyRecord;
      seen.origins.push(...origins);
      Object.assign(seen.names, templates);
    } else if (entry.is === 'result' && Array.isArray(entry.result)) {
      seen.origins.push(...(entry.result as Batch[]));
    }
  }
  return seen;
}
