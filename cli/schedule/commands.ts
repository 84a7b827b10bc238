import { type Command, Option } from 'commander';
import type { ScheduleOptions } from '../../client';
import { type Attribution, count, some } from '../../client/model';
import { type App, confirm, connected, type Context } from '../context';
import { EXIT, UsageError } from '../exit';
import { clientCommand, reasonFlag, repeated, yesFlag } from '../flags';
import { apply, type ApplyFlags, printManifests } from './apply';
import { renderCheck, renderSchedules } from './render-schedules';
import { once, type ScheduleFlags } from '../cycle/request-flags';

export function addScheduleCommands(program: Command, app: App): void {
  const schedule = program.command('schedule').description('look for drift, and cycle what is stale, unattended');

  clientCommand(schedule, 'create', 'create a schedule, whose first check runs at once')
    .argument('<name>', "the schedule's name")
    .argument('[nodegroup...]', 'NodeGroup resources; with -f, the manifests to take')
    .option('-f, --file <file>', 'NodeGroup manifests, in place of resources; may be repeated', repeated)
    .option('-l, --selector <labels>', 'the NodeGroups with these labels', once)
    .option('--all', 'every NodeGroup')
    .option('--every <duration>', 'how often to look for drift (default: 5m)')
    .option(
      '--window <window>',
      'a maintenance window, such as "0 22 * * 1-5 for 6h in Europe/Berlin"; may be repeated',
      repeated,
    )
    .option(
      '--budget <n|n%>',
      "the cluster budget: how many of the cluster's nodes may be NotReady or leaving (default: 10%)",
    )
    .option('--canary <n>', 'how many nodes go first; 0 for none (default: 1)')
    .option('--soak <duration>', 'how long to wait after the canary (default: 0s)')
    .option('--max-age <duration>', 'an instance older than this needs an update')
    .option('--replace-unhealthy', 'replace broken nodes too, also outside the maintenance windows')
    .option('--unhealthy-after <duration>', 'how long a condition has to last (default: 10m; 30m for some)')
    .option('--keep-instance', "keep each broken node's instance for inspection, and terminate it later")
    .option('--keep-for <duration>', 'how much later; implies --keep-instance (default: 24h)')
    .option('--dry', 'its checks only report what they would start')
    .addOption(yesFlag())
    .action(async (name: string, names: string[], flags: ScheduleFlags, command: Command) => {
      const options = await (await import('./requests.js')).gatherSchedule(app.io, name, names, flags);
      await connected(app, command, (context) => create(context, options, flags));
    });

  clientCommand(schedule, 'apply', 'create schedules from manifests, or change them to match')
    .requiredOption(
      '-f, --file <file>',
      'Schedules, and any NodeGroups that they are to keep; may be repeated',
      repeated,
    )
    .option('--dry-run', 'say what would change, and change nothing')
    .addOption(yesFlag())
    .action(async (flags: ApplyFlags, command: Command) => {
      const manifests = await (await import('./requests.js')).gatherScheduleManifests(app.io, flags.file);
      await connected(app, command, (context) => apply(context, manifests, flags));
    });

  clientCommand(schedule, 'list', 'list the schedules, each with its last check')
    .argument('[name]', 'only this one')
    .addOption(new Option('-o, --output <format>', 'print them as manifests').choices(['yaml', 'json']))
    .action((name: string | undefined, { output }: { output?: 'yaml' | 'json' }, command: Command) =>
      connected(app, command, async ({ io, json, noderoll: { schedules } }) => {
        const { out, err } = io;
        const found = name === undefined ? await schedules.list() : [await schedules.get(name)];
        if (output)
          await printManifests(
            io,
            found.map(({ manifest }) => manifest),
            output,
          );
        else if (json) out.json(found);
        else if (found.length > 0) out.print(renderSchedules(found, out.layout, Date.now()));
        else err.say('No schedules found.');
        return EXIT.done;
      }),
    );

  const change = (verb: 'pause' | 'resume' | 'delete', summary: string, aftermath: string) =>
    clientCommand(schedule, verb, summary)
      .argument('<name>', "the schedule's name")
      .action((name: string, flags: Attribution & { force?: boolean }, command: Command) =>
        connected(app, command, async ({ io: { out }, json, noderoll }) => {
          await noderoll.schedules[verb](name, flags);
          if (json) out.json({ name });
          else out.say(`Schedule ${name} is ${verb}d.${aftermath}`);
          return EXIT.done;
        }),
      );
  const goOn = ' Cycles that it has started go on: noderoll list --running shows them.';
  change('pause', 'stop its checks', goOn).addOption(reasonFlag());
  change('resume', 'start its checks again', '').addOption(reasonFlag());
  change('delete', 'delete a schedule', goOn).option('--force', 'although a Schedule resource owns it');
}

/** A dry check comes first: it proves that a worker is there, and shows what is about to happen. */
async function create(context: Context, options: ScheduleOptions, flags: ScheduleFlags): Promise<number> {
  const { io, json, terminal, commandLine, noderoll } = context;
  const report = await terminal.during('Looking for drift…', noderoll.schedules.preview(options));
  const { verdicts, warnings } = report;
  const missing = options.nodeGroups?.filter((name) => !verdicts.some(({ nodeGroup }) => nodeGroup === name)) ?? [];
  if (missing.length > 0 || verdicts.length === 0) {
    const problem = missing.length > 0 ? `${some(missing)}: no such valid NodeGroup` : 'No NodeGroup is selected';
    throw new UsageError([`${problem}. Apply one to the cluster, or give a file with -f`, ...warnings].join('\n  '));
  }
  terminal.print(terminal.page().add('As things stand:').append(renderCheck(report, terminal.layout)));
  const stale = count(
    new Set([...verdicts, ...(report.broken ?? [])].flatMap((verdict) => verdict.stale)).size,
    'node',
  );
  const question = `Replace stale ${report.broken ? 'and broken ' : ''}nodes in cluster ${noderoll.cluster} from now on, beginning with ${stale}?`;
  if (!options.dry) await confirm(context, flags, question);

  const created = await noderoll.schedules.create(options);
  const see = commandLine('schedule', 'list', '--cluster', noderoll.cluster);
  if (json) io.out.json(created);
  else io.out.print(io.out.page().add(`Created ${created.id}`).command('See its checks:', see));
  return EXIT.done;
}
