import type { Command } from 'commander';
import type { ForceOptions, Observed, OverrideOptions, Receipt, SetOptions } from '../../client';
import { type Attribution, hasEnded } from '../../client/model';
import { type App, confirm, connected, type Context } from '../context';
import { EXIT } from '../exit';
import { amount, clientCommand, duration, ID_HELP, NODE_HELP, reasonFlag, yesFlag } from '../flags';
import { abortRollout, ifRollout, pauseRollout, resumeRollout, skipCluster } from '../rollout/control';
import { announce, watch } from '../status/watch';

type FollowFlags = Attribution & { follow: boolean };

export function addControlCommands(program: Command, app: App): void {
  const control = (name: string, summary: string) => clientCommand(program, name, summary).argument('<id>', ID_HELP);

  control('pause', 'start no further node or eviction, and stop the timeouts')
    .addOption(reasonFlag())
    .option('--no-follow', 'do not wait until the evictions under way have stopped')
    .action((id: string, { reason, follow }: FollowFlags, command: Command) =>
      connected(
        app,
        command,
        ifRollout(id, { reason, follow }, pauseRollout, async (context) => {
          const receipt = await context.noderoll.pause(id, { reason });
          if (!follow) return sent(context, `Pausing ${receipt.id}`, receipt);
          const until = (status: Observed) => status.paused || status.phase === 'Healing' || hasEnded(status.phase);
          const exitCodeOf = (status: Observed) => (status.paused ? EXIT.done : EXIT.failed);
          return watch(context, [receipt.id], { until, exitCodeOf });
        }),
      ),
    );

  control('resume', 'go on after a pause, or approve a canary, a step or a stage')
    .addOption(reasonFlag())
    .action((id: string, { reason }: Attribution, command: Command) =>
      connected(
        app,
        command,
        ifRollout(id, { reason }, resumeRollout, async (context) => {
          const receipt = await context.noderoll.resume(id, { reason });
          const wasRunning = receipt.before.holds?.length === 0;
          return sent(context, wasRunning ? `${receipt.id} is not paused` : `Resumed ${receipt.id}`, receipt);
        }),
      ),
    );

  control('override', 'go on whatever one health gate says')
    .argument('<gate>', "the gate's name, as the status shows it")
    .addOption(reasonFlag().makeOptionMandatory())
    .action((id: string, gate: string, { reason }: OverrideOptions, command: Command) =>
      connected(app, command, async (context) => {
        const receipt = await context.noderoll.override(id, gate, { reason });
        return sent(context, `Overrode gate ${gate}. It decides nothing more in ${receipt.id}.`, receipt);
      }),
    );

  control('abort', 'stop, and undo what was changed on the nodes that remain')
    .addOption(reasonFlag())
    .option('--no-follow', 'do not wait for the healing')
    .action((id: string, { reason, follow }: FollowFlags, command: Command) =>
      connected(
        app,
        command,
        ifRollout(id, { reason, follow }, abortRollout, async (context) => {
          const receipt = await context.noderoll.abort(id, { reason });
          if (!follow) return sent(context, `Aborting ${receipt.id}`, receipt);
          const exitCodeOf = (status: Observed) => (status.phase === 'Failed' ? EXIT.failed : EXIT.done);
          return watch(context, [receipt.id], { exitCodeOf });
        }),
      ),
    );

  control('set', 'change the concurrency or the timeout of running work')
    .option('--concurrency <n|n%>', 'how many nodes may be out of service at once', amount)
    .option('--timeout <duration>', 'how long one node may take, those under way too', duration)
    .addOption(reasonFlag())
    .hook('preAction', (command) => {
      const { concurrency, timeout } = command.opts<SetOptions>();
      if (concurrency === undefined && timeout === undefined) command.error('error: give --concurrency or --timeout');
    })
    .action((id: string, { concurrency, timeout, reason }: SetOptions, command: Command) =>
      connected(app, command, async (context) => {
        const receipt = await context.noderoll.set(id, { concurrency, timeout, reason });
        const changes = [concurrency && `concurrency ${concurrency}`, timeout && `timeout ${timeout}`].filter(Boolean);
        return sent(context, `Set ${changes.join(' and ')} on ${receipt.id}`, receipt);
      }),
    );

  control('skip', 'leave one node out of a cycle, or one cluster out of a rollout')
    .argument('<node>', `${NODE_HELP}; for a rollout, a cluster's name`)
    .addOption(reasonFlag())
    .action((id: string, node: string, { reason }: Attribution, command: Command) =>
      connected(
        app,
        command,
        ifRollout(id, { cluster: node, reason }, skipCluster, async (context) => {
          const receipt = await context.noderoll.skip(id, node, { reason });
          return sent(context, `Skipping ${node}. It stays in service, so the cycle will not end Successful.`, receipt);
        }),
      ),
    );

  control('force', "give one node a deadline, overriding its pods' budgets")
    .argument('<node>', NODE_HELP)
    .addOption(reasonFlag().makeOptionMandatory())
    .option('--within <duration>', 'how long until its remaining pods are gone', duration, '30s')
    .addOption(yesFlag())
    .action((id: string, node: string, flags: ForceOptions & { within: string; yes?: boolean }, command: Command) =>
      connected(app, command, async (context) => {
        const { reason, within } = flags;
        const { cluster, id: fullId } = await context.noderoll.status(id);
        const question = `Delete the pods of 1 node (${node}) in cluster ${cluster}, whatever their budgets say?`;
        await confirm(context, flags, question);
        const receipt = await context.noderoll.force(fullId, node, { reason, within });
        return sent(context, `Forcing ${node}: its pods will be gone within ${within}.`, receipt);
      }),
    );
}

function sent(context: Context, what: string, { id }: Receipt): number {
  announce(context, what, { id });
  return EXIT.done;
}
