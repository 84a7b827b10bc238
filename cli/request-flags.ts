import { type Command, InvalidArgumentError, Option } from 'commander';
import type { CycleOptions, ScheduleOptions } from '../client';
import { UsageError } from './exit';
import { commaList, ETCD_RISK_HELP, repeated } from './flags';

/** The values stay text: the request's schema checks them, in the same words as it does a manifest's. */
export interface RequestFlags extends Omit<CycleOptions, 'groups' | 'clusterName' | 'evictDaemonSets' | 'windows'> {
  file?: string[];
  all?: boolean;
  timeout?: string;
  window?: string[];
  evictDaemonsets?: boolean;
}

export interface ScheduleFlags extends Omit<ScheduleOptions, 'name' | 'manifests' | 'nodeGroups' | 'windows'> {
  file?: string[];
  window?: string[];
  yes?: boolean;
}

type Definition = [flag: string, help: string, parse?: 'list' | 'labels' | 'repeated'];

const GROUPS: Record<string, Definition[]> = {
  'Which nodes:': [
    ['-f, --file <file>', 'manifests in YAML or JSON; "-" is standard input; may be repeated', 'repeated'],
    ['-l, --selector <labels>', 'only nodes with these labels; with -f, only manifests with them'],
    ['--all', 'every group, or with -f every manifest, in turn: control plane first, then by priority'],
    ['--stale', 'only the nodes that need an update'],
    ['--max-age <duration>', 'with --stale, an instance older than this needs an update'],
    ['--nodes <names>', 'only these nodes, separated by commas', 'list'],
    ['--skip-missing-named-nodes', 'go on without named nodes that do not exist'],
    ['--name <name>', "the cycle's name; for NodeGroups or several manifests, a prefix"],
  ],
  'Pace:': [
    ['--concurrency <n|n%>', 'how many nodes may be out of service at once (default: 10%)'],
    ['--strategy <name>', 'Surge (default), Detach or TerminateFirst'],
    ['--max-surge <n|n%>', 'how many extra instances may run at once (default: the concurrency)'],
    ['--canary <n>', 'cycle this many first, then wait for --soak or for resume'],
    ['--soak <duration>', 'how long to wait after the canary'],
    ['--order <name>', 'AcrossZones (default) or ZoneByZone'],
    ['--window <window>', 'start no node outside this maintenance window; may be repeated', 'repeated'],
    ['--cluster-budget <n|n%>', "start no node while this many of the cluster's are NotReady or leaving"],
    ['--after <name>', 'begin once that cycle has ended Successful'],
    ['--failure-tolerance <n>', 'how many nodes may fail before the cycle does (default: 0)'],
  ],
  'Draining:': [
    ['--method <name>', 'Drain (default), or Wait to let pods end by themselves first'],
    ['--wait-for <pods>', 'what Wait awaits: AllPods (default) or Annotated'],
    ['--ignore-namespaces <names>', 'namespaces whose pods Wait does not await', 'list'],
    ['--ignore-pods-labels <key=value>', 'labels of pods that Wait does not await', 'labels'],
    ['--do-not-disrupt <action>', 'for pods and nodes so annotated: Await (default) or Evict'],
    ['--evict-daemonsets', 'evict DaemonSet pods too, after the others'],
    ['--labels-to-remove <keys>', 'labels to take off pods before they are evicted', 'list'],
    ['--termination-grace-period <duration>', 'delete pods still there by then, despite budgets'],
    ['--accept-etcd-risk', ETCD_RISK_HELP],
  ],
  'Checks and timeouts:': [
    ['--timeout <duration>', 'for one node to empty (default: 3h)'],
    ['--cycling-timeout <duration>', "kubectl cycle's name for --timeout"],
    ['--scale-up-timeout <duration>', 'for one replacement to become ready (default: 20m)'],
    ['--equilibrium-timeout <duration>', 'for every instance to be a Node at the start (default: 5m)'],
    ['--workload-timeout <duration>', 'for evicted workloads to be back (default: 15m)'],
    ['--expected-taints <keys>', 'taints that a ready replacement may keep', 'list'],
    ['--skip-initial-health-checks', 'do not check the old nodes at the start'],
    ['--skip-pre-termination-checks', 'send no pre-termination triggers'],
  ],
};

const NO_KUBERNETES = 'only the worker talks to Kubernetes; choose the cluster with --cluster';

/** Flags of `kubectl cycle` that mean nothing here, and why. */
const FOREIGN: Record<string, string> = {
  '-n, --namespace <name>': "a cycle is a workflow, not a Kubernetes object; for Temporal's, use --temporal-namespace",
  '--kubeconfig <file>': NO_KUBERNETES,
  '--context <name>': NO_KUBERNETES,
  '--server <address>': NO_KUBERNETES,
  '--user <name>': NO_KUBERNETES,
  '--token <token>': NO_KUBERNETES,
  '--as <name>': NO_KUBERNETES,
};

export function addRequestFlags(command: Command): Command {
  command.argument(
    '[group...]',
    'NodeGroups or Auto Scaling groups; with -f, the manifests to take, by name or by group',
  );
  for (const [heading, definitions] of Object.entries(GROUPS)) {
    for (const [flag, help, parse] of definitions) {
      const option = new Option(flag, help).helpGroup(heading);
      if (parse === 'list') option.argParser(commaList);
      if (parse === 'labels') option.argParser(labelValues);
      if (parse === 'repeated') option.argParser(repeated);
      if (option.long === '--selector') option.argParser(once);
      if (option.long === '--timeout') option.conflicts('cyclingTimeout');
      command.addOption(option);
    }
  }
  for (const [flag, why] of Object.entries(FOREIGN)) {
    const option = new Option(flag).hideHelp();
    command.addOption(option).on(`option:${option.name()}`, () => {
      throw new UsageError(`--${option.name()} has no meaning here: ${why}`);
    });
  }
  return command;
}

/** Picks the request's settings out of all of a command's flags. */
export function optionsOf(flags: RequestFlags): CycleOptions {
  const { timeout, evictDaemonsets, window, ...rest } = ownFlags(flags);
  return { ...rest, cyclingTimeout: timeout ?? rest.cyclingTimeout, evictDaemonSets: evictDaemonsets, windows: window };
}

function ownFlags(flags: RequestFlags): RequestFlags {
  const names = Object.values(GROUPS).flatMap((group) => group.map(([flag]) => new Option(flag).attributeName()));
  return Object.fromEntries(
    Object.entries(flags).filter(([name]) => names.includes(name) && !['file', 'all'].includes(name)),
  );
}

/** The flag that sets an option. */
export function flagOf(option: string): string {
  if (option === 'groups' || option === 'nodeGroups') return 'GROUP';
  if (option === 'windows') return '--window';
  return option === 'cyclingTimeout' ? '--timeout' : `--${option.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
}

function labelValues(text: string, earlier: Record<string, string[]> = {}): Record<string, string[]> {
  const values = new Map(Object.entries(earlier));
  for (const pair of commaList(text)) {
    const [, key, value] = /^([^=]+)=(.*)$/.exec(pair) ?? [];
    if (key === undefined || value === undefined)
      throw new InvalidArgumentError('Give key=value, separated by commas.');
    values.set(key, [...(values.get(key) ?? []), value]);
  }
  return Object.fromEntries(values);
}

/** Letting the last selector win would silently widen the selection. */
export function once(text: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give one selector, with commas between its terms.');
  return text;
}
