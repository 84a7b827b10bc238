import { parse } from 'yaml';
import { credentialsOf } from '../../activities/clients/http/sources';
import type { Environment } from '../../activities/clients/http/tls';
import { spellPath } from '../../model/input/errors';
import { check } from '../../model/input/findings';
import { type GateSource, gateSourcesSchema, SOURCE_FIELDS } from '../../model/input/gate-sources';
import { isMapping } from '../../model/runtime/mapping';
import { reasonOf } from '../../model/runtime/text';
import { DEFAULT_SETTINGS } from '../../model/settings';
import { duration, type Spelling, text } from '../option-kinds';

export const GATE_OPTIONS = {
  prometheusUrl: text('The Prometheus that health gates query, unless they name another source'),
  alertmanagerUrl: text('The Alertmanager that health gates ask, unless they name another source'),
  gateSources: {
    ...text('Further sources for health gates, and how to sign in to each, as a mapping by name'),
    expects: 'a mapping',
    spelling: {
      type: ['object', 'string'],
      additionalProperties: {
        type: 'object',
        additionalProperties: false,
        properties: Object.fromEntries(SOURCE_FIELDS.map((name) => [name, {}])),
      },
    } satisfies Spelling,
  },
  gateTimeoutMs: duration(DEFAULT_SETTINGS.gateTimeoutMs, 'How long one reading of a health gate may take'),
  alertmanagerWarmUpMs: duration(
    DEFAULT_SETTINGS.alertmanagerWarmUpMs,
    'How long after its start an Alertmanager that has no alerts is believed',
  ),
};

type Given = Partial<Record<'prometheusUrl' | 'alertmanagerUrl' | 'gateSources', string>>;

/** Each URL setting gives the address of the source that is named after its type. No problem quotes a value. */
export function readGateSources(given: Given, env: Environment, problems: string[]): Record<string, GateSource> {
  const named = parseMapping(given.gateSources ?? '{}');
  if (!named || !Object.values(named).every(isMapping)) {
    problems.push(
      'gateSources must be a mapping from names to sources, such as { mimir: { type: prometheus, url: … } }',
    );
    return {};
  }
  const spellings = new Map<string, string>();
  for (const type of ['prometheus', 'alertmanager'] as const) {
    const [own = {}, url] = [named[type], given[`${type}Url`]];
    if (isMapping(own) && (url ?? named[type])) named[type] = { type, ...own, ...(url && { url }) };
    if (url) spellings.set(`gateSources.${type}.url`, `--${type}-url`);
  }
  const { value: sources = {}, findings = [] } = check(gateSourcesSchema, named);
  for (const { path, message } of findings) {
    const field = spellPath(['gateSources', ...path]);
    problems.push(`${spellings.get(field) ?? field}: ${message}`);
  }
  for (const [name, source] of Object.entries(sources)) {
    try {
      credentialsOf(source, env);
    } catch (error) {
      problems.push(`gateSources.${name}: ${reasonOf(error)}`);
    }
  }
  return sources;
}

function parseMapping(yaml: string): Record<string, unknown> | undefined {
  try {
    const content: unknown = parse(yaml, { logLevel: 'error' });
    return isMapping(content) ? content : undefined;
  } catch {
    return undefined;
  }
}
