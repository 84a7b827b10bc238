import { readFileSync } from 'node:fs';
import { closest } from 'fastest-levenshtein';
import { parse } from 'yaml';
import { temporalSettings } from '../client/temporal';
import { CLUSTER_NAME } from '../model/runtime/ids';
import type { GateSource } from '../model/input/gate-sources';
import { isMapping } from '../model/runtime/mapping';
import { reasonOf } from '../model/runtime/text';
import { readGateSources } from './gates/options';
import { type Channels, readChannels } from './notify/options';
import type { Option } from './option-kinds';
import { OPTIONS } from './options';

type Values = { [Name in keyof typeof OPTIONS]: (typeof OPTIONS)[Name]['default'] };
export type Config = Values & { cluster: string; channels: Channels; sources: Record<string, GateSource> };

type Env = Readonly<Record<string, string | undefined>>;

/** Lists every fault in the settings at once. */
export class ConfigError extends Error {
  override name = 'ConfigError';

  constructor(readonly problems: string[]) {
    super(problems.join('\n'));
  }
}

export function spellingsOf(name: string): { key: string; flag: string; variable: string } {
  const key = name.replace(/Ms$/, '');
  const flag = key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return { key, flag: `--${flag}`, variable: `NODEROLL_${flag.replaceAll('-', '_').toUpperCase()}` };
}

/** Takes each setting from the flags (by key), else the environment, else the file, else its default. */
export function readConfig(flags: Env, env: Env): Config {
  const problems: string[] = [];
  const path = flags.config ?? env.NODEROLL_CONFIG;
  const file = path ? readFile(path, problems) : {};

  const read = (name: string, option: Option<unknown>) => {
    const { key, flag, variable } = spellingsOf(name);
    const sources = [
      { where: flag, text: flags[key] },
      { where: variable, text: env[variable] || undefined },
      { where: `${key} in ${path ?? ''}`, text: file[key] },
    ];
    const source = sources.find(({ text }) => text !== undefined);
    if (source?.text === undefined) return option.default;
    const value = option.read(source.text);
    if (value === undefined)
      problems.push(`${source.where} must be ${option.expects}, not ${JSON.stringify(source.text)}`);
    return value;
  };
  const values = Object.fromEntries(
    Object.entries(OPTIONS).map(([name, option]) => [name, read(name, option)]),
  ) as Values;

  const { cluster = '' } = values;
  if (cluster === '') problems.push('No cluster is named: pass --cluster, or set NODEROLL_CLUSTER');
  else if (!CLUSTER_NAME.test(cluster))
    problems.push("The cluster's name must be up to 100 letters, digits, dots, dashes and underscores");
  const channels = readChannels(env, problems);
  const sources = readGateSources(values, env, problems);
  try {
    temporalSettings(env);
  } catch (error) {
    problems.push(reasonOf(error));
  }
  if (problems.length > 0) throw new ConfigError(problems);
  return { ...values, cluster, channels, sources };
}

function readFile(path: string, problems: string[]): Record<string, string> {
  let content: unknown;
  try {
    content = parse(readFileSync(path, 'utf8'), { logLevel: 'error' }) ?? {};
  } catch (error) {
    problems.push(`${path} cannot be read: ${reasonOf(error).split(/:?\n/)[0] ?? ''}`);
    return {};
  }
  if (!isMapping(content)) {
    problems.push(`${path} must hold settings as "name: value" lines`);
    return {};
  }
  const keys = Object.keys(OPTIONS).map((name) => spellingsOf(name).key);
  const asText = (value: unknown): string =>
    Array.isArray(value) ? value.map(asText).join(',') : typeof value === 'string' ? value : JSON.stringify(value);
  for (const key of Object.keys(content).filter((each) => !keys.includes(each))) {
    problems.push(`${path} has an unknown setting ${JSON.stringify(key)}. Did you mean ${closest(key, keys)}?`);
  }
  return Object.fromEntries(
    Object.entries(content).flatMap(([key, value]) => (value === null ? [] : [[key, asText(value)]])),
  );
}
