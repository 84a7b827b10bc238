import type { Command } from 'commander';
import type { RetireOptions } from '../../client';
import { RefusedError } from '../../client/errors';
import { type App, confirm, connected, type Context } from '../context';
import { EXIT } from '../exit';
import {
  clientCommand,
  DATA_LOSS_HELP,
  duration,
  ETCD_RISK_HELP,
  NO_POD_SURGE_HELP,
  NODE_HELP,
  POD_SURGE_HELP,
  reasonFlag,
  yesFlag,
} from '../flags';
import { blockersOf, renderFindings, renderNodePlan } from '../plan/render';
import { announce, watch } from '../status/watch';

type Flags = RetireOptions & { follow: boolean; yes?: boolean; dry?: boolean };
type Action = 'drain' | 'retire';

export function addNodeCommands(program: Command, app: App): void {
  const add = (action: Action, summary: string) =>
    clientCommand(program, action, summary)
      .argument('<node>', NODE_HELP)
      .option('--timeout <duration>', 'fail and restore the node if it is not empty by then (default: 3h)', duration)
      .option('--termination-grace-period <duration>', 'delete pods still there by then, despite budgets', duration)
      .option('--pod-surge', POD_SURGE_HELP)
      .option('--no-pod-surge', NO_POD_SURGE_HELP)
      .option('--accept-etcd-risk', ETCD_RISK_HELP)
      .addOption(reasonFlag())
      .option('--no-follow', 'start it and return')
      .addOption(yesFlag())
      .option('--dry', 'show what it would do and what would block it, and change nothing')
      .action((node: string, flags: Flags, command: Command) =>
        connected(app, command, (context) => (flags.dry ? showPlan : start)(context, action, node, flags)),
      );

  add('drain', 'empty a node and leave it cordoned');
  add('retire', 'drain a node and terminate its instance')
    .option('--shrink', "lower the group's desired capacity, so that no replacement comes")
    .option('--accept-data-loss', DATA_LOSS_HELP);
}

function planOf({ noderoll, terminal }: Context, action: Action, node: string, options: RetireOptions) {
  return terminal.during(
    `Looking at ${node}…`,
    noderoll[action === 'drain' ? 'planDrain' : 'planRetire'](node, options),
  );
}

async function showPlan(context: Context, action: Action, node: string, flags: Flags): Promise<number> {
  const { out } = context.io;
  const plan = await planOf(context, action, node, flags);
  if (context.json) out.json(plan);
  else out.print(renderNodePlan(plan, out.layout));
  return blockersOf(plan).length > 0 ? EXIT.failed : EXIT.done;
}

async function start(context: Context, action: Action, node: string, flags: Flags): Promise<number> {
  const { noderoll, terminal } = context;
  // A worker of the first release refuses to plan for a node. What else refuses the plan refuses the request too.
  const plan = await planOf(context, action, node, flags).catch((error: unknown) => {
    if (!(error instanceof RefusedError)) throw error;
  });
  if (plan && plan.findings.length > 0) terminal.print(renderFindings(plan.findings, terminal.layout));
  await confirm(context, flags, question(action, `1 node (${node}) in cluster ${noderoll.cluster}`, flags));
  const started = await terminal.during(`Finding ${node}…`, noderoll[action](node, flags));
  if (flags.follow) return watch(context, [started.id]);
  announce(context, `Started ${started.id} to ${action} ${started.node}`, started);
  return EXIT.done;
}

function question(action: Action, subject: string, { shrink }: Flags): string {
  if (action === 'drain') return `Drain ${subject} and leave it cordoned?`;
  return `Drain and terminate ${subject}, ${shrink ? 'with no replacement' : 'for its group to replace afterwards'}?`;
}
