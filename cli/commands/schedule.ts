import type { Command } from 'commander';
import type { ScheduleOptions } from '../../client';
import { type Attribution, count, some } from '../../client/model';
import { type App, confirm, connected, type Context } from '../context';
import { EXIT, UsageError } from '../exit';
import { clientCommand, reasonFlag, repeated, yesFlag } from '../flags';
import { renderCheck, renderSchedules } from '../output/schedules';
import { once, type ScheduleFlags } from '../request-flags';

export function addScheduleCommands(program: Command, app: App): void {
  const schedule = program.command('schedule').description('look for drift, and cycle what is stale, unattended');

  clientCommand(schedule, 'create', 'create a schedule, whose first check runs at once')
    .argument('<name>', "the schedule's name")
    .argument('[nodegroup...]', 'NodeGroup resources; with -f, the manifests to take')
    .option('-f, --file <file>', 'NodeGroup manifests, in place of resources; may be repeated', repeated)
    .option('-l, --selector <labels>', 'the NodeGroups with these labels', once)
    .option('--all', 'every NodeGroup')
    .option('--every <duration>', 'how often to look for drift (default: 5m)')
    .option('--window <window>', 'such as "0 22 * * 1-5 for 6h in Europe/Berlin"; may be repeated', repeated)
    .option('--budget <n|n%>', "how many of the cluster's nodes may be NotReady or leaving (default: 10%)")
    .option('--canary <n>', 'how many nodes go first; 0 for none (default: 1)')
    .option('--soak <duration>', 'how long to wait after the canary (default: 0s)')
    .option('--max-age <duration>', 'an instance older than this needs an update')
    .option('--dry', 'its checks only report what they would start')
    .addOption(yesFlag())
    .action(async (name: string, names: string[], flags: ScheduleFlags, command: Command) => {
      const options = await (await import('../requests.js')).gatherSchedule(app.io, name, names, flags);
      await connected(app, command, (context) => create(context, options, flags));
    });

  clientCommand(schedule, 'list', 'list the schedules, each with its last check')
    .argument('[name]', 'only this one')
    .action((name: string | undefined, _flags: unknown, command: Command) =>
      connected(app, command, async ({ io: { out, err }, json, noderoll: { schedules } }) => {
        const found = name === undefined ? await schedules.list() : [await schedules.get(name)];
        if (json) out.json(found);
        else if (found.length > 0) out.print(renderSchedules(found, out.layout, Date.now()));
        else err.say('No schedules found.');
        return EXIT.done;
      }),
    );

  const change = (verb: 'pause' | 'resume' | 'delete', summary: string, aftermath: string) =>
    clientCommand(schedule, verb, summary)
      .argument('<name>', "the schedule's name")
      .action((name: string, { reason }: Attribution, command: Command) =>
        connected(app, command, async ({ io: { out }, json, noderoll }) => {
          await noderoll.schedules[verb](name, { reason });
          if (json) out.json({ name });
          else out.say(`Schedule ${name} is ${verb}d.${aftermath}`);
          return EXIT.done;
        }),
      );
  const goOn = ' Cycles that it has started go on: noderoll list --running shows them.';
  change('pause', 'stop its checks', goOn).addOption(reasonFlag());
  change('resume', 'start its checks again', '').addOption(reasonFlag());
  change('delete', 'delete a schedule', goOn);
}

/** A dry check comes first: it proves that a worker is there, and shows what is about to happen. */
async function create(context: Context, options: ScheduleOptions, flags: ScheduleFlags): Promise<number> {
  const { io, json, talk, spell, noderoll } = context;
  const report = await talk.during('Looking for drift…', noderoll.schedules.preview(options));
  const { verdicts, warnings } = report;
  const missing = options.nodeGroups?.filter((name) => !verdicts.some(({ nodeGroup }) => nodeGroup === name)) ?? [];
  if (missing.length > 0 || verdicts.length === 0) {
    const problem = missing.length > 0 ? `${some(missing)}: no such valid NodeGroup` : 'No NodeGroup is selected';
    throw new UsageError([`${problem}. Apply one to the cluster, or give a file with -f`, ...warnings].join('\n  '));
  }
  talk.print(talk.page().add('As things stand:').append(renderCheck(report, talk.layout)));
  const stale = count(verdicts.flatMap((verdict) => verdict.stale).length, 'node');
  const question = `Replace stale nodes in cluster ${noderoll.cluster} from now on, beginning with ${stale}?`;
  if (!options.dry) await confirm(context, flags, question);

  const created = await noderoll.schedules.create(options);
  const see = spell('schedule', 'list', '--cluster', noderoll.cluster);
  if (json) io.out.json(created);
  else io.out.print(io.out.page().add(`Created ${created.id}`).command('See its checks:', see));
  return EXIT.done;
}
