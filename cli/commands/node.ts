import type { Command } from 'commander';
import type { RetireOptions } from '../../client';
import { type App, confirm, connected } from '../context';
import { EXIT } from '../exit';
import { clientCommand, duration, ETCD_RISK_HELP, NODE_HELP, yesFlag } from '../flags';
import { announce, watch } from '../watch';

type Flags = RetireOptions & { follow: boolean; yes?: boolean };

export function addNodeCommands(program: Command, app: App): void {
  const add = (action: 'drain' | 'retire', summary: string) =>
    clientCommand(program, action, summary)
      .argument('<node>', NODE_HELP)
      .option('--timeout <duration>', 'fail and restore the node if it is not empty by then (default: 3h)', duration)
      .option('--termination-grace-period <duration>', 'delete pods still there by then, despite budgets', duration)
      .option('--accept-etcd-risk', ETCD_RISK_HELP)
      .option('--no-follow', 'start it and return')
      .addOption(yesFlag())
      .action((node: string, flags: Flags, command: Command) =>
        connected(app, command, async (context) => {
          const { timeout, terminationGracePeriod, shrink, acceptEtcdRisk } = flags;
          await confirm(
            context,
            flags,
            question(action, `1 node (${node}) in cluster ${context.noderoll.cluster}`, flags),
          );
          const starting = context.noderoll[action](node, { timeout, terminationGracePeriod, shrink, acceptEtcdRisk });
          const started = await context.talk.during(`Finding ${node}…`, starting);
          if (flags.follow) return watch(context, [started.id]);
          announce(context, `Started ${started.id} to ${action} ${started.node}`, started);
          return EXIT.done;
        }),
      );

  add('drain', 'empty a node and leave it cordoned');
  add('retire', 'drain a node and terminate its instance').option(
    '--shrink',
    "lower the group's desired capacity, so that no replacement comes",
  );
}

function question(action: 'drain' | 'retire', subject: string, { shrink }: Flags): string {
  if (action === 'drain') return `Drain ${subject} and leave it cordoned?`;
  return `Drain and terminate ${subject}, ${shrink ? 'with no replacement' : 'for its group to replace afterwards'}?`;
}
