import { Command, Option as Flag } from 'commander';
import { HOUR, parseDuration, SECOND } from '../../model/runtime/duration';
import { queueAddressOf } from '../../model/intake/hooks';
import { unique } from '../../model/runtime/lists';
import { reasonOf } from '../../model/runtime/text';
import { ConfigError } from '../config';
import type { Account, Change } from './account';
import { nameFor } from './names';

interface Flags {
  targetScalingGroups?: string[];
  region?: string;
  cluster?: string;
  queueName?: string;
  notificationRoleName?: string;
  heartbeatTimeout?: string;
  timeout?: string;
  overwrite?: string;
  launchHook?: boolean;
  events?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

/** AWS turned a change down, or could not be reached. What was applied before it stays, and a repeat goes on. */
export class EnrollError extends Error {
  override name = 'EnrollError';
}

const PAST_TENSE = { create: 'Created', update: 'Updated', delete: 'Deleted', keep: 'Kept' };

export function enrollCommand(): Command {
  return baseCommand('enroll', 'Creates the queue, the notification role and the hooks for groups. Safe to repeat.')
    .option('--heartbeat-timeout <time>', "The hooks' timeout, from 30s to 2h (default: 5m)")
    .option('--launch-hook', 'Also hold each new instance until its node is Ready')
    .option('--events', 'Also send spot, rebalance, state-change and maintenance events to the queue')
    .addOption(new Flag('--overwrite [true|false]', 'Use an existing role that enroll did not make').preset('true'))
    .action(async (names: string[], flags: Flags) => {
      const { groups, queue, role } = readTarget(names, flags);
      if (queue === undefined || role === undefined)
        throw new ConfigError(['No queue is named: pass --queue-name or --cluster']);
      if (!/^(true|false)$/.test(flags.overwrite ?? 'false'))
        throw new ConfigError(['--overwrite takes true or false. Name the groups before it']);
      const enrollment = {
        groups,
        queue,
        role,
        overwrite: flags.overwrite === 'true',
        launchHook: flags.launchHook ?? false,
        events: flags.events ?? false,
        heartbeatMs: readTime('--heartbeat-timeout', flags.heartbeatTimeout, 30, 7200),
      };
      const { planEnrollment } = await import('./enroll.js');
      await applyPlan(flags, (account) => planEnrollment(account, enrollment));
      if (!flags.json && !flags.dryRun) process.stdout.write(`Run the workers with --queue-name ${queue}\n`);
    });
}

export function unenrollCommand(): Command {
  return baseCommand('unenroll', 'Removes what enroll made for groups, once their waiting hooks are done.')
    .option('--timeout <time>', 'How long waiting hooks are awaited (default: 1h)')
    .action(async (names: string[], flags: Flags) => {
      const timeoutMs = readTime('--timeout', flags.timeout, 0, 172_800) ?? HOUR;
      const request = { ...readTarget(names, flags), timeoutMs };
      const { planUnenrollment } = await import('./unenroll.js');
      await applyPlan(flags, (account) => planUnenrollment(account, request));
    });
}

function baseCommand(name: string, description: string): Command {
  const append = (value: string, before: string[] = []) => [...before, ...value.split(',').map((each) => each.trim())];
  return new Command(`noderoll ${name}`)
    .description(description)
    .argument('[groups...]', 'Auto Scaling groups')
    .option('--target-scaling-groups <names>', 'More groups, with commas between them', append)
    .option('--region <name>', 'The AWS region. Otherwise AWS_REGION or the AWS profile')
    .option('--queue-name <name>', "The queue. Otherwise the worker's, from NODEROLL_*, or noderoll-<cluster>")
    .option('--cluster <name>', 'Names the queue (or NODEROLL_CLUSTER)')
    .option('--notification-role-name <name>', 'The role that sends the notices (default: <queue>-notices)')
    .option('--dry-run', 'Print the changes, and make none')
    .option('--json', 'Print the changes as JSON');
}

function readTarget(names: string[], flags: Flags) {
  const { env } = process;
  const groups = unique([...names, ...(flags.targetScalingGroups ?? [])]);
  const cluster = flags.cluster ?? env.NODEROLL_CLUSTER;
  const given =
    flags.queueName ??
    ((env.NODEROLL_QUEUE_NAME || env.NODEROLL_QUEUE_URL)?.split(',')[0]?.trim() ||
      (cluster ? `noderoll-${cluster.replaceAll('.', '-')}` : undefined));
  const queue = given && queueAddressOf(given)?.name;
  const role = flags.notificationRoleName ?? (queue ? nameFor(queue, 'notices') : undefined);
  const problems = [
    (groups.length === 0 || groups.includes('')) && 'No group is named: give the names of Auto Scaling groups',
    given !== undefined && !queue && `The queue's name must be up to 80 letters, digits, dashes and underscores`,
    queue?.endsWith('.fifo') === true && 'A lifecycle hook cannot target a FIFO queue. Name a standard one',
    role !== undefined &&
      !/^[\w+=,.@-]{1,64}$/.test(role) &&
      "The role's name must be up to 64 of: a-z A-Z 0-9 _+=,.@-",
  ].filter((problem) => problem !== false);
  if (problems.length > 0) throw new ConfigError(problems);
  return { groups, queue, role };
}

/** A bare number is seconds. */
function readTime(flag: string, text: string | undefined, least: number, most: number): number | undefined {
  if (text === undefined) return undefined;
  const ms = parseDuration(/^\d+$/.test(text) ? `${text}s` : text) ?? NaN;
  if (ms >= least * SECOND && ms <= most * SECOND) return ms;
  throw new ConfigError([`${flag} must be a duration from ${least}s to ${most}s, not ${JSON.stringify(text)}`]);
}

async function applyPlan({ region, json, dryRun = false }: Flags, plan: (account: Account) => Promise<Change[]>) {
  const { openAccount } = await import('./account.js');
  const print = (line: string) => json ?? process.stdout.write(`${line}\n`);
  let lastSaid = '';
  const say = (line: string) => {
    if (line !== lastSaid) process.stderr.write(`${line}\n`);
    lastSaid = line;
  };
  try {
    const changes = await plan(await openAccount(region ?? (process.env.NODEROLL_REGION || undefined)));
    for (const { action, what, apply } of changes) {
      if (!dryRun) await apply?.(say);
      print(`${dryRun ? `Would ${action}` : PAST_TENSE[action]} ${what}`);
    }
    if (changes.length === 0) print('There is nothing that enroll made');
    if (json) process.stdout.write(`${JSON.stringify({ dryRun, changes }, null, 2)}\n`);
  } catch (error) {
    if (error instanceof ConfigError) throw error;
    // A connection that fails on every address has only a code.
    throw new EnrollError(reasonOf(error) || `AWS cannot be reached: ${String(error)}`, { cause: error });
  }
}
