import { textOf } from '../../model/interventions';
import type { InstanceRef, NodeReport, Progress } from '../../model/reports';
import { hasEnded, isoTime, type Status, type Step } from '../../model/status';
import { account, type Moment, type Report, spansOf, type Trail } from '../../model/timeline';
import { findRun } from '../find';
import type { Link } from '../link';
import { summarise } from '../list';
import { type Happening, readHistory } from './history';

const ACTIONS = ['pause', 'resume', 'abort', 'set', 'skip', 'force'] as const;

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

/** It reads histories alone, so it needs no worker. */
export async function report(link: Link, name: string): Promise<Report> {
  const run = await findRun(link, name);
  const { happenings, whole } = await readHistory(link, run);
  const { id, kind, ...summary } = summarise(run);
  const last = happenings.at(-1);
  const closing = last?.is === 'closed' || last?.is === 'terminated' ? last : undefined;
  const final = closing?.is === 'closed' ? (closing.result as Status | undefined) : undefined;
  const start = happenings[0]?.at ?? run.startTime.getTime();
  const closedAt = closing?.at ?? run.closeTime?.getTime();
  const end = closedAt ?? Math.max(Date.now(), last?.at ?? 0);

  const phases = happenings.flatMap((each) => (each.is === 'phase' && !hasEnded(each.phase) ? each : []));
  const trails = kind === 'cycle' ? trailsOfCycle(happenings) : [trailOfRetirement(happenings, final)];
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
    phases: kind === 'cycle' ? spansOf(phases, end) : [],
    ...account(trails, end),
    interventions: happenings.flatMap((each) => interventionOf(each, trails) ?? []),
    notes: [
      ...(final?.notes ?? []),
      ...(closing?.is === 'terminated' ? ['Nothing was undone. To see what it left: noderoll repair'] : []),
      ...(whole ? [] : ["The beginning is missing: it is older than the namespace's retention"]),
    ],
  };
}

function trailsOfCycle(happenings: Happening[]): Trail[] {
  const trails = new Map<string, Trail>();
  const add = ({ instanceId, nodeName }: InstanceRef, moment: Moment) => {
    const trail = trails.get(instanceId) ?? { name: nodeName ?? instanceId, instanceId, moments: [] };
    trail.moments.push(moment);
    trails.set(instanceId, trail);
  };
  for (const { at, ...each } of happenings) {
    if (each.is === 'activity' && each.name === 'joinRetirements') {
      for (const instance of each.input as InstanceRef[]) add(instance, { at, step: 'Cordoning' });
    } else if (each.is === 'signal' && each.name === 'report' && textOf(each.input, 'instanceId')) {
      const { instanceId, step, paused, blocked, waitingFor, end } = each.input as NodeReport;
      add({ instanceId }, { at, step, paused, blocked, waitingFor, end: end?.outcome });
    }
  }
  return [...trails.values()];
}

function trailOfRetirement(happenings: Happening[], final: Status | undefined): Trail {
  const moments: Moment[] = [];
  for (const { at, ...each } of happenings) {
    const step = moments.at(-1)?.step ?? 'Cordoning';
    if (each.is === 'started') moments.push({ at, step });
    if (each.is === 'activity' && each.name === 'fenceNode') moments.push({ at, step, paused: true });
    else if (each.is === 'activity' && STEPS[each.name]) moments.push({ at, step: STEPS[each.name] ?? step });
    if (each.is === 'signal' && each.name === 'progress') moments.push({ at, step, ...(each.input as Progress) });
    if (each.is === 'closed' && final && hasEnded(final.phase)) moments.push({ at, step, end: OUTCOMES[final.phase] });
  }
  const input = happenings.find((each) => each.is === 'started')?.input;
  const instanceId = textOf(input, 'instanceId') ?? '';
  return { name: final?.nodes[0]?.name ?? textOf(input, 'nodeName') ?? instanceId, instanceId, moments };
}

/** A signal from the Temporal UI or CLI names nobody, but Temporal has recorded its sender. */
function interventionOf(happening: Happening, trails: Trail[]): Report['interventions'][number] | undefined {
  const at = isoTime(happening.at);
  if (happening.is === 'terminated') return { at, action: 'terminate', by: happening.sender, reason: happening.reason };
  if (happening.is === 'cancelled') {
    return { at, action: 'abort', by: happening.sender, reason: happening.reason ?? 'cancelled in Temporal' };
  }
  if (happening.is !== 'signal') return undefined;
  const { name, input, sender } = happening;
  const who = { by: textOf(input, 'by'), reason: textOf(input, 'reason') };
  if (name === 'freezeChanged') return { at, action: input ? 'freeze' : 'unfreeze', ...who };

  const action = ACTIONS.find((each) => each === name);
  const node = textOf(input, 'node');
  const settings = action === 'set' && typeof input === 'object' ? Object.entries(input ?? {}) : [];
  const detail =
    trails.find(({ instanceId }) => instanceId === node)?.name ??
    node ??
    settings.flatMap((entry) => (entry[0] in who ? [] : entry.join(' '))).join(', ');
  return action && { at, action, ...who, by: who.by ?? sender, detail: detail || undefined };
}
