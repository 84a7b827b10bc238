import { z } from 'zod';
import { MINUTE, parseDuration, SECOND } from '../duration';
import type { ScheduleSpec } from '../schedule';
import { InputError, problemOf } from './errors';
import { check } from './findings';
import { parseSelector } from './labels';
import { parseManifest } from './manifest';
import { type Manifest, type NodeGroupManifest, resourceName } from './schema';
import { windowsSchema } from './settings';
import { amount, duration, fields, flag, list, verbatim, whole } from './values';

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
  /** Only report what would be started. Default: false. */
  dry?: boolean;
}

const schema = fields({
  name: resourceName(63),
  manifests: list(z.unknown()).min(1, 'holds no NodeGroup').optional(),
  nodeGroups: list(resourceName(253)).min(1, 'names no NodeGroup').optional(),
  selector: verbatim.optional(),
  all: flag.optional(),
  every: duration().optional(),
  budget: amount().optional(),
  windows: windowsSchema.optional(),
  canary: whole(0).optional(),
  soak: duration('zero').optional(),
  maxAge: duration().optional(),
  dry: flag.optional(),
});

/** @throws InputError, whose problems have an option's name as their field. */
export function toSchedule(options: ScheduleOptions): { spec: ScheduleSpec; everyMs: number } {
  const { value, findings } = check(schema, options);
  if (findings) throw new InputError(findings.map(problemOf));
  const { name, manifests, nodeGroups, selector, all, windows, maxAge } = value;
  const { budget = '10%', canary = 1, soak = '0s', dry = false } = value;
  const everyMs = parseDuration(value.every ?? '') ?? 5 * MINUTE;
  if (everyMs % SECOND !== 0) throw new InputError([{ field: 'every', message: 'must be whole seconds, from 1s' }]);
  if ([manifests, nodeGroups, selector, all || undefined].filter((given) => given !== undefined).length !== 1) {
    const message = 'a schedule takes its NodeGroups from exactly one of: names, a selector, a file, or all';
    throw new InputError([{ message }]);
  }
  const source = manifests
    ? { manifests: namedNodeGroups(manifests.map(parseManifest)) }
    : { names: nodeGroups, selector: selector === undefined ? undefined : parseSelector(selector) };
  return { spec: { name, source, budget, canary, soak, windows, maxAge, dry }, everyMs };
}

/** A NodeGroup's failures are counted under its name. */
function namedNodeGroups(manifests: Manifest[]): NodeGroupManifest[] {
  const names = new Set<string>();
  return manifests.map((manifest) => {
    const refuse = (message: string) => new InputError([{ message }]);
    const name = manifest.metadata?.name;
    if (manifest.kind !== 'NodeGroup') throw refuse('a schedule takes NodeGroups, and a CycleNodeRequest runs once');
    if (name === undefined) throw refuse('each NodeGroup of a schedule needs metadata.name');
    if (names.has(name)) throw refuse(`two NodeGroups are named ${name}; rename one`);
    names.add(name);
    return manifest;
  });
}
