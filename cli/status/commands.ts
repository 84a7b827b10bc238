import { type Command, Option } from 'commander';
import type { ListOptions, Noderoll, RolloutSummary, Summary } from '../../client';
import { type App, connected } from '../context';
import { EXIT } from '../exit';
import { clientCommand, ID_OR_GROUP_HELP, wholeNumber } from '../flags';
import { allClustersFlag } from '../rollout/all-clusters';
import { ifRollout, showRollout } from '../rollout/control';
import { chooseWork } from './choose';
import { renderList } from './render-list';
import { renderStatus } from './render';
import { watch } from './watch';

const DEFAULT_LIMIT = 50;

type ListFlags = Omit<ListOptions, 'kind'> & { kind?: ListOptions['kind'] | 'rollout' };

export function addStatusCommands(program: Command, app: App): void {
  clientCommand(program, 'list', 'list rollouts, cycles and retirements, running ones first')
    .option('--running', 'leave out what has ended')
    .addOption(
      new Option('--kind <kind>', 'only cycles, retirements of nodes, or rollouts').choices([
        'cycle',
        'node',
        'rollout',
      ]),
    )
    .option('--group <name>', 'only work on this Auto Scaling group')
    .addOption(allClustersFlag())
    .option('--limit <n>', 'the most to list', wholeNumber(1), DEFAULT_LIMIT)
    .action(({ running, kind, group, limit, allClusters }: ListFlags, command: Command) =>
      connected(app, command, async ({ io, json, noderoll }) => {
        const summaries = await listAll(noderoll, { running, kind, group, limit, allClusters });
        if (json) io.out.json(summaries);
        else if (summaries.length > 0) io.out.print(renderList(summaries, io.out.layout, Date.now()));
        else io.err.say(running ? 'Nothing is running.' : 'No cycles or retirements found.');
        if (summaries.length === limit) io.err.say(['dim', `There may be more than these ${limit}: raise --limit.`]);
        return EXIT.done;
      }),
    );

  clientCommand(program, 'status', 'show a cycle, retirement or rollout, and what it waits for')
    .argument('<id>', ID_OR_GROUP_HELP)
    .option('-f, --follow', 'keep showing it until it ends, and exit as it did')
    .action((id: string, flags: { follow?: boolean }, command: Command) =>
      connected(
        app,
        command,
        ifRollout(id, flags, showRollout, async (context) => {
          const { io, json, commandLine, noderoll } = context;
          const status = await noderoll.status(await chooseWork(context, id));
          if (flags.follow) return watch(context, [status.id], { stream: true });
          if (json) io.out.json(status);
          else io.out.print(renderStatus(status, { layout: io.out.layout, now: Date.now(), commandLine }));
          return EXIT.done;
        }),
      ),
    );
}

/** Rollouts come before the other work that is running, and take their turn among what has ended. */
async function listAll(noderoll: Noderoll, { kind, ...options }: ListFlags): Promise<(Summary | RolloutSummary)[]> {
  const hasRollouts = (kind ?? 'rollout') === 'rollout' && options.group === undefined;
  const [rollouts, others] = await Promise.all([
    hasRollouts ? noderoll.rollouts.list(options) : [],
    kind === 'rollout' ? [] : noderoll.list({ ...options, kind }),
  ]);
  const endOf = ({ endedAt }: { endedAt?: string }) => (endedAt ? Date.parse(endedAt) : Number.MAX_SAFE_INTEGER);
  return [...rollouts, ...others].sort((a, b) => endOf(b) - endOf(a)).slice(0, options.limit);
}
