import type { Command } from 'commander';
import { type Attribution, count, describeFreeze } from '../../client/model';
import { type App, connected } from '../context';
import { EXIT } from '../exit';
import { clientCommand, duration, reasonFlag } from '../flags';
import { allClustersFlag, freezeEverywhere, groupsEverywhere, unfreezeEverywhere } from '../rollout/all-clusters';
import { renderGroups, renderRemarks } from './render-groups';
import type { GroupsOptions } from '../../client';

interface Scope {
  allClusters?: boolean;
}

export function addGroupsCommand(program: Command, app: App): void {
  clientCommand(program, 'groups', "list the cluster's groups, and the instances that need an update or are broken")
    .argument('[group...]', 'only these Auto Scaling groups')
    .option('--max-age <duration>', 'an instance older than this needs an update', duration)
    .option('--unhealthy-after <duration>', 'how long a condition has to last to count as broken', duration)
    .addOption(allClustersFlag())
    .action((groups: string[], { maxAge, unhealthyAfter, allClusters }: GroupsOptions & Scope, command: Command) =>
      connected(app, command, async (context) => {
        if (allClusters) return groupsEverywhere(context, { groups, maxAge, unhealthyAfter });
        const { io, json, terminal, noderoll } = context;
        const { out, err } = io;
        const inventory = await terminal.during(
          'Finding the groups…',
          noderoll.groups({ groups, maxAge, unhealthyAfter }),
        );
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
    .addOption(allClustersFlag())
    .action(({ reason, allClusters }: Attribution & Scope, command: Command) =>
      connected(app, command, async (context) => {
        if (allClusters) return freezeEverywhere(context, { reason });
        const { io, json, commandLine, noderoll } = context;
        const { out } = io;
        const outcome = await noderoll.freeze({ reason });
        const { before, work } = outcome;
        const page = out.page();
        page.add(before ? `${describeFreeze(before)} (since ${before.since})` : `Froze cluster ${noderoll.cluster}`);
        for (const id of work) page.add(`Holding ${id}`, { indent: 2 });
        if (json) out.json(outcome);
        else out.print(page.command('End it:', commandLine('unfreeze', '--cluster', noderoll.cluster)));
        return EXIT.done;
      }),
    );

  clientCommand(program, 'unfreeze', 'end a freeze; what a person has paused stays paused')
    .addOption(allClustersFlag())
    .action(({ allClusters }: Scope, command: Command) =>
      connected(app, command, async (context) => {
        if (allClusters) return unfreezeEverywhere(context);
        const { io, json, noderoll } = context;
        const { out } = io;
        const outcome = await noderoll.unfreeze();
        if (json) out.json(outcome);
        else if (!outcome.before) out.say(`Cluster ${noderoll.cluster} was not frozen`);
        else out.say(`Unfroze cluster ${noderoll.cluster}, and let ${count(outcome.work.length, 'workflow')} go`);
        return EXIT.done;
      }),
    );
}
