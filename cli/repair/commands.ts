import { type Command, Option } from 'commander';
import type { Check, Leftover } from '../../client';
import { AccessError, TemporalUnreachableError } from '../../client/errors';
import { type App, type CommonFlags, connected, type Context } from '../context';
import { EXIT } from '../exit';
import { clientCommand, ID_OR_GROUP_HELP } from '../flags';
import { renderChecks, renderLeftovers, renderRepair } from './render';
import { renderMarkdown } from '../report/markdown';
import { renderReport } from '../report/render';
import { ifRollout } from '../rollout/control';
import { reportOnRollout } from '../rollout/report';
import { chooseWork } from '../status/choose';

export function addOperationsCommands(program: Command, app: App): void {
  clientCommand(
    program,
    'report',
    'show what a cycle, retirement or rollout changed, for whom, and where the time went',
  )
    .argument('<id>', ID_OR_GROUP_HELP)
    .addOption(
      new Option('--format <format>', '"markdown" is for a change ticket')
        .choices(['text', 'markdown'])
        .conflicts('json'),
    )
    .action((id: string, { format }: { format?: string }, command: Command) =>
      connected(
        app,
        command,
        ifRollout(id, { format }, reportOnRollout, async (context) => {
          const { io, json, noderoll } = context;
          const report = await noderoll.report(await chooseWork(context, id));
          if (json) io.out.json(report);
          else if (format === 'markdown') io.out.verbatim(renderMarkdown(report));
          else io.out.print(renderReport(report, io.out.layout));
          return EXIT.done;
        }),
      ),
    );

  clientCommand(program, 'doctor', 'check Temporal, the workers, their permissions, the queue and the hooks').action(
    (flags: CommonFlags, command: Command) =>
      connected(app, command, async ({ terminal, noderoll }) =>
        diagnose(app, flags, await terminal.during('Checking…', noderoll.doctor())),
      ).catch((error: unknown) => app.finish(diagnose(app, flags, [unreachable(error)]))),
  );

  clientCommand(program, 'repair', 'show what terminated or lost workflows left behind, and undo it')
    .option('-y, --yes', 'undo it; otherwise nothing is changed')
    .action(({ yes }: { yes?: boolean }, command: Command) => connected(app, command, yes ? repair : showLeftovers));
}

function diagnose({ io }: App, { json }: CommonFlags, checks: Check[]): number {
  if (json) io.out.json(checks);
  else io.out.print(renderChecks(checks, io.out.layout));
  const faults = checks.filter(({ result }) => result === 'fault');
  if (faults.some(({ area }) => area === 'Temporal' || area === 'Workers')) return EXIT.unreachable;
  return faults.length > 0 ? EXIT.failed : EXIT.done;
}

/** For `doctor`, a Temporal that cannot be used is a finding like any other. */
function unreachable(error: unknown): Check {
  if (!(error instanceof TemporalUnreachableError || error instanceof AccessError)) throw error;
  const mend =
    error instanceof AccessError
      ? 'Check TEMPORAL_NAMESPACE, and TEMPORAL_API_KEY or the client certificate'
      : error.answered
        ? "Read Temporal's own logs, and check its rate limits"
        : 'Check that it runs, then TEMPORAL_ADDRESS and the TEMPORAL_TLS* settings';
  return { area: 'Temporal', result: 'fault', message: error.message, mend };
}

async function showLeftovers({ io, json, terminal, commandLine, noderoll }: Context): Promise<number> {
  const found = await terminal.during('Looking…', noderoll.leftovers());
  const page = renderLeftovers(found, io.out.layout);
  const again = commandLine('repair', '--cluster', noderoll.cluster, '--yes');
  if (json) io.out.json({ found });
  else io.out.print(found.length > 0 ? page.blank().command('Nothing was changed. To undo it:', again) : page);
  return EXIT.done;
}

async function repair({ io, json, terminal, noderoll }: Context): Promise<number> {
  const onFound = (found: Leftover[]) => {
    const page = renderLeftovers(found, terminal.layout);
    terminal.print(found.length > 0 ? page.blank().add('Repairing. It goes on if you stop this command.') : page);
  };
  const onWait = (waitingFor: string[]) => {
    for (const line of waitingFor) terminal.say(['dim', `Waiting for ${line}`]);
  };
  const outcome = await noderoll.repair({ onFound, onWait });
  if (json) io.out.json(outcome);
  else if (outcome.found.length > 0) io.out.print(renderRepair(outcome, io.out.layout));
  return outcome.complete ? EXIT.done : EXIT.failed;
}
