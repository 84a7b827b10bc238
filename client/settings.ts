import { readFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { parse } from 'yaml';
import { SECOND } from '../model/runtime/duration';
import { isMapping } from '../model/runtime/mapping';
import { SettingsError } from './errors';
import { type TemporalSettings, temporalSettings } from './temporal';

export interface ConnectOptions extends Partial<TemporalSettings> {
  /** Default: `NODEROLL_CLUSTER`, then `cluster:` in the settings file. Full workflow ids and `list` need none. */
  cluster?: string;
  /** The worker's YAML settings file, of which only `cluster` is read. Default: `NODEROLL_CONFIG`. */
  config?: string;
  /** Who is recorded as having asked. Default: `user@host`. */
  identity?: string;
  /** How long Temporal, and then a worker, may take to answer. Default: 5 seconds. */
  timeoutMs?: number;
  /** Where `NODEROLL_*` and `TEMPORAL_*` are read. Default: `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
}

export interface Settings extends TemporalSettings {
  cluster?: string;
  identity: string;
  timeoutMs: number;
}

export function resolveSettings(options: ConnectOptions): Settings {
  const { env = process.env } = options;
  const temporal = temporalSettings(env);
  if (options.cluster === '') throw new SettingsError("The cluster's name is empty");
  return {
    address: options.address ?? temporal.address,
    namespace: options.namespace ?? temporal.namespace,
    tls: options.tls ?? temporal.tls,
    apiKey: options.apiKey ?? temporal.apiKey,
    cluster: options.cluster ?? (env.NODEROLL_CLUSTER || clusterInFile(options.config ?? env.NODEROLL_CONFIG)),
    identity: options.identity ?? `${userName()}@${hostname()}`,
    timeoutMs: options.timeoutMs ?? 5 * SECOND,
  };
}

export function requireCluster({ cluster }: Pick<Settings, 'cluster'>): string {
  if (cluster !== undefined) return cluster;
  throw new SettingsError('No cluster is named: pass --cluster, set NODEROLL_CLUSTER, or name a file with --config');
}

function clusterInFile(path: string | undefined): string | undefined {
  if (!path) return undefined;
  let content: unknown;
  try {
    content = parse(readFileSync(path, 'utf8'), { logLevel: 'error' });
  } catch (cause) {
    const [reason = ''] = (cause as Error).message.split(/:?\n/);
    throw new SettingsError(`The settings file ${path} cannot be read: ${reason}`, { cause });
  }
  const cluster = isMapping(content) ? content.cluster : undefined;
  if (cluster === undefined || (typeof cluster === 'string' && cluster !== '')) return cluster;
  throw new SettingsError(`"cluster" in ${path} must be a name`);
}

/** A container's user often has no entry in the password file. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid-${process.getuid?.() ?? 'unknown'}`;
  }
}
