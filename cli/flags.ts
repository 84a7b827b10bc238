import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Amount, isAmount, parseDuration } from '../client/model';

export const ID_HELP = "a workflow id, a cycle's or a rollout's name, a node's name or an instance id";
export const ID_OR_GROUP_HELP = `${ID_HELP}; or a group's name, for its running or latest cycle`;
export const NODE_HELP = "a node's name or an instance id";
export const DATA_LOSS_HELP = "go ahead although the data of a volume is on a node's own disks";
export const POD_SURGE_HELP = "start each Deployment's pod elsewhere before it is evicted";
export const NO_POD_SURGE_HELP = "surge only annotated pods, whatever the worker's default";
export const ETCD_RISK_HELP = 'go ahead although an etcd would go down, or its health cannot be read';

export const jsonFlag = () => new Option('--json', 'print JSON on standard output');
export const yesFlag = () => new Option('-y, --yes', 'do not ask first');
export const reasonFlag = () => new Option('--reason <text>', 'why; kept in the record with your name');

export function connectionFlags(): Option[] {
  return [
    new Option('--cluster <name>', 'the cluster (default: NODEROLL_CLUSTER, then the settings file)'),
    new Option('--config <file>', "the worker's settings file (default: NODEROLL_CONFIG)"),
    new Option('--temporal-address <host:port>', 'default: TEMPORAL_ADDRESS, then localhost:7233'),
    new Option('--temporal-namespace <name>', 'default: TEMPORAL_NAMESPACE, then "default"'),
  ];
}

/** A command that talks to Temporal. */
export function clientCommand(program: Command, usage: string, summary: string): Command {
  const command = program.command(usage).description(summary).addOption(jsonFlag());
  for (const flag of connectionFlags()) command.addOption(flag.helpGroup('Connection:'));
  return command;
}

export function amount(text: string): Amount {
  const value = /^\d+$/.test(text) ? Number(text) : text;
  if (!isAmount(value)) throw new InvalidArgumentError('Give a whole number from 1, or a share from 1% to 100%.');
  return value;
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : NaN;
    if (Number.isSafeInteger(value) && value >= least) return value;
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  };
}

export function milliseconds(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined || ms < 0) throw new InvalidArgumentError('Give a duration such as 90s, 45m or 1h30m.');
  return ms;
}

export function duration(text: string): string {
  milliseconds(text);
  return text;
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** For a flag that may be repeated and may hold commas. An empty one is refused: it could widen a selection. */
export function commaList(text: string, earlier: string[] = []): string[] {
  const items = text.split(',').map((item) => item.trim());
  if (items.includes('')) throw new InvalidArgumentError('Give one or more names, separated by commas.');
  return [...earlier, ...items];
}
