import { type Command, Option } from 'commander';
import type { RolloutManifest, ScheduleManifest, ValidRequest } from '../../client';
import { count } from '../../client/model';
import { type App, type CommonFlags, connected, type Context } from '../context';
import { planAll, saySkipped, startAll, type StartFlags } from './start';
import { EXIT, UsageError } from '../exit';
import { clientCommand, connectionFlags, jsonFlag, reasonFlag, repeated, yesFlag } from '../flags';
import type { Io } from '../io';
import { planRollout } from '../rollout/commands';
import { addRequestFlags, addSettingFlags, optionsOf, type RequestFlags } from './request-flags';

type Flags = RequestFlags & CommonFlags & StartFlags & { dry?: boolean; output?: 'yaml' | 'json' };

// The schemas take a while to load, and most commands need none.
const loadRequests = () => import('./requests.js');
const loadFiles = () => import('../input/files.js');

export function addCycleCommands(program: Command, app: App): void {
  const { io } = app;
  const act = (groups: string[], flags: Flags, command: Command) => cycleOrPlan(app, command, groups, flags);

  const starter = (name: string, summary: string, dryHelp: string) =>
    clientCommand(program, name, summary)
      .option('--strict', 'start nothing if the plan has a blocker')
      .addOption(reasonFlag())
      .option('--no-follow', 'start it and return')
      .addOption(yesFlag())
      .option('--dry', dryHelp)
      .addOption(new Option('-o, --output <format>', 'print the request and start nothing').choices(['yaml', 'json']));

  addRequestFlags(
    starter('cycle', 'replace the nodes of groups, and follow the work', 'the same as noderoll plan'),
  ).action(act);

  addSettingFlags(
    starter(
      'migrate',
      "move a group's workloads to another group, and follow the work",
      'show the plan, and start nothing',
    )
      .argument('<from>', 'the NodeGroup or Auto Scaling group whose nodes go')
      .argument('<to>', 'the Auto Scaling group that grows')
      .option('--ratio <n>', 'how many instances of TO take the place of one node, such as 2 or 0.5 (default: 1)'),
    ['--file', '--all', '--strategy'],
  ).action((from: string, migrateTo: string, flags: Flags, command: Command) =>
    act([from], { ...flags, migrateTo, strategy: 'Migrate' }, command),
  );

  addRequestFlags(clientCommand(program, 'plan', 'show what a cycle or rollout would do and what would block it'))
    .addOption(new Option('--strict').hideHelp())
    .addOption(new Option('--no-follow').hideHelp())
    .addOption(yesFlag().hideHelp())
    .addOption(reasonFlag().hideHelp())
    .action((groups: string[], flags: Flags, command: Command) => act(groups, { ...flags, dry: true }, command));

  const validate = program
    .command('validate')
    .description('check manifests, with no connection')
    .requiredOption('-f, --file <file>', 'manifests in YAML or JSON; "-" is standard input; may be repeated', repeated)
    .addOption(jsonFlag())
    .action(async ({ file, json }: { file: string[]; json?: boolean }) => {
      const { readAnyFiles } = await loadFiles();
      const { warnOf } = await loadRequests();
      const { requests, schedules, rollouts } = await readAnyFiles(io, file);
      warnOf(io, requests);
      if (json)
        io.out.json({
          valid: true,
          requests,
          ...(schedules.length > 0 && { schedules }),
          ...(rollouts.length > 0 && { rollouts }),
        });
      else printValid(io, requests, schedules, rollouts);
      app.finish(EXIT.done);
    });
  // Accepted, so that an alias or a script can pass the same flags to every command.
  for (const flag of connectionFlags()) validate.addOption(flag.hideHelp());
}

async function cycleOrPlan(app: App, command: Command, groups: string[], flags: Flags): Promise<void> {
  const { io } = app;
  const { readPlannable } = await loadFiles();
  const { gatherRequests } = await loadRequests();
  const read = flags.dry && flags.file ? await readPlannable(io, flags.file) : undefined;
  if (read && !Array.isArray(read)) {
    if (
      groups.length > 0 ||
      flags.all ||
      flags.output ||
      Object.values(optionsOf(flags)).some((v) => v !== undefined)
    ) {
      throw new UsageError('A Rollout says all in its manifest: leave out the names and flags that change a request');
    }
    return connected(app, command, (context) => planRollout(context, read));
  }
  const given = await gatherRequests(io, groups, flags, read);
  const isWholeCluster = flags.all && !flags.file;
  const isOnlyPrinted = flags.output !== undefined || given.every(({ parked }) => parked);
  if (isOnlyPrinted && !isWholeCluster) return print(io, unparked(io, given, flags), flags);

  await connected(app, command, async (context) => {
    const requests = unparked(io, await askCluster(context, given, groups, flags), flags);
    if (requests.length > 0 && !flags.output) {
      return flags.dry ? planAll(context, requests) : startAll(context, requests, flags);
    }
    await print(io, requests, flags);
    return EXIT.done;
  });
}

/** Completes the requests with what only the cluster knows: the order of `--all`, and which names are NodeGroups. */
async function askCluster({ noderoll, terminal }: Context, given: ValidRequest[], groups: string[], flags: Flags) {
  const { linedUp, withNodeGroups } = await loadRequests();
  if (flags.all) return terminal.during('Putting the groups in order…', linedUp(noderoll, given, flags));
  return !flags.file && groups.length > 0 ? withNodeGroups(noderoll, groups, flags) : given;
}

function printValid(
  { out }: Io,
  requests: readonly ValidRequest[],
  schedules: ScheduleManifest[],
  rollouts: RolloutManifest[],
): void {
  for (const { manifest, request, parked } of requests) {
    const { name, groups, strategy, concurrency, migration } = request;
    const nodes = groups.length > 0 ? groups.join(', ') : 'the selected nodes';
    const what = `${manifest.kind} ${name}: ${nodes}${migration ? ` → ${migration.to}` : ''} · ${strategy} · ${concurrency} at a time`;
    out.say(parked ? ['yellow', '-'] : ['green', '✓'], ` ${parked ?? what}`);
  }
  for (const { metadata } of schedules) out.say(['green', '✓'], ` Schedule ${metadata.name}`);
  for (const { metadata, spec } of rollouts) {
    const stages = spec.stages.map(({ name, clusters }) => `${name} (${count(clusters.length, 'cluster')})`);
    out.say(['green', '✓'], ` Rollout ${metadata.name}: ${stages.join(' → ')}`);
  }
  const counts = Object.entries({ request: requests, schedule: schedules, rollout: rollouts }).flatMap(
    ([noun, { length }]) => (length > 0 ? count(length, noun) : []),
  );
  out.say(`${new Intl.ListFormat('en-GB').format(counts)} checked, and no problem found.`);
}

function unparked(io: Io, requests: readonly ValidRequest[], { json, output }: Flags): ValidRequest[] {
  for (const { request, parked } of requests)
    if (parked !== undefined) saySkipped(io, request.name, parked, json && !output);
  return requests.filter(({ parked }) => parked === undefined);
}

async function print(io: Io, requests: readonly ValidRequest[], { json, output }: Flags): Promise<void> {
  if (requests.length === 0) return;
  const { out } = io;
  (await loadRequests()).warnOf(io, requests);
  const manifests = requests.map(({ manifest }) => manifest);
  if (json || output === 'json') {
    out.json(manifests.length === 1 ? manifests[0] : { apiVersion: 'v1', kind: 'List', items: manifests });
    return;
  }
  const { stringify } = await import('yaml');
  out.verbatim(manifests.map((manifest) => stringify(manifest)).join('---\n'));
}
