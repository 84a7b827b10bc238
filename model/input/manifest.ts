import { isMapping } from '../runtime/mapping';
import { type Finding, InputError, problemOf, show } from './errors';
import { check, type Checked } from './findings';
import { LIMITS } from './limits';
import { migrationFindings } from './migration';
import { CYCLOPS_API, DEFAULTS, type Manifest, MAX_NAME_LENGTH, SCHEMAS } from './schema';
import { isBelow, oneOf } from './values';

const oneOfSchedule = oneOf('Schedule');
const oneOfRollout = oneOf('Rollout');
const kindSchema = oneOf('CycleNodeRequest', 'NodeGroup');

/** Room for the random end of a generated name. */
const SUFFIX_LENGTH = 8;

export const isSchedule = (input: Record<string, unknown>) => oneOfSchedule.safeParse(input.kind).success;

export const isRollout = (input: Record<string, unknown>) => oneOfRollout.safeParse(input.kind).success;

export function checkManifest(input: unknown): Checked<Manifest> {
  if (!isMapping(input)) {
    const message = `a request must be a mapping with apiVersion, kind and spec, not ${show(input)}`;
    return { findings: [{ path: [], message }] };
  }
  if (isSchedule(input)) {
    return { findings: [{ path: ['kind'], message: 'a Schedule is not a request; use noderoll schedule apply -f' }] };
  }
  if (isRollout(input)) {
    return { findings: [{ path: ['kind'], message: 'a Rollout is not a request; use noderoll rollout -f' }] };
  }
  const kind = check(kindSchema, input.kind);
  if (kind.findings) return { findings: kind.findings.map(({ message }) => ({ path: ['kind'], message })) };

  const { value, findings } = check<Manifest>(SCHEMAS[kind.value], { ...input, status: undefined });
  if (findings) return { findings };
  const conflicts = [
    ...concurrencyFindings(value),
    ...ageFindings(value),
    ...migrationFindings(value, groupsOf(value)),
    ...healthFindings(value),
    ...sizeFindings(value),
  ];
  return conflicts.length > 0 ? { findings: conflicts } : { value };
}

/** Checks a manifest that is already data, such as a workflow's input or an object from Kubernetes. */
export function parseManifest(input: unknown): Manifest {
  const { value, findings } = checkManifest(input);
  if (findings) throw new InputError(findings.map(problemOf));
  return value;
}

/** The rules that depend on the kind or the API version. */
function concurrencyFindings(manifest: Manifest): Finding[] {
  const { apiVersion, kind, spec } = manifest;
  const { concurrency, maxSurge } = spec.cycleSettings ?? {};
  const at = (field: string, message: string) => [{ path: ['spec', 'cycleSettings', field], message }];
  if (typeof concurrency === 'string' || (concurrency ?? 0) > 0 || parkedReason(manifest)) return [];
  if (concurrency !== undefined) {
    if (kind === 'NodeGroup') return at('concurrency', 'is negative; use 0 to park the group');
    if (apiVersion !== CYCLOPS_API) return at('concurrency', 'must be at least 1; for all at once, write 100%');
  }
  const fallback = DEFAULTS[apiVersion].concurrency;
  if (maxSurge === undefined || maxSurge === '100%') return [];
  if (fallback !== '100%' && !isBelow(maxSurge, fallback)) return [];
  return at('maxSurge', `is below concurrency, which is ${fallback} of the whole group unless set; set concurrency`);
}

export const AGE_NEEDS_STALE = 'has no meaning when every node is cycled; add onlyStale, or --stale';

/** Whoever gives an age means the old nodes, and must not get all of them. */
function ageFindings({ kind, spec }: Manifest): Finding[] {
  if (kind === 'NodeGroup' || spec.maxNodeAge === undefined || spec.onlyStale) return [];
  return [{ path: ['spec', 'maxNodeAge'], message: AGE_NEEDS_STALE }];
}

export const NEEDS_UNHEALTHY = 'has no meaning unless only broken nodes are cycled; add onlyUnhealthy, or --unhealthy';

/** Whoever says what counts as broken means the broken nodes, and must not get all of them. */
function healthFindings({ kind, spec }: Manifest): Finding[] {
  if (spec.onlyUnhealthy && spec.onlyStale) {
    return [
      { path: ['spec', 'onlyUnhealthy'], message: 'cannot go with onlyStale (--stale); run one after the other' },
    ];
  }
  if (kind === 'NodeGroup' || spec.unhealthy === undefined || spec.onlyUnhealthy) return [];
  return [{ path: ['spec', 'unhealthy'], message: NEEDS_UNHEALTHY }];
}

export function sizeFindings(manifest: object, most: number = LIMITS.manifestBytes): Finding[] {
  if (new TextEncoder().encode(JSON.stringify(manifest)).length <= most) return [];
  return [{ path: [], message: `the request is larger than ${most / 2 ** 20} MiB; split it` }];
}

export function groupsOf({ spec }: Manifest): string[] {
  return [...new Set([spec.nodeGroupName ?? '', ...(spec.nodeGroupsList ?? [])])].filter(Boolean);
}

/** What a cycle started from this manifest is called. A NodeGroup is a template, so each of its cycles gets a new name. */
export function namingOf(manifest: Manifest): { name: string } | { generateName: string } {
  const { name, generateName } = manifest.metadata ?? {};
  if (name && manifest.kind === 'CycleNodeRequest') return { name };
  const room = MAX_NAME_LENGTH - SUFFIX_LENGTH;
  if (generateName && !name) return { generateName: generateName.slice(0, room) };
  const words = (name ?? groupsOf(manifest)[0] ?? '').toLowerCase().match(/[a-z0-9]+/g) ?? ['cycle'];
  return {
    generateName: `${words
      .join('-')
      .slice(0, room - 1)
      .replace(/-$/, '')}-`,
  };
}

/** Why a NodeGroup is skipped, if it is. Ask before starting a cycle: a parked group is a valid manifest. */
export function parkedReason(manifest: Manifest): string | undefined {
  if (manifest.kind !== 'NodeGroup') return undefined;
  const concurrency = manifest.spec.cycleSettings?.concurrency;
  const group = ['NodeGroup', manifest.metadata?.name ?? groupsOf(manifest)[0]].filter(Boolean).join(' ');
  const parked = (why: string) => `${group} is parked: ${why}. Give it a concurrency of 1 or more to cycle it.`;
  if (concurrency === 0) return parked('its concurrency is 0');
  if (concurrency === undefined && manifest.apiVersion === CYCLOPS_API) {
    return parked(`it has no concurrency, which under ${CYCLOPS_API} means 0`);
  }
  return undefined;
}
