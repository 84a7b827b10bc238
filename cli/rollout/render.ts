import {
  type ClusterStatus,
  count,
  describeRolloutWait,
  describeStage,
  hasEnded,
  launchesIn,
  nodesOf,
  remediesForRollout,
  type RolloutPlan,
  type RolloutStatus,
  type RolloutWait,
} from '../../client/model';
import { type Layout, Page, type Span, type Tone } from '../output/page';
import { blockersOf, renderFindings, withVerdict } from '../plan/render';
import type { CommandWriter } from '../status/hints';
import { since, span, toneOf, until } from '../status/words';

export interface View {
  layout: Layout;
  now: number;
  commandLine: CommandWriter;
}

export const wordsOfPhase = (phase: string) => (phase === 'AwaitingApproval' ? 'Awaiting approval' : phase);

const toneOfPhase = (phase: string): Tone | undefined =>
  ['Held', 'Stopped', 'AwaitingApproval'].includes(phase) ? 'yellow' : toneOf(phase);

export const describeLaunches = (launches: Record<string, string> = {}) =>
  Object.entries(launches)
    .map(([group, template]) => `${group}: ${template}`)
    .join('; ');

/** A status in which `message` is not repeated, and each wait is followed by what a person can do. */
export function renderRollout(status: RolloutStatus, view: View): Page {
  const { id, phase, paused, message, progress, stages, waits, startedAt, endedAt, notes } = status;
  const { layout, now, commandLine } = view;
  const timing = endedAt ? `took ${since(startedAt, Date.parse(endedAt))}` : `${since(startedAt, now)} so far`;
  const page = new Page(layout).add([
    ['bold', id],
    '  ',
    paused ? ['yellow', 'Paused'] : [toneOfPhase(phase), wordsOfPhase(phase)],
    ['dim', `  ${progress.done}/${count(progress.total, 'cluster')} · ${timing}`],
  ]);
  if (!waits.some((wait) => describeRolloutWait(wait) === message)) page.add(message);

  const width = Math.max(0, ...stages.flatMap(({ clusters }) => clusters.map(({ name }) => name.length)));
  for (const stage of stages) {
    const terms = describeStage(stage);
    const head: Span = [toneOfPhase(stage.phase), wordsOfPhase(stage.phase)];
    page.blank().add([['bold', `Stage ${stage.name}`], '  ', head, ['dim', terms && `  ${terms}`]]);
    for (const cluster of stage.clusters) page.add(rowOf(cluster, width), { indent: 2 });
  }
  for (const wait of waits) {
    page.blank().add(
      [
        [toneOfWait(wait), describeRolloutWait(wait)],
        ['dim', timesOf(wait, now)],
      ],
      { hang: 0 },
    );
    for (const [label, words] of remediesForRollout(id, wait)) page.command(label, commandLine(...words), 2);
  }
  if (!hasEnded(phase) && phase !== 'Healing' && waits.some(({ kind }) => kind !== 'soak' && kind !== 'cycle')) {
    page.command('Stop here:', commandLine('abort', id), 2);
  }
  if (notes.length > 0) page.blank();
  for (const note of notes) page.add([['yellow', 'Note: '], note]);
  return page;
}

function rowOf(cluster: ClusterStatus, width: number): Span[] {
  const { name, phase, cycles, skip } = cluster;
  const detail = skip ? `by ${skip.by ?? 'somebody'}: ${skip.reason ?? ''}` : (cycles.at(-1)?.id ?? '');
  const nodes = cycles.length > 0 ? `${nodesOf(cluster)} nodes  ` : '';
  return [name.padEnd(width + 2), [toneOf(phase), phase.padEnd(9)], nodes, ['dim', detail]];
}

function toneOfWait(wait: RolloutWait): Tone | undefined {
  if (wait.kind === 'failed') return 'red';
  return wait.kind === 'soak' || (wait.kind === 'cycle' && !wait.blocked) ? undefined : 'yellow';
}

function timesOf(wait: RolloutWait, now: number): string {
  if (wait.kind === 'soak') return wait.until ? ` (${until(wait.until, now)} left)` : '';
  return wait.since ? ` (for ${since(wait.since, now)})` : '';
}

export function renderRolloutOutline(plan: RolloutPlan, layout: Layout): Page {
  const { name, stages, estimateMs, findings } = plan;
  const clusters = stages.flatMap((stage) => stage.clusters);
  const approvals = stages.some(({ approve }) => approve) ? ', besides the waits for approval' : '';
  const scope = `${count(nodesIn(plan), 'node')} in ${count(clusters.length, 'cluster')}`;
  const page = new Page(layout).add([
    ['bold', `Rollout ${name}: ${scope}`],
    ` · about ${span(estimateMs)}${approvals}`,
  ]);
  for (const stage of stages) {
    const terms = describeStage(stage);
    const rows = stage.clusters.map(({ cluster, plan: own, noWorker }): Span[] =>
      own
        ? [cluster, String(own.nodes.length), span(own.estimate.ms), describeLaunches(launchesIn(own))]
        : [cluster, '-', '-', ['red', noWorker ? 'no worker' : 'not planned']],
    );
    page.blank().add([
      ['bold', `Stage ${stage.name}`],
      ['dim', terms && `  ${terms}`],
    ]);
    page.table(['CLUSTER', 'NODES', 'ABOUT', 'LAUNCHES'], rows, { indent: 2, keep: 4 });
  }
  return page.blank().append(renderFindings(findings, layout));
}

export function renderRolloutPlan(plan: RolloutPlan, layout: Layout): Page {
  return withVerdict(renderRolloutOutline(plan, layout), blockersOf(plan).length, 'rollout');
}

export function nodesIn({ stages }: RolloutPlan): number {
  return stages.flatMap(({ clusters }) => clusters).reduce((total, { plan }) => total + (plan?.nodes.length ?? 0), 0);
}
