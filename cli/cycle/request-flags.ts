import { type Command, InvalidArgumentError, Option } from 'commander';
import type { CycleOptions, ScheduleOptions } from '../../client';
import { UsageError } from '../exit';
import { commaList, DATA_LOSS_HELP, ETCD_RISK_HELP, NO_POD_SURGE_HELP, POD_SURGE_HELP, repeated } from '../flags';
import { stepList } from '../gates/flags';
import { DEFAULT_KEEP_FOR } from '../../client/model';

export interface KeepFlags {
  keepInstance?: boolean;
  keepFor?: string;
}

export const keepInstanceForOf = ({ keepInstance, keepFor }: KeepFlags) =>
  keepFor ?? (keepInstance ? DEFAULT_KEEP_FOR : undefined);

/** The values stay text: the request's schema checks them, in the same words as it does a manifest's. */
export interface RequestFlags
  extends KeepFlags, Omit<CycleOptions, 'groups' | 'clusterName' | 'evictDaemonSets' | 'windows'> {
  file?: string[];
  all?: boolean;
  timeout?: string;
  window?: string[];
  gate?: string[];
  evictDaemonsets?: boolean;
}

export interface ScheduleFlags
  extends KeepFlags, Omit<ScheduleOptions, 'name' | 'manifests' | 'nodeGroups' | 'windows'> {
  file?: string[];
  window?: string[];
  yes?: boolean;
}

type Definition = [flag: string, help: string, parse?: 'list' | 'labels' | 'repeated' | 'steps'];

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
  'Broken nodes:': [
    ['--unhealthy', 'only the nodes that are broken'],
    ['--unhealthy-after <duration>', 'how long a condition has to last (default: 10m; 30m for some)'],
    ['--join-timeout <duration>', 'how long an instance gets to become a Ready Node (default: 20m)'],
    ['--pace <duration>', 'the least time between two broken nodes (default: 5m)'],
    ['--ignore-brakes', 'go on however much looks broken, and at any pace'],
    ['--keep-instance', 'take each instance out of its group for inspection, and terminate it later'],
    ['--keep-for <duration>', 'how much later; implies --keep-instance (default: 24h)'],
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
  'Health gates:': [
    ['--steps <steps>', 'how far to go in all, then a soak or approve: 1:10m,25%:30m,50%:approve', 'steps'],
    [
      '--gate <yaml>',
      "a gate as in a manifest: '{name: p99, cloudWatch: {alarms: [p99]}}'; may be repeated",
      'repeated',
    ],
    ['--gate-interval <duration>', 'how often the gates are read (default: 30s)'],
    ['--on-gate-failure <action>', 'Pause (default), Abort or Rollback'],
    ['--rollback-to <version>', 'the template version that a rollback goes back to (default: that of the old nodes)'],
  ],
  'Draining:': [
    ['--method <name>', 'Drain (default), or Wait to let pods end by themselves first'],
    ['--wait-for <pods>', 'what Wait awaits: AllPods (default) or Annotated'],
    ['--ignore-namespaces <names>', 'namespaces whose pods Wait does not await', 'list'],
    ['--ignore-pods-labels <key=value>', 'labels of pods that Wait does not await', 'labels'],
    ['--do-not-disrupt <action>', 'for pods and nodes so annotated: Await (default) or Evict'],
    ['--pod-surge', POD_SURGE_HELP],
    ['--no-pod-surge', NO_POD_SURGE_HELP],
    ['--evict-daemonsets', 'evict DaemonSet pods too, after the others'],
    ['--labels-to-remove <keys>', 'labels to take off pods before they are evicted', 'list'],
    ['--termination-grace-period <duration>', 'delete pods still there by then, despite budgets'],
    ['--accept-etcd-risk', ETCD_RISK_HELP],
    ['--accept-data-loss', DATA_LOSS_HELP],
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
  const help = 'NodeGroups or Auto Scaling groups; with -f, the manifests to take, by name or by group';
  return addSettingFlags(command.argument('[group...]', help));
}

/** `without` names the flags that the command has no use for. */
export function addSettingFlags(command: Command, without: string[] = []): Command {
  for (const [heading, definitions] of Object.entries(GROUPS)) {
    for (const [flag, help, parse] of definitions) {
      const option = new Option(flag, help).helpGroup(heading);
      if (without.includes(option.long ?? '')) continue;
      if (parse === 'list') option.argParser(commaList);
      if (parse === 'labels') option.argParser(labelValues);
      if (parse === 'repeated') option.argParser(repeated);
      if (parse === 'steps') option.argParser(stepList).conflicts(['canary', 'soak']);
      if (option.long === '--selector') option.argParser(once);
      if (option.long === '--timeout') option.conflicts('cyclingTimeout');
      command.addOption(option);
    }
  }
  for (const [flag, why] of Object.entries(FOREIGN)) {
    const option = new Option(flag).hideHelp();
    if (command.options.some(({ long }) => long === option.long)) continue;
    command.addOption(option).on(`option:${option.name()}`, () => {
      throw new UsageError(`--${option.name()} has no meaning here: ${why}`);
    });
  }
  return command;
}

/** Picks the request's settings out of all of a command's flags. */
export function optionsOf(flags: RequestFlags): CycleOptions {
  const { timeout, evictDaemonsets, window, gate, keepInstance, keepFor, ...rest } = ownFlags(flags);
  return {
    ...rest,
    keepInstanceFor: keepInstanceForOf({ keepInstance, keepFor }),
    gates: gate,
    cyclingTimeout: timeout ?? rest.cyclingTimeout,
    evictDaemonSets: evictDaemonsets,
    windows: window,
  };
}

function ownFlags(flags: RequestFlags): RequestFlags {
  const names = Object.values(GROUPS).flatMap((group) => group.map(([flag]) => new Option(flag).attributeName()));
  names.push('migrateTo', 'ratio');
  return Object.fromEntries(
    Object.entries(flags).filter(([name]) => names.includes(name) && !['file', 'all'].includes(name)),
  );
}

/** The flag that sets an option. */
export function flagOf(option: string): string {
  if (option === 'groups' || option === 'nodeGroups') return 'GROUP';
  if (option === 'gates') return '--gate';
  if (option === 'migrateTo') return 'TO';
  if (option === 'windows') return '--window';
  if (option === 'keepInstanceFor') return '--keep-for';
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
