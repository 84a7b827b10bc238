import { Option } from 'commander';
import type { FreezeOutcome, GroupsOptions, Inventory, OfCluster, Summary } from '../../client';
import { NotFoundError } from '../../client/errors';
import { type Attribution, count, describeFreeze } from '../../client/model';
import type { Context } from '../context';
import { EXIT } from '../exit';
import { type Layout, Page, type Span } from '../output/page';

export const allClustersFlag = () =>
  new Option('--all-clusters', 'every cluster in the Temporal namespace').conflicts('cluster');

const MOST_RUNNING = 1000;

export function exitCodeOfAll(answers: OfCluster<unknown>[]): number {
  if (answers.some(({ noWorker }) => noWorker)) return EXIT.unreachable;
  return answers.some(({ problem }) => problem !== undefined) ? EXIT.failed : EXIT.done;
}

async function askAll<T>({ terminal }: Context, asking: Promise<OfCluster<T>[]>): Promise<OfCluster<T>[]> {
  const answers = await terminal.during('Asking every cluster…', asking);
  if (answers.length === 0) throw new NotFoundError('No cluster has had a worker in this Temporal namespace');
  return answers;
}

export async function groupsEverywhere(context: Context, options: GroupsOptions): Promise<number> {
  const { io, json, noderoll } = context;
  const answers = await askAll(context, noderoll.clusters.groups(options));
  const running = await noderoll.list({ allClusters: true, running: true, limit: MOST_RUNNING });
  const runningIn = (cluster: string) => running.filter((each) => each.cluster === cluster);
  if (json) io.out.json(answers.map((each) => ({ ...each, running: runningIn(each.cluster) })));
  else io.out.print(renderAllGroups(answers, running, io.out.layout));
  return exitCodeOfAll(answers);
}

export function renderAllGroups(answers: OfCluster<Inventory>[], running: Summary[], layout: Layout): Page {
  const totals = { instances: 0, stale: 0, broken: 0 };
  const rows = answers.flatMap(({ cluster, value, noWorker }): Span[][] => {
    if (!value) return [[cluster, ['red', noWorker ? 'no worker' : 'no answer']]];
    if (value.groups.length === 0) return [[cluster, ['dim', 'no group']]];
    return value.groups.map(({ name, instances, launches = '-' }) => {
      const stale = instances.filter(({ needsUpdate }) => needsUpdate).length;
      const broken = instances.filter(({ unhealthy }) => unhealthy?.broken).length;
      const work = running.filter((each) => each.cluster === cluster && each.groups.includes(name));
      totals.instances += instances.length;
      totals.stale += stale;
      totals.broken += broken;
      return [
        ...[cluster, name, String(instances.length)],
        [stale > 0 ? 'yellow' : undefined, String(stale)],
        [broken > 0 ? 'red' : undefined, String(broken)],
        describeWork(work),
        launches,
      ];
    });
  });
  const head = ['CLUSTER', 'GROUP', 'INSTANCES', 'STALE', 'BROKEN', 'RUNNING', 'LAUNCHES'];
  const page = new Page(layout).table(head, rows, { keep: 6 }).blank();
  for (const { cluster, value, problem } of answers) {
    if (problem !== undefined) page.add([['red', `${cluster}: `], problem]);
    for (const warning of value?.warnings ?? []) page.add([['yellow', `${cluster}: `], warning]);
  }
  const answered = answers.filter(({ value }) => value).length;
  const scope = `${answered < answers.length ? `${answered} of ` : ''}${count(answers.length, 'cluster')}`;
  return page.add(
    `${scope}, ${count(totals.instances, 'instance')}: ${totals.stale} to update, ${totals.broken} broken`,
  );
}

function describeWork(work: Summary[]): string {
  const cycle = work.find(({ kind }) => kind === 'cycle');
  if (!cycle) return work.length > 0 ? count(work.length, 'retirement') : '-';
  const { id, progress, paused, blocked } = cycle;
  const state = [progress && `${progress.done}/${progress.total}`, paused ? 'paused' : blocked && 'blocked'];
  return [id.slice(id.lastIndexOf('/') + 1), ...state].filter(Boolean).join(' ');
}

export async function freezeEverywhere(context: Context, who: Attribution): Promise<number> {
  const answers = await askAll(context, context.noderoll.clusters.freeze(who));
  const describe = ({ before, work }: FreezeOutcome) =>
    before ? `${describeFreeze(before)} (since ${before.since})` : `Frozen, holding ${count(work.length, 'workflow')}`;
  const page = pageOf(context, answers, describe, 'NOT frozen');
  return print(context, answers, page.command('End it:', context.commandLine('unfreeze', '--all-clusters')));
}

export async function unfreezeEverywhere(context: Context): Promise<number> {
  const answers = await askAll(context, context.noderoll.clusters.unfreeze());
  const describe = ({ before, work }: FreezeOutcome) =>
    before ? `Unfrozen, and ${count(work.length, 'workflow')} let go` : 'Was not frozen';
  return print(context, answers, pageOf(context, answers, describe, 'NOT unfrozen'));
}

function pageOf<T>({ io }: Context, answers: OfCluster<T>[], describe: (value: T) => string, failure: string): Page {
  const rows = answers.map(({ cluster, value, problem = '' }): Span[] => [
    cluster,
    value ? describe(value) : ['red', `${failure}. ${problem}`],
  ]);
  return io.out.page().table(['CLUSTER', 'OUTCOME'], rows);
}

function print({ io, json }: Context, answers: OfCluster<unknown>[], page: Page): number {
  if (json) io.out.json(answers);
  else io.out.print(page);
  return exitCodeOfAll(answers);
}
