import type { ClusterRollback, OfCluster } from '../../client';
import { BlockedError } from '../../client/errors';
import { count, hasEnded } from '../../client/model';
import { confirm, type Context } from '../context';
import { EXIT, UsageError } from '../exit';
import type { Terminal } from '../output/terminal';
import { blockersOf, renderOutline } from '../plan/render';
import { watch } from '../status/watch';
import { exitCodeOfAll } from './all-clusters';

interface Flags {
  to?: unknown;
  reason?: string;
  strict?: boolean;
  dry?: boolean;
  follow: boolean;
  yes?: boolean;
}

export async function rollBackRollout(context: Context, id: string, flags: Flags): Promise<number> {
  const { io, json, terminal, commandLine, noderoll } = context;
  if (flags.to !== undefined) {
    throw new UsageError(`Each cluster numbers its own versions. Give --to for each cycle that status ${id} names`);
  }
  const planned = await terminal.during('Planning the rollbacks…', noderoll.rollouts.planRollback(id));
  const plans = planned.flatMap(({ value }) => value?.plan ?? []);
  const blockers = plans.flatMap(blockersOf);
  if (flags.strict && blockers.length > 0 && !flags.dry) throw new BlockedError(blockers);
  for (const plan of plans) terminal.print(renderOutline(plan, terminal.layout).add(''));
  if (planned.length === 0) terminal.say(`${id} has changed no group, so there is nothing to roll back.`);
  const isRunning = !hasEnded((await noderoll.rollouts.status(id)).phase);
  if (flags.dry || (plans.length === 0 && !isRunning)) {
    sayOfOthers(terminal, planned);
    terminal.say('Nothing was changed.');
    if (json) io.out.json(planned);
    return Math.max(exitCodeOfAll(planned), blockers.length > 0 ? EXIT.failed : EXIT.done);
  }
  if (io.ask && !flags.yes) sayOfOthers(terminal, planned);
  const nodes = plans.reduce((total, plan) => total + plan.nodes.length, 0);
  const what = `${count(nodes, 'node')} in ${count(plans.length, 'cluster')} at once?`;
  await confirm(context, flags, isRunning ? `Abort ${id}, and replace ${what}` : `Replace ${what}`);

  const started = await terminal.during('Starting…', noderoll.rollouts.rollback(id, { reason: flags.reason }));
  if (isRunning) terminal.say(`Aborted ${id}`);
  for (const { value } of started) if (value?.plan) terminal.say(`Started ${value.id}`);
  sayOfOthers(terminal, started);
  if (started.some(({ problem }) => problem !== undefined)) {
    terminal.print(terminal.page().command('For those, run it again later:', commandLine('rollback', id)));
  }
  const ids = started.flatMap(({ value }) => value?.id ?? []);
  if (flags.follow && ids.length > 0) return Math.max(await watch(context, ids), exitCodeOfAll(started));
  if (json) io.out.json(started);
  return exitCodeOfAll(started);
}

function sayOfOthers(terminal: Terminal, all: OfCluster<ClusterRollback>[]): void {
  for (const { cluster, value, problem } of all) {
    if (problem !== undefined) terminal.say(['red', `Cluster ${cluster} cannot be rolled back: `], problem);
    else if (!value?.plan) terminal.say(`Cluster ${cluster} has its rollback already: ${value?.id ?? ''}`);
  }
}
