import type { Applied, ScheduleManifest } from '../../client';
import { count, some } from '../../client/model';
import { confirm, type Context } from '../context';
import { EXIT } from '../exit';
import type { Io } from '../io';
import { renderCheck } from './render-schedules';

export interface ApplyFlags {
  file: string[];
  dryRun?: boolean;
  yes?: boolean;
}

const SWITCHES = ['all', 'dry', 'replaceUnhealthy'];

/** Nothing is changed until every schedule has been compared, tried out and agreed to. */
export async function apply(context: Context, manifests: ScheduleManifest[], flags: ApplyFlags): Promise<number> {
  const { io, json, terminal, noderoll } = context;
  const { schedules } = noderoll;
  const compared = await Promise.all(manifests.map((each) => schedules.apply(each, { dryRun: true })));
  const changed = manifests.filter((_, at) => compared[at]?.outcome !== 'unchanged');
  const stale = new Set<string>();
  for (const manifest of changed) {
    const report = await terminal.during('Looking for drift…', schedules.preview(manifest));
    const heading = `${manifest.metadata.name}, as things stand:`;
    terminal.print(terminal.page().add(heading).append(renderCheck(report, terminal.layout)));
    for (const node of manifest.spec.dry ? [] : report.verdicts.flatMap((verdict) => verdict.stale)) stale.add(node);
  }
  const acting = changed.filter(({ spec }) => !spec.dry).map(({ metadata }) => metadata.name);
  if (acting.length > 0 && !flags.dryRun) {
    const question = `Let ${some(acting)} replace nodes in cluster ${noderoll.cluster} from now on`;
    await confirm(context, flags, `${question}, beginning with ${count(stale.size, 'stale node')}?`);
  }

  const results: Applied[] = [];
  for (const manifest of manifests) {
    const applied = await schedules.apply(manifest, { dryRun: flags.dryRun });
    if (!json) io.out.say(describe(applied, manifest, flags));
    results.push(applied);
  }
  if (json) io.out.json(results);
  return EXIT.done;
}

function describe(
  { id, outcome, changed, paused }: Applied,
  { spec }: ScheduleManifest,
  { dryRun }: ApplyFlags,
): string {
  const verb = dryRun && outcome !== 'unchanged' ? `would be ${outcome}` : outcome;
  const changes = changed.map((field) => describeChange(field, spec)).join(', ');
  return `${id} ${verb}${changes && `: ${changes}`}${paused ? '. It stays paused' : ''}`;
}

function describeChange(field: string, spec: Record<string, unknown>): string {
  const value = spec[field];
  if (SWITCHES.includes(field)) return `${field} switched ${value ? 'on' : 'off'}`;
  if (typeof value === 'string' || typeof value === 'number') return `${field} set to ${value}`;
  return `${field} ${value === undefined ? 'removed' : 'changed'}`;
}

export async function printManifests(io: Io, manifests: ScheduleManifest[], format: 'yaml' | 'json') {
  const { stringify } = await import('yaml');
  if (format === 'json') io.out.json({ apiVersion: 'v1', kind: 'List', items: manifests });
  else if (manifests.length === 0) io.err.say('No schedules found.');
  // Kubernetes reads YAML 1.1, in which a label's value of yes or on needs quotes.
  else io.out.verbatim(manifests.map((each) => stringify(each, { version: '1.1', lineWidth: 0 })).join('---\n'));
}
