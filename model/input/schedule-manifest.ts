import { omit } from 'es-toolkit/object/omit';
import { isEqual } from 'es-toolkit/predicate/isEqual';
import { z } from 'zod';
import { selects } from '../clients/label-selector';
import { formatExactly } from '../runtime/duration';
import { some } from '../runtime/text';
import type { ScheduleSpec } from '../schedule/schedule';
import { type Finding, InputError, problemOf } from './errors';
import { check, type Checked } from './findings';
import { selectorOf } from './labels';
import { checkManifest, sizeFindings } from './manifest';
import { type CheckedSchedule, scheduleOf, scheduleSettings, whyNotScheduled } from './schedule';
import { header, MAX_NAME_LENGTH, metadata, type NodeGroupManifest, NODEROLL_API, resourceName } from './schema';
import { expected, fields, flag, list, oneOf } from './values';

const EMPTY = 'is empty, and would select every NodeGroup; give a label to match, or write all: true';

export const scheduleSchema = fields({
  ...header,
  apiVersion: oneOf(NODEROLL_API),
  kind: oneOf('Schedule'),
  metadata: metadata(MAX_NAME_LENGTH),
  spec: fields({
    nodeGroups: list(resourceName(253)).min(1, 'names no NodeGroup').optional().describe('NodeGroups, by name.'),
    selector: selectorOf('NodeGroup', EMPTY).optional().describe('The NodeGroups with these labels.'),
    all: flag.optional().describe('Every NodeGroup.'),
    manifests: list(z.looseObject({}, expected('a NodeGroup manifest')))
      .min(1, 'holds no NodeGroup')
      .optional()
      .describe('NodeGroup manifests, which the schedule keeps, in place of resources.'),
    ...scheduleSettings,
  }),
});

type Parsed = z.output<typeof scheduleSchema>;

/** A checked `kind: Schedule` as plain JSON. Its spec has exactly one of `nodeGroups`, `selector`, `all` and `manifests`. */
export type ScheduleManifest = Omit<Parsed, 'status' | 'metadata' | 'spec'> & {
  metadata: NonNullable<Parsed['metadata']> & { name: string };
  spec: Omit<Parsed['spec'], 'manifests'> & { manifests?: NodeGroupManifest[] };
};

export function checkScheduleManifest(input: object): Checked<ScheduleManifest> {
  const { value, findings: faults } = check(scheduleSchema, { ...input, status: undefined });
  if (faults) return { findings: faults };
  const { nodeGroups, selector, all, manifests: given } = value.spec;
  const { name = '' } = value.metadata ?? {};
  const findings = sizeFindings(value);
  if (name === '') findings.push({ path: ['metadata', 'name'], message: "is missing; give the schedule's name" });
  if ([nodeGroups, selector, all, given].filter(Boolean).length !== 1) {
    findings.push({
      path: ['spec'],
      message: 'must have exactly one of nodeGroups, selector, all: true and manifests',
    });
  }
  const kept = checkNodeGroups(given ?? []);
  findings.push(...(kept.findings ?? []));
  if (findings.length > 0) return { findings };
  const spec = omit(value.spec, ['manifests']);
  return {
    value: { ...value, metadata: { ...value.metadata, name }, spec: given ? { ...spec, manifests: kept.value } : spec },
  };
}

function checkNodeGroups(inputs: unknown[]): Checked<NodeGroupManifest[]> {
  const groups: NodeGroupManifest[] = [];
  const findings = inputs.flatMap((input, at): Finding[] => {
    const { value, findings: faults = [] } = checkManifest(input);
    const message = value && whyNotScheduled(value, groups);
    if (value?.kind === 'NodeGroup') groups.push(value);
    const found = message ? [{ path: [], message }] : faults;
    return found.map((each) => ({ ...each, path: ['spec', 'manifests', at, ...each.path] }));
  });
  return findings.length > 0 ? { findings } : { value: groups };
}

/** @throws InputError */
export function parseScheduleManifest(input: object): ScheduleManifest {
  const { value, findings } = checkScheduleManifest(input);
  if (findings) throw new InputError(findings.map(problemOf));
  return value;
}

/** Fills in the defaults. */
export function fromScheduleManifest({ metadata: { name }, spec }: ScheduleManifest): CheckedSchedule {
  const { manifests, nodeGroups: names, selector, ...settings } = omit(spec, ['all']);
  return scheduleOf(name, manifests ? { manifests } : { names, selector }, settings);
}

/** The manifest that, applied, would change nothing. */
export function toScheduleManifest({
  spec: { name, source, ...settings },
  everyMs,
}: CheckedSchedule): ScheduleManifest {
  const spec = { every: formatExactly(everyMs), ...settings, ...fieldsOf(source) };
  // By way of JSON, to be rid of the fields that are not set.
  return JSON.parse(
    JSON.stringify({ apiVersion: NODEROLL_API, kind: 'Schedule', metadata: { name }, spec }),
  ) as ScheduleManifest;
}

/** The fields of a manifest's spec in which two schedules differ. */
export function changedFields(...both: [CheckedSchedule, CheckedSchedule]): string[] {
  const [a = {}, b = {}] = both.map((each): Record<string, unknown> => toScheduleManifest(each).spec);
  return Object.keys({ ...a, ...b }).filter((field) => !isEqual(a[field], b[field]));
}

function fieldsOf(source: ScheduleSpec['source']): object {
  if ('manifests' in source) return source;
  return source.names || source.selector ? { nodeGroups: source.names, selector: source.selector } : { all: true };
}

/**
 * For a schedule that is applied together with NodeGroups: it takes its own from among those, and keeps them.
 * @throws InputError if they lack what it asks for.
 */
export function withOwnNodeGroups(schedule: ScheduleManifest, given: NodeGroupManifest[]): ScheduleManifest {
  const { nodeGroups: names, selector = {}, ...rest } = omit(schedule.spec, ['all']);
  if (rest.manifests || given.length === 0) return schedule;
  const manifests = given.filter(
    ({ metadata: { name = '', labels = {} } = {} }) => (names?.includes(name) ?? true) && selects(selector, labels),
  );
  const missing = names?.filter((name) => !manifests.some((each) => each.metadata?.name === name)) ?? [];
  if (missing.length > 0 || manifests.length === 0) {
    const lack = missing.length > 0 ? `lack ${some(missing)}` : 'have none that its selector matches';
    const problem = `Schedule ${schedule.metadata.name} takes its NodeGroups from the same files, and they ${lack}`;
    throw new InputError([{ message: `${problem}. Add what it needs, or apply it alone to use the cluster's` }]);
  }
  return parseScheduleManifest({ ...schedule, spec: { ...rest, manifests } });
}
