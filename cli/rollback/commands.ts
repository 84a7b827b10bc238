import { type Command, InvalidArgumentError, Option } from 'commander';
import type { RollbackOptions } from '../../client';
import { BlockedError } from '../../client/errors';
import { count, type PinState } from '../../client/model';
import { type App, confirm, connected, type Context } from '../context';
import { EXIT } from '../exit';
import { clientCommand, reasonFlag, wholeNumber, yesFlag } from '../flags';
import { blockersOf, renderOutline, renderPlan } from '../plan/render';
import { ifRollout } from '../rollout/control';
import { rollBackRollout } from '../rollout/rollback';
import { announce, watch } from '../status/watch';

type Flags = Pick<RollbackOptions, 'to' | 'reason' | 'strict'> & {
  unpin?: boolean;
  dry?: boolean;
  follow: boolean;
  yes?: boolean;
};

export function addRollbackCommand(program: Command, app: App): void {
  clientCommand(program, 'rollback', 'take the groups of a cycle back to the template version that they ran before')
    .argument('<id>', "a cycle's or a rollout's id or name; with --unpin, a group's name")
    .option('--to <version>', 'the version to go back to; for several templates, TEMPLATE=VERSION for each', versions)
    .addOption(
      new Option('--unpin', "lift a group's pin, and forget what was rejected").conflicts(['to', 'reason', 'strict']),
    )
    .addOption(reasonFlag())
    .option('--dry', 'show what it would do, and change nothing')
    .option('--strict', 'start nothing if the plan has a blocker')
    .option('--no-follow', 'start it and return')
    .addOption(yesFlag())
    .action((id: string, flags: Flags, command: Command) =>
      connected(
        app,
        command,
        flags.unpin
          ? (context) => unpin(context, id, flags)
          : ifRollout(id, flags, rollBackRollout, (context) => rollBack(context, id, flags)),
      ),
    );
}

function versions(text: string, earlier: Flags['to']): Flags['to'] {
  const at = text.lastIndexOf('=');
  const version = wholeNumber(1)(text.slice(at + 1));
  if (at < 0 && earlier === undefined) return version;
  if (at > 0 && typeof earlier !== 'number') return { ...earlier, [text.slice(0, at)]: version };
  throw new InvalidArgumentError('Give one version, or TEMPLATE=VERSION for each template.');
}

async function rollBack(context: Context, name: string, flags: Flags): Promise<number> {
  const { io, json, terminal, noderoll } = context;
  const { to, reason } = flags;
  const plan = await terminal.during('Planning the rollback…', noderoll.planRollback(name, { to }));
  const blockers = blockersOf(plan);
  if (flags.dry) {
    if (json) io.out.json(plan);
    else io.out.print(renderPlan(plan, io.out.layout));
    return blockers.length > 0 ? EXIT.failed : EXIT.done;
  }
  if (flags.strict && blockers.length > 0) throw new BlockedError(blockers);
  terminal.print(renderOutline(plan, terminal.layout));
  const despite = blockers.length > 0 ? `, despite ${count(blockers.length, 'blocker')}` : '';
  const undo = `Pin ${count(plan.groups.length, 'group')} and replace ${count(plan.nodes.length, 'node')}`;
  const what = plan.groups.length > 0 ? undo : 'Abort it';
  await confirm(context, flags, `${what} in cluster ${plan.cluster}${despite}?`);

  const { id } = await noderoll.rollback(plan.rollback?.of ?? name, { to, reason, plan });
  if (!flags.follow) return (announce(context, `Started ${id}`, { id }), EXIT.done);
  terminal.say(`Started ${id}`);
  return watch(context, [id]);
}

async function unpin(context: Context, group: string, flags: Flags): Promise<number> {
  const { io, json, terminal, commandLine, noderoll } = context;
  const planned = await terminal.during('Looking…', noderoll.unpin(group, { dry: true }));
  if (planned.acceptsRejected) {
    const warning = `Without its pin, ${group} launches a version that was rejected, and a schedule rolls that out.`;
    terminal.print(terminal.page().add([['yellow', 'Warning: '], warning]));
    if (!flags.dry) await confirm(context, flags, 'Lift the pin all the same?');
  }
  const outcome = flags.dry ? planned : await noderoll.unpin(group);
  if (json) return (io.out.json(outcome), EXIT.done);

  const page = io.out.page();
  for (const pin of outcome.pins) page.add(describeUnpinned(pin, flags.dry));
  if (outcome.pins.length === 0) page.add(`${group} is not pinned. Nothing was changed.`);
  else if (flags.dry) page.add('Nothing was changed.');
  else
    page.command(
      'No node was replaced. To do that:',
      commandLine('cycle', group, '--stale', '--cluster', noderoll.cluster),
    );
  io.out.print(page);
  return EXIT.done;
}

function describeUnpinned({ group, name, holds, was, launches, unpinned }: PinState, dry = false): string {
  if (!holds)
    return `${group} keeps version ${launches ?? 'unknown'} of launch template ${name}, which somebody else has set.`;
  const version = was.startsWith('$') ? `${was} (version ${unpinned ?? 'unknown'})` : `version ${was}`;
  return `${group} ${dry ? 'would launch' : 'now launches'} ${version} of launch template ${name}.`;
}
