import type { Command } from 'commander';
import type { Justified, RolloutManifest } from '../../client';
import { count } from '../../client/model';
import { type App, confirm, connected, type Context } from '../context';
import { EXIT, UsageError } from '../exit';
import { clientCommand, reasonFlag, yesFlag } from '../flags';
import { blockersOf } from '../plan/render';
import { announce } from '../status/watch';
import { nodesIn, renderRolloutOutline, renderRolloutPlan } from './render';
import { watchRollout } from './watch';

interface Flags {
  file: string;
  strict?: boolean;
  reason?: string;
  follow: boolean;
  yes?: boolean;
  dry?: boolean;
}

export function addRolloutCommand(program: Command, app: App): void {
  clientCommand(program, 'rollout', 'cycle many clusters in stages, and follow the work')
    .requiredOption('-f, --file <file>', 'a Rollout manifest in YAML or JSON; "-" is standard input', once)
    .option('--strict', "start nothing if any cluster's plan has a blocker")
    .addOption(reasonFlag())
    .option('--no-follow', 'start it and return')
    .addOption(yesFlag())
    .option('--dry', 'the same as noderoll plan -f')
    .action(async (flags: Flags, command: Command) => {
      const { readAnyFiles, soleRollout } = await import('../input/files.js');
      const manifest = soleRollout(await readAnyFiles(app.io, [flags.file]));
      await connected(app, command, (context) => (flags.dry ? planRollout : start)(context, manifest, flags));
    });
}

export function addRetryCommand(program: Command, app: App): void {
  clientCommand(program, 'retry', 'try a cluster again that has failed in a rollout')
    .argument('<id>', "a rollout's id or name")
    .argument('<cluster>', "the cluster's name")
    .addOption(reasonFlag().makeOptionMandatory())
    .action((id: string, cluster: string, { reason }: Justified, command: Command) =>
      connected(app, command, async (context) => {
        const receipt = await context.noderoll.rollouts.retry(id, cluster, { reason });
        announce(context, `Trying cluster ${cluster} again`, { id: receipt.id });
        return EXIT.done;
      }),
    );
}

function once(file: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new UsageError('Give -f once: a rollout is one manifest');
  return file;
}

const planOf = ({ terminal, noderoll }: Context, manifest: RolloutManifest) =>
  terminal.during('Planning in every cluster…', noderoll.rollouts.plan(manifest));

export async function planRollout(context: Context, manifest: RolloutManifest): Promise<number> {
  const { out } = context.io;
  const plan = await planOf(context, manifest);
  if (context.json) out.json(plan);
  else out.print(renderRolloutPlan(plan, out.layout));
  if (plan.findings.some(({ kind }) => kind === 'no-worker')) return EXIT.unreachable;
  return blockersOf(plan).length > 0 ? EXIT.failed : EXIT.done;
}

async function start(context: Context, manifest: RolloutManifest, flags: Flags): Promise<number> {
  const { terminal, noderoll } = context;
  const plan = await planOf(context, manifest);
  await noderoll.rollouts.check(plan, flags);
  terminal.print(renderRolloutOutline(plan, terminal.layout));
  const { length: blockers } = blockersOf(plan);
  const clusters = count(plan.stages.flatMap((stage) => stage.clusters).length, 'cluster');
  const despite = blockers > 0 ? `, despite ${count(blockers, 'blocker')}` : '';
  await confirm(context, flags, `Replace ${count(nodesIn(plan), 'node')} in ${clusters}${despite}?`);

  const { id } = await noderoll.rollouts.start(manifest, { plan, reason: flags.reason });
  if (!flags.follow) return (announce(context, `Started ${id}`, { id }), EXIT.done);
  terminal.say(`Started ${id}`);
  return watchRollout(context, id);
}
