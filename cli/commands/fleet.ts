import type { Command } from 'commander';
import { type Attribution, count, describeFreeze } from '../../client/model';
import { type App, connected } from '../context';
import { EXIT } from '../exit';
import { clientCommand, duration, reasonFlag } from '../flags';
import { renderGroups, renderRemarks } from '../output/groups';

export function addGroupsCommand(program: Command, app: App): void {
  clientCommand(program, 'groups', "list the cluster's groups, and the instances that need an update")
    .argument('[group...]', 'only these Auto Scaling groups')
    .option('--max-age <duration>', 'an instance older than this needs an update', duration)
    .action((groups: string[], { maxAge }: { maxAge?: string }, command: Command) =>
      connected(app, command, async ({ io: { out, err }, json, talk, noderoll }) => {
        const inventory = await talk.during('Finding the groups…', noderoll.groups({ groups, maxAge }));
        if (json) {
          out.json(inventory.groups);
          const remarks = renderRemarks(inventory, err.layout);
          if (remarks.lines.length > 0) err.print(remarks);
        } else {
          out.print(renderGroups(inventory, out.layout, Date.now()));
        }
        return EXIT.done;
      }),
    );
}

export function addFreezeCommands(program: Command, app: App): void {
  clientCommand(program, 'freeze', 'hold every cycle, drain and retirement in the cluster; hooks go on')
    .addOption(reasonFlag())
    .action(({ reason }: Attribution, command: Command) =>
      connected(app, command, async ({ io: { out }, json, spell, noderoll }) => {
        const outcome = await noderoll.freeze({ reason });
        const { before, work } = outcome;
        const page = out.page();
        page.add(before ? `${describeFreeze(before)} (since ${before.since})` : `Froze cluster ${noderoll.cluster}`);
        for (const id of work) page.add(`Holding ${id}`, { indent: 2 });
        if (json) out.json(outcome);
        else out.print(page.command('End it:', spell('unfreeze', '--cluster', noderoll.cluster)));
        return EXIT.done;
      }),
    );

  clientCommand(program, 'unfreeze', 'end a freeze; what a person has paused stays paused').action(
    (_flags: unknown, command: Command) =>
      connected(app, command, async ({ io: { out }, json, noderoll }) => {
        const outcome = await noderoll.unfreeze();
        if (json) out.json(outcome);
        else if (!outcome.before) out.say(`Cluster ${noderoll.cluster} was not frozen`);
        else out.say(`Unfroze cluster ${noderoll.cluster}, and let ${count(outcome.work.length, 'workflow')} go`);
        return EXIT.done;
      }),
  );
}
