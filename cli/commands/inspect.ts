import { type Command, Option } from 'commander';
import type { ListOptions } from '../../client';
import { type App, connected } from '../context';
import { EXIT } from '../exit';
import { clientCommand, ID_HELP, wholeNumber } from '../flags';
import { renderList } from '../output/list';
import { renderStatus } from '../output/status';
import { watch } from '../watch';

const DEFAULT_LIMIT = 50;

export function addInspectCommands(program: Command, app: App): void {
  clientCommand(program, 'list', 'list cycles and retirements, running ones first')
    .option('--running', 'leave out what has ended')
    .addOption(new Option('--kind <kind>', 'only cycles, or only retirements of nodes').choices(['cycle', 'node']))
    .option('--group <name>', 'only work on this Auto Scaling group')
    .option('--limit <n>', 'the most to list', wholeNumber(1), DEFAULT_LIMIT)
    .action(({ running, kind, group, limit }: ListOptions, command: Command) =>
      connected(app, command, async ({ io, json, noderoll }) => {
        const summaries = await noderoll.list({ running, kind, group, limit });
        if (json) io.out.json(summaries);
        else if (summaries.length > 0) io.out.print(renderList(summaries, io.out.layout, Date.now()));
        else io.err.say(running ? 'Nothing is running.' : 'No cycles or retirements found.');
        if (summaries.length === limit) io.err.say(['dim', `There may be more than these ${limit}: raise --limit.`]);
        return EXIT.done;
      }),
    );

  clientCommand(program, 'status', 'show a cycle or retirement, and what it waits for')
    .argument('<id>', ID_HELP)
    .option('-f, --follow', 'keep showing it until it ends, and exit as it did')
    .action((id: string, flags: { follow?: boolean }, command: Command) =>
      connected(app, command, async (context) => {
        const { io, json, spell, noderoll } = context;
        const status = await noderoll.status(id);
        if (flags.follow) return watch(context, [status.id], { stream: true });
        if (json) io.out.json(status);
        else io.out.print(renderStatus(status, { layout: io.out.layout, now: Date.now(), spell }));
        return EXIT.done;
      }),
    );
}
