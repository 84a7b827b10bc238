import type { Command } from 'commander';
import type { Check, Leftover } from '../../client';
import { AccessError, TemporalUnreachableError } from '../../client/errors';
import { type App, type CommonFlags, connected, type Context } from '../context';
import { EXIT } from '../exit';
import { clientCommand, ID_HELP } from '../flags';
import { renderChecks, renderLeftovers, renderRepair } from '../output/operations';
import { renderReport } from '../output/report';

export function addOperationsCommands(program: Command, app: App): void {
  clientCommand(program, 'report', 'show where the time of a cycle or retirement went')
    .argument('<id>', ID_HELP)
    .action((id: string, _flags: unknown, command: Command) =>
      connected(app, command, async ({ io, json, noderoll }) => {
        const report = await noderoll.report(id);
        if (json) io.out.json(report);
        else io.out.print(renderReport(report, io.out.layout));
        return EXIT.done;
      }),
    );

  clientCommand(program, 'doctor', 'check Temporal, the workers, their permissions, the queue and the hooks').action(
    (flags: CommonFlags, command: Command) =>
      connected(app, command, async ({ talk, noderoll }) =>
        diagnose(app, flags, await talk.during('Checking…', noderoll.doctor())),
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
      : 'Check that it runs, then TEMPORAL_ADDRESS and the TEMPORAL_TLS* settings';
  return { area: 'Temporal', result: 'fault', message: error.message, mend };
}

async function showLeftovers({ io, json, talk, spell, noderoll }: Context): Promise<number> {
  const found = await talk.during('Looking…', noderoll.leftovers());
  const page = renderLeftovers(found, io.out.layout);
  const again = spell('repair', '--cluster', noderoll.cluster, '--yes');
  if (json) io.out.json({ found });
  else io.out.print(found.length > 0 ? page.blank().command('Nothing was changed. To undo it:', again) : page);
  return EXIT.done;
}

async function repair({ io, json, talk, noderoll }: Context): Promise<number> {
  const onFound = (found: Leftover[]) => {
    const page = renderLeftovers(found, talk.layout);
    talk.print(found.length > 0 ? page.blank().add('Repairing. It goes on if you stop this command.') : page);
  };
  const onWait = (waitingFor: string[]) => {
    for (const line of waitingFor) talk.say(['dim', `Waiting for ${line}`]);
  };
  const outcome = await noderoll.repair({ onFound, onWait });
  if (json) io.out.json(outcome);
  else if (outcome.found.length > 0) io.out.print(renderRepair(outcome, io.out.layout));
  return outcome.complete ? EXIT.done : EXIT.failed;
}
