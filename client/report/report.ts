import { withIgnored } from '../../model/report/ignored';
import { fieldOf, textOf } from '../../model/status/interventions';
import type { InstanceRef, NodeReport, Progress } from '../../model/retirement/reports';
import { hasEnded, isoTime, type Status, type Step } from '../../model/status/status';
import { timelinesOf, type Sample, type Report, spansOf, type NodeLog } from '../../model/report/timeline';
import * as messages from '../../workflows/messages';
import { findRun, type Run } from '../status/find';
import type { Link } from '../runtime/connection';
import { summarise } from '../status/list';
import { type HistoryEntry, readHistory } from './history';
import { recordOf } from './record';

const ACTIONS = ['pause', 'resume', 'abort', 'set', 'skip', 'force', 'override'] as const;

/** The step that each of a retirement's activities begins. */
const STEPS: Partial<Record<string, Step>> = {
  isolateNode: 'Cordoning',
  sendTrigger: 'Checking',
  awaitHealthCheck: 'Checking',
  queueForSlot: 'Queued',
  drainNode: 'Draining',
  waitForVolumes: 'DetachingVolumes',
  terminateInstance: 'Terminating',
  completeHooks: 'Terminating',
  waitUntilGone: 'Terminating',
  registerTargets: 'Restoring',
  restoreNode: 'Restoring',
};
const OUTCOMES = { Successful: 'done', Aborted: 'withdrawn', Failed: 'failed' } as const;

const UNANSWERED = 'No worker answered, so commands that were ignored are not marked';

/** It reads histories, so it needs no worker. One is only asked for the status of work that has recorded no final one. */
export async function report(link: Link, name: string): Promise<Report> {
  const run = await findRun(link, name);
  const { entries, whole } = await readHistory(link, run);
  const { id, kind, ...summary } = summarise(run);
  const last = entries.at(-1);
  const closing = last?.is === 'closed' || last?.is === 'terminated' ? last : undefined;
  const final = closing?.is === 'closed' ? (closing.result as Status | undefined) : undefined;
  const start = entries[0]?.at ?? run.startTime.getTime();
  const closedAt = closing?.at ?? run.closeTime?.getTime();
  const end = closedAt ?? Math.max(Date.now(), last?.at ?? 0);

  const phases = entries.flatMap((each) => (each.is === 'phase' && !hasEnded(each.phase) ? each : []));
  const nodeLogs = kind === 'cycle' ? nodeLogsOfCycle(entries) : [nodeLogOfRetirement(entries, final)];
  const sent = entries.flatMap((each) => interventionOf(each, nodeLogs) ?? []);
  const needsStatus = kind === 'cycle' || sent.length > 0;
  const status = final ?? (needsStatus ? await askForStatus(link, run) : undefined);
  const stopped =
    closing?.is === 'closed' ? closing.failure : closing && 'Terminated in Temporal, with no chance to heal';
  return {
    id,
    kind,
    phase: final?.phase ?? summary.phase,
    message: final?.message ?? stopped ?? '',
    startedAt: isoTime(start),
    endedAt: closedAt === undefined ? undefined : isoTime(closedAt),
    ms: end - start,
    ...recordOf(run, entries, status),
    phases: kind === 'cycle' ? spansOf(phases, end) : [],
    ...timelinesOf(nodeLogs, end),
    interventions: withIgnored(sent, status?.interventions ?? []),
    notes: [
      ...(final?.notes ?? []),
      ...(closing?.is === 'terminated' ? ['Nothing was undone. To see what it left: noderoll repair'] : []),
      ...(status || !needsStatus
        ? []
        : [kind === 'cycle' ? `${UNANSWERED}, and replacements and gates are missing` : UNANSWERED]),
      ...(whole ? [] : ["The beginning is missing: it is older than the namespace's retention"]),
    ],
  };
}

function askForStatus(link: Link, { workflowId, runId }: Run): Promise<Status | undefined> {
  return link
    .call((client) => client.workflow.getHandle(workflowId, runId).query(messages.status))
    .catch(() => undefined);
}

function nodeLogsOfCycle(entries: HistoryEntry[]): NodeLog[] {
  const nodeLogs = new Map<string, NodeLog>();
  const add = ({ instanceId, nodeName }: InstanceRef, sample: Sample) => {
    const nodeLog = nodeLogs.get(instanceId) ?? { name: nodeName ?? instanceId, instanceId, samples: [] };
    nodeLog.samples.push(sample);
    nodeLogs.set(instanceId, nodeLog);
  };
  for (const { at, ...each } of entries) {
    if (each.is === 'activity' && each.name === 'joinRetirements') {
      for (const instance of each.input as InstanceRef[]) add(instance, { at, step: 'Cordoning' });
    } else if (each.is === 'signal' && each.name === 'report' && textOf(each.input, 'instanceId')) {
      const { instanceId, step, paused, blocked, waitingFor, reasons, end } = each.input as NodeReport;
      add({ instanceId }, { at, step, paused, blocked, waitingFor, reasons, end: end?.outcome });
    }
  }
  return [...nodeLogs.values()];
}

function nodeLogOfRetirement(entries: HistoryEntry[], final: Status | undefined): NodeLog {
  const samples: Sample[] = [];
  for (const { at, ...each } of entries) {
    const step = samples.at(-1)?.step ?? 'Cordoning';
    if (each.is === 'started') samples.push({ at, step });
    if (each.is === 'activity' && each.name === 'fenceNode') samples.push({ at, step, paused: true });
    else if (each.is === 'activity' && STEPS[each.name]) samples.push({ at, step: STEPS[each.name] ?? step });
    if (each.is === 'signal' && each.name === 'progress') samples.push({ at, step, ...(each.input as Progress) });
    if (each.is === 'closed' && final && hasEnded(final.phase)) samples.push({ at, step, end: OUTCOMES[final.phase] });
  }
  const input = entries.find((each) => each.is === 'started')?.input;
  const instanceId = textOf(input, 'instanceId') ?? '';
  return { name: final?.nodes[0]?.name ?? textOf(input, 'nodeName') ?? instanceId, instanceId, samples };
}

/** A signal from the Temporal UI or CLI names nobody, but Temporal has recorded its sender. */
function interventionOf(entry: HistoryEntry, nodeLogs: NodeLog[]): Report['interventions'][number] | undefined {
  const at = isoTime(entry.at);
  if (entry.is === 'terminated') return { at, action: 'terminate', by: entry.sender, reason: entry.reason };
  if (entry.is === 'cancelled') {
    return { at, action: 'abort', by: entry.sender, reason: entry.reason ?? 'cancelled in Temporal' };
  }
  if (entry.is !== 'signal') return undefined;
  const { name, input, sender } = entry;
  const who = { by: textOf(input, 'by'), reason: textOf(input, 'reason') };
  if (name === 'freezeChanged') return { at, action: input ? 'freeze' : 'unfreeze', ...who };
  if (name === 'holdForRollout') return { at, action: fieldOf(input, 'held') ? 'pause' : 'resume', ...who };

  const action = ACTIONS.find((each) => each === name);
  const node = textOf(input, 'node');
  const settings = action === 'set' && typeof input === 'object' ? Object.entries(input ?? {}) : [];
  const detail =
    nodeLogs.find(({ instanceId }) => instanceId === node)?.name ??
    node ??
    textOf(input, 'gate') ??
    settings.flatMap((field) => (field[0] in who ? [] : field.join(' '))).join(', ');
  return action && { at, action, ...who, by: who.by ?? sender, detail: detail || undefined };
}
