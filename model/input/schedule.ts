import { z } from 'zod';
import { MINUTE, parseDuration, SECOND } from '../runtime/duration';
import type { ScheduleSpec } from '../schedule/schedule';
import { InputError, problemOf } from './errors';
import { check } from './findings';
import { parseSelector } from './labels';
import { parseManifest } from './manifest';
import { type Manifest, type NodeGroupManifest, resourceName } from './schema';
import { maintenanceWindowsSchema } from './settings';
import { amount, duration, fields, flag, list, verbatim, whole } from './values';
import { unhealthyScheduleFields } from './broken';

/** Give one of `manifests`, `nodeGroups`, `selector` and `all`. Durations are Go durations. */
export interface ScheduleOptions {
  name: string;
  /** NodeGroup manifests, which the schedule keeps. */
  manifests?: readonly Manifest[];
  /** The names of NodeGroup resources. */
  nodeGroups?: readonly string[];
  /** The NodeGroup resources with these labels, in kubectl's `-l` syntax. */
  selector?: string;
  /** Every NodeGroup resource. */
  all?: boolean;
  /** How often to look for drift. Default: `5m`. */
  every?: string;
  /** How many, or what share, of the cluster's nodes may be NotReady or leaving. Default: `10%`. */
  budget?: number | string;
  /** Maintenance windows, for NodeGroups that have none. Default: any time. */
  windows?: readonly string[];
  /** How many nodes go first, for NodeGroups that have no canary; 0 for none. Default: 1. */
  canary?: number | string;
  /** How long to wait after that canary. Default: `0s`. */
  soak?: string;
  /** An instance older than this needs an update, in NodeGroups that have no maximum. Default: any age. */
  maxAge?: string;
  /** Replace broken nodes too, in NodeGroups that do not say otherwise. Default: false. */
  replaceUnhealthy?: boolean;
  /** How long a condition has to last, in NodeGroups that set no wait. Default: `10m` or `30m`, by condition. */
  unhealthyAfter?: string;
  /** Keep each broken node's instance this long for inspection. Default: it is terminated at once. */
  keepInstanceFor?: string;
  /** Only report what would be started. Default: false. */
  dry?: boolean;
}

/** The settings that options and `kind: Schedule` share. All but `every` are stored under the same names. */
export const scheduleSettings = {
  every: duration()
    .refine((text) => (parseDuration(text) ?? 0) % SECOND === 0, 'must be whole seconds, from 1s')
    .optional()
    .describe('How often to look for drift. Default: 5m.'),
  budget: amount().optional().describe("How many of the cluster's nodes may be NotReady or leaving. Default: 10%."),
  windows: maintenanceWindowsSchema
    .optional()
    .describe('Maintenance windows, for NodeGroups that have none. Default: any time.'),
  canary: whole(0)
    .optional()
    .describe('How many nodes go first, for NodeGroups that have no canary; 0 for none. Default: 1.'),
  soak: duration('zero').optional().describe('How long to wait after that canary. Default: 0s.'),
  maxAge: duration().optional().describe('An instance older than this needs an update. Default: any age.'),
  ...unhealthyScheduleFields,
  dry: flag.optional().describe('Its checks only report what they would start. Default: false.'),
};

const schema = fields({
  name: resourceName(63),
  manifests: list(z.unknown()).min(1, 'holds no NodeGroup').optional(),
  nodeGroups: list(resourceName(253)).min(1, 'names no NodeGroup').optional(),
  selector: verbatim.optional(),
  all: flag.optional(),
  ...scheduleSettings,
});

export interface CheckedSchedule {
  spec: ScheduleSpec;
  everyMs: number;
}

/** @throws InputError, whose problems have an option's name as their field. */
export function toSchedule(options: ScheduleOptions): CheckedSchedule {
  const { value, findings } = check(schema, options);
  if (findings) throw new InputError(findings.map(problemOf));
  const { name, manifests, nodeGroups, selector, all, ...settings } = value;
  if ([manifests, nodeGroups, selector, all || undefined].filter((given) => given !== undefined).length !== 1) {
    const message = 'a schedule takes its NodeGroups from exactly one of: names, a selector, a file, or all';
    throw new InputError([{ message }]);
  }
  const source = manifests
    ? { manifests: namedNodeGroups(manifests.map(parseManifest)) }
    : { names: nodeGroups, selector: selector === undefined ? undefined : parseSelector(selector) };
  return scheduleOf(name, source, settings);
}

/** Fills in the defaults. */
export function scheduleOf(
  name: string,
  source: ScheduleSpec['source'],
  {
    every = '',
    budget = '10%',
    canary = 1,
    soak = '0s',
    dry = false,
    ...rest
  }: z.output<z.ZodObject<typeof scheduleSettings>>,
): CheckedSchedule {
  return { spec: { name, source, budget, canary, soak, ...rest, dry }, everyMs: parseDuration(every) ?? 5 * MINUTE };
}

/** Why a schedule cannot keep this manifest beside the `earlier` ones. A NodeGroup's failures are counted under its name. */
export function whyNotScheduled({ kind, metadata: { name } = {} }: Manifest, earlier: Manifest[]): string | undefined {
  if (kind !== 'NodeGroup') return 'a schedule takes NodeGroups, and a CycleNodeRequest runs once';
  if (name === undefined) return 'each NodeGroup of a schedule needs metadata.name';
  const isTaken = earlier.some(({ metadata }) => metadata?.name === name);
  return isTaken ? `two NodeGroups are named ${name}; rename one` : undefined;
}

function namedNodeGroups(manifests: Manifest[]): NodeGroupManifest[] {
  const groups: NodeGroupManifest[] = [];
  for (const manifest of manifests) {
    const message = whyNotScheduled(manifest, groups);
    if (message) throw new InputError([{ message }]);
    if (manifest.kind === 'NodeGroup') groups.push(manifest);
  }
  return groups;
}
