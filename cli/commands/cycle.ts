import { type Command, Option } from 'commander';
import type { ValidRequest } from '../../client';
import { count } from '../../client/model';
import { type App, type CommonFlags, connected, type Context } from '../context';
import { planAll, saySkipped, startAll, type StartFlags } from '../cycles';
import { EXIT } from '../exit';
import { clientCommand, connectionFlags, jsonFlag, repeated, yesFlag } from '../flags';
import type { Io } from '../io';
import { addRequestFlags, type RequestFlags } from '../request-flags';

type Flags = RequestFlags & CommonFlags & StartFlags & { dry?: boolean; output?: 'yaml' | 'json' };

// The schemas take a while to load, and most commands need none.
const loadRequests = () => import('../requests.js');

export function addCycleCommands(program: Command, app: App): void {
  const { io } = app;
  const act = (groups: string[], flags: Flags, command: Command) => cycleOrPlan(app, command, groups, flags);

  addRequestFlags(
    clientCommand(program, 'cycle', 'replace the nodes of groups, and follow the work')
      .option('--strict', 'start nothing if the plan has a blocker')
      .option('--no-follow', 'start it and return')
      .addOption(yesFlag())
      .option('--dry', 'the same as noderoll plan')
      .addOption(new Option('-o, --output <format>', 'print the request and start nothing').choices(['yaml', 'json'])),
  ).action(act);

  addRequestFlags(clientCommand(program, 'plan', 'show what a cycle would do and what would block it'))
    .addOption(new Option('--strict').hideHelp())
    .addOption(new Option('--no-follow').hideHelp())
    .addOption(yesFlag().hideHelp())
    .action((groups: string[], flags: Flags, command: Command) => act(groups, { ...flags, dry: true }, command));

  const validate = program
    .command('validate')
    .description('check manifests, with no connection')
    .requiredOption('-f, --file <file>', 'manifests in YAML or JSON; "-" is standard input; may be repeated', repeated)
    .addOption(jsonFlag())
    .action(async ({ file, json }: { file: string[]; json?: boolean }) => {
      const requests = await (await loadRequests()).readFiles(io, file);
      if (json) io.out.json({ valid: true, requests });
      else printValid(io, requests);
      app.finish(EXIT.done);
    });
  // Accepted, so that an alias or a script can pass the same flags to every command.
  for (const flag of connectionFlags()) validate.addOption(flag.hideHelp());
}

async function cycleOrPlan(app: App, command: Command, groups: string[], flags: Flags): Promise<void> {
  const { io } = app;
  const given = await (await loadRequests()).gatherRequests(io, groups, flags);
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
async function askCluster({ noderoll, talk }: Context, given: ValidRequest[], groups: string[], flags: Flags) {
  const { linedUp, withNodeGroups } = await loadRequests();
  if (flags.all) return talk.during('Putting the groups in order…', linedUp(noderoll, given, flags));
  return !flags.file && groups.length > 0 ? withNodeGroups(noderoll, groups, flags) : given;
}

function printValid({ out }: Io, requests: readonly ValidRequest[]): void {
  for (const { manifest, request, parked } of requests) {
    const { name, groups, strategy, concurrency } = request;
    const target = groups.length > 0 ? groups.join(', ') : 'the selected nodes';
    const what = `${manifest.kind} ${name}: ${target} · ${strategy} · ${concurrency} at a time`;
    out.say(parked ? ['yellow', '-'] : ['green', '✓'], ` ${parked ?? what}`);
  }
  out.say(`${count(requests.length, 'request')} checked, and no problem found.`);
}

function unparked(io: Io, requests: readonly ValidRequest[], { json, output }: Flags): ValidRequest[] {
  for (const { request, parked } of requests)
    if (parked !== undefined) saySkipped(io, request.name, parked, json && !output);
  return requests.filter(({ parked }) => parked === undefined);
}

async function print({ out }: Io, requests: readonly ValidRequest[], { json, output }: Flags): Promise<void> {
  if (requests.length === 0) return;
  const manifests = requests.map(({ manifest }) => manifest);
  if (json || output === 'json') {
    out.json(manifests.length === 1 ? manifests[0] : { apiVersion: 'v1', kind: 'List', items: manifests });
    return;
  }
  const { stringify } = await import('yaml');
  out.verbatim(manifests.map((manifest) => stringify(manifest)).join('---\n'));
}
