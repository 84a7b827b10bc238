import { type Command, Option } from 'commander';
import type { App } from '../context';
import { addRequestFlags } from '../cycle/request-flags';
import { UsageError } from '../exit';
import { jsonFlag, reasonFlag, yesFlag } from '../flags';
import type { RehearseFlags } from './rehearse';
import type { SnapshotFlags } from './snapshot';

/** A command that reads a cluster itself, where the others ask its worker. */
function readingCommand(program: Command, name: string, summary: string): Command {
  return program
    .command(name)
    .description(summary)
    .option('--kubeconfig <file>', 'default: KUBECONFIG, then ~/.kube/config')
    .option('--context <name>', "the cluster to read (default: the kubeconfig's current context)")
    .addOption(jsonFlag())
    .addOption(new Option('--cluster <name>').hideHelp())
    .on('option:cluster', () => {
      throw new UsageError(`--cluster has no meaning here: ${name} asks no worker; choose the cluster with --context`);
    });
}

export function addRehearsalCommands(program: Command, { io, finish }: App): void {
  const rehearse = readingCommand(
    program,
    'rehearse',
    'run a cycle on a local copy of the cluster, and say how it would end',
  )
    .option('--from <file>', 'a snapshot, or what kubectl get -A -o yaml printed; "-" is standard input')
    .option('--group-label <key>', "with kubectl's output, the label that tells a node's group")
    .option('--strict', 'fail if the plan has a blocker');
  // Accepted, so that a command line of `cycle` can be rehearsed as it is.
  for (const flag of [new Option('--no-follow'), yesFlag(), reasonFlag()]) rehearse.addOption(flag.hideHelp());
  addRequestFlags(rehearse).action(async (groups: string[], flags: RehearseFlags) =>
    finish(await (await import('./rehearse.js')).runRehearse(io, groups, flags)),
  );

  readingCommand(program, 'snapshot', 'save what decides scheduling and eviction in a cluster, for a rehearsal')
    .argument('[group...]', 'the Auto Scaling groups that can be rehearsed (default: all that have a node)')
    .requiredOption('-o, --output <file>', 'where to write it; "-" is standard output')
    .action(async (groups: string[], flags: SnapshotFlags) =>
      finish(await (await import('./snapshot.js')).runSnapshot(io, groups, flags)),
    );
}
