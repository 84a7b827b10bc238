import type { Workload } from '../retirement/reports';
import { sumBy } from '../runtime/lists';
import { count, truncate } from '../runtime/text';
import type { Progress } from '../status/progress';
import type { WaitReason } from '../status/wait-reasons';

// Temporal takes 2 MB in a payload, and 2,000 signals under way from one workflow. These keep a cycle within both.

export const MAX_TARGETS = 5000;
/** The most nodes in flight, and the most extra instances, whatever the request says. */
export const MAX_WINDOW = 500;

/** For the names, groups and zones of all targets together: 140 for each of 5,000. */
const MAX_NAME_CHARACTERS = 700_000;
const WORKLOADS_IN_WINDOW = 3000;
const LONGEST_TITLE = 100;
const CHARACTERS_IN_WINDOW = 100_000;
const VALUE_CHARACTERS_IN_WINDOW = 150_000;

/** Why these targets are too many for one cycle, if they are. */
export function whyTooLarge(targets: { name: string; group: string; zone: string }[]): string | undefined {
  const characters = sumBy(targets, ({ name, group, zone }) => (name + group + zone).length);
  const most = Math.min(MAX_TARGETS, Math.floor((targets.length * MAX_NAME_CHARACTERS) / characters));
  if (targets.length === 0 || targets.length <= most) return undefined;
  const which = most < MAX_TARGETS ? ' with names so long' : '';
  return `${count(targets.length, 'node')} are selected, and a cycle takes ${most}${which}. Split the request by group or selector.`;
}

/** The workloads that a node's slot waits for: in a wide window, those with the most pods on the node. */
export function fittingWorkloads(workloads: Workload[], width: number): Workload[] {
  return workloads
    .toSorted((a, b) => b.readyHere - a.readyHere)
    .slice(0, Math.floor(WORKLOADS_IN_WINDOW / width))
    .map((workload) => ({ ...workload, title: truncate(workload.title, LONGEST_TITLE) }));
}

/** The first of the things that a node waits for, as far as its share of the window's room goes. */
export function fittingLines(lines: string[], width: number): string[] {
  const room = Math.floor(CHARACTERS_IN_WINDOW / width);
  return lines
    .filter((_, at) => at === 0 || lines.slice(0, at + 1).join('').length <= room)
    .map((line) => truncate(line, room));
}

/** The same for reasons in words and as values. A value that does not fit is replaced by its words. */
export function fittingProgress<T extends Omit<Progress, 'blocked'>>(progress: T, width: number): T {
  const waitingFor = fittingLines(progress.waitingFor, width);
  const room = Math.floor(VALUE_CHARACTERS_IN_WINDOW / width / waitingFor.length);
  const reasons = progress.reasons?.slice(0, waitingFor.length).map((reason, at): WaitReason => {
    const brief = 'unhealthy' in reason ? { ...reason, unhealthy: undefined } : reason;
    const fitting = [reason, brief].find((each) => JSON.stringify(each).length <= room);
    return fitting ?? { kind: 'text', text: waitingFor[at] ?? '' };
  });
  return { ...progress, waitingFor, reasons };
}
