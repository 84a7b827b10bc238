import { isMapping } from '../mapping';
import type { LabelSelector } from '../selector';
import { type Finding, InputError, type Problem, problemOf, show } from './errors';
import { parseSelector } from './labels';
import { AGE_NEEDS_STALE, checkManifest, namingOf, parkedReason } from './manifest';
import { type Manifest, type NodeGroupManifest, NODEROLL_API } from './schema';
import { nearest } from './values';

/** A Go duration such as `90s` or `1h30m`. */
type Duration = string;

/** Offers the usual spellings, and takes a flag's text as it was typed. */
type Choice<Names extends string> = Names | (string & {});

/** A request as flat options. Numbers may be given as text. An option that is `undefined` is left out. */
export interface CycleOptions {
  /** Default: generated from the first group. */
  name?: string;
  /** Any other cluster refuses the request. */
  clusterName?: string;
  /** Auto Scaling groups. Default, also when empty: those of the selected nodes. */
  groups?: readonly string[];
  /** Only nodes with these labels, in kubectl's `-l` syntax. */
  selector?: string;
  /** Only these nodes. An empty list is an error. */
  nodes?: readonly string[];
  /** Default: false. */
  skipMissingNamedNodes?: boolean;
  /** Only the nodes that need an update. Default: false. */
  stale?: boolean;
  /** With `stale`: an instance older than this needs an update. Default: any age. */
  maxAge?: Duration;
  /** The name of a cycle that has to end Successful before this one begins. Default: none. */
  after?: string;
  /** No node is started outside these maintenance windows. Default: any time. */
  windows?: readonly string[];
  /** No node is started while this many, or this share, of the cluster's are NotReady or leaving. Default: no limit. */
  clusterBudget?: number | string;
  /** Default: `Drain`. */
  method?: Choice<'Drain' | 'Wait'>;
  /** Default: `Surge`. */
  strategy?: Choice<'Surge' | 'Detach' | 'TerminateFirst'>;
  /** A number or a percentage. Default: `10%`. As for `kubectl cycle`, -1 keeps the manifest's. */
  concurrency?: number | string;
  /** A number or a percentage. Default: `concurrency`. */
  maxSurge?: number | string;
  /** How many nodes go first. Default: no canary. */
  canary?: number | string;
  /** How long to wait after the canary. Default: until resumed. */
  soak?: Duration;
  /** Default: `AcrossZones`. */
  order?: Choice<'AcrossZones' | 'ZoneByZone'>;
  /** Default: 0. */
  failureTolerance?: number | string;
  /** Taint keys. Default: none. */
  expectedTaints?: readonly string[];
  /** For method `Wait`. Default: `AllPods`. */
  waitFor?: Choice<'Annotated' | 'AllPods'>;
  /** Default: `Await`. */
  doNotDisrupt?: Choice<'Await' | 'Evict'>;
  /** Default: false. */
  evictDaemonSets?: boolean;
  /** Default: none. */
  labelsToRemove?: readonly string[];
  /** For method `Wait`. Default: none. */
  ignoreNamespaces?: readonly string[];
  /** For method `Wait`. Default: none. */
  ignorePodsLabels?: Record<string, readonly string[]>;
  /** Default: `3h`. */
  cyclingTimeout?: Duration;
  /** Default: no deadline. */
  terminationGracePeriod?: Duration;
  /** Consent to disturb an etcd that would go down, or whose health cannot be read. Default: false. */
  acceptEtcdRisk?: boolean;
  /** Default: `20m`. */
  scaleUpTimeout?: Duration;
  /** Default: `5m`. */
  equilibriumTimeout?: Duration;
  /** Default: `15m`. */
  workloadTimeout?: Duration;
  /** Default: false. */
  skipInitialHealthChecks?: boolean;
  /** Default: false. */
  skipPreTerminationChecks?: boolean;
}

const SETTINGS = 'spec.cycleSettings';

/** The field of a CycleNodeRequest that each option sets. */
const FIELDS: Record<keyof CycleOptions, string> = {
  name: 'metadata.name',
  clusterName: 'clusterName',
  groups: 'spec.nodeGroupsList',
  selector: 'spec.selector',
  nodes: 'spec.nodeNames',
  skipMissingNamedNodes: 'spec.validationOptions.skipMissingNamedNodes',
  stale: 'spec.onlyStale',
  maxAge: 'spec.maxNodeAge',
  after: 'spec.after',
  windows: `${SETTINGS}.maintenanceWindows`,
  clusterBudget: `${SETTINGS}.clusterBudget`,
  method: `${SETTINGS}.method`,
  strategy: `${SETTINGS}.strategy`,
  concurrency: `${SETTINGS}.concurrency`,
  maxSurge: `${SETTINGS}.maxSurge`,
  canary: `${SETTINGS}.canary.nodes`,
  soak: `${SETTINGS}.canary.soak`,
  order: `${SETTINGS}.order`,
  failureTolerance: `${SETTINGS}.failureTolerance`,
  expectedTaints: `${SETTINGS}.expectedTaints`,
  waitFor: `${SETTINGS}.waitFor`,
  doNotDisrupt: `${SETTINGS}.doNotDisrupt`,
  evictDaemonSets: `${SETTINGS}.evictDaemonSets`,
  labelsToRemove: `${SETTINGS}.labelsToRemove`,
  ignoreNamespaces: `${SETTINGS}.ignoreNamespaces`,
  ignorePodsLabels: `${SETTINGS}.ignorePodsLabels`,
  cyclingTimeout: `${SETTINGS}.cyclingTimeout`,
  terminationGracePeriod: `${SETTINGS}.terminationGracePeriod`,
  acceptEtcdRisk: `${SETTINGS}.acceptEtcdRisk`,
  scaleUpTimeout: `${SETTINGS}.scaleUpTimeout`,
  equilibriumTimeout: `${SETTINGS}.equilibriumTimeout`,
  workloadTimeout: `${SETTINGS}.workloadTimeout`,
  skipInitialHealthChecks: 'spec.skipInitialHealthChecks',
  skipPreTerminationChecks: 'spec.skipPreTerminationChecks',
};

/** Options that a NodeGroup, being a template, has no field for. */
const OF_ONE_CYCLE: (keyof CycleOptions)[] = ['name', 'nodes', 'after'];

const isOption = (name: string): name is keyof CycleOptions => Object.hasOwn(FIELDS, name);

/** @throws InputError, whose problems have an option's name as their field. */
export function manifestFrom(options: CycleOptions): Manifest {
  return withOverrides({ apiVersion: NODEROLL_API, kind: 'CycleNodeRequest', spec: {} }, options);
}

/**
 * Each option that is set replaces the manifest's value. A NodeGroup that is given a name, nodes or `after` becomes the
 * CycleNodeRequest that it is a template for. A parked one stays as it is, and takes no nodes.
 * @throws InputError, whose problems have an option's name as their field.
 */
export function withOverrides(manifest: Manifest, options: CycleOptions): Manifest {
  const problems: Problem[] = [];
  const given = new Map<keyof CycleOptions, unknown>();
  for (const [name, value] of Object.entries(options) as [string, unknown][]) {
    if (value === undefined) continue;
    if (!isOption(name)) problems.push(unknownOption(name));
    else if (!keepsManifestValue(name, value)) given.set(name, value);
  }
  // In a Cyclops request 0 means every node at once, which nobody who types it as an option intends.
  if (manifest.kind === 'CycleNodeRequest' && Number(given.get('concurrency')) <= 0) {
    problems.push({ field: 'concurrency', message: 'must be at least 1; for all at once, write 100%' });
    given.delete('concurrency');
  }
  if (given.has('maxAge') && !(given.get('stale') ?? manifest.spec.onlyStale)) {
    problems.push({ field: 'maxAge', message: AGE_NEEDS_STALE });
    given.delete('maxAge');
  }
  if (given.has('selector')) {
    try {
      given.set('selector', selectorFrom(given.get('selector')));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(...error.problems);
      given.delete('selector');
    }
  }

  const { value, findings = [] } = checkManifest(overlay(manifest, given));
  const followsFromOthers = ({ path }: Finding) => problems.length > 0 && path.join() === 'spec';
  problems.push(...findings.filter((finding) => !followsFromOthers(finding)).map(optionProblem));
  if (!value || problems.length > 0) throw new InputError(problems);
  return value;
}

function selectorFrom(text: unknown): LabelSelector {
  if (typeof text === 'string') return parseSelector(text);
  throw new InputError([{ field: 'selector', message: `must be text such as role=workers, not ${show(text)}` }]);
}

function keepsManifestValue(name: keyof CycleOptions, value: unknown): boolean {
  if (name === 'groups') return Array.isArray(value) && value.length === 0;
  return name === 'concurrency' && Number(value) === -1;
}

function overlay(manifest: Manifest, given: Map<keyof CycleOptions, unknown>): unknown {
  const lay = (base: Manifest, skipped: string[]) => {
    let result: unknown = given.has('groups') ? put(base, ['spec', 'nodeGroupName'], undefined) : base;
    for (const [name, value] of given) {
      const field = name === 'selector' && base.kind === 'NodeGroup' ? 'spec.nodeSelector' : FIELDS[name];
      if (!skipped.includes(name)) result = put(result, field.split('.'), value);
    }
    return result;
  };
  if (manifest.kind === 'CycleNodeRequest' || !OF_ONE_CYCLE.some((name) => given.has(name))) return lay(manifest, []);

  const template = lay(manifest, OF_ONE_CYCLE);
  const { value } = checkManifest(template);
  if (value?.kind !== 'NodeGroup') return template;
  const parked = parkedReason(value);
  if (!parked) return lay(instantiate(value), []);
  // A NodeGroup cannot hold node names, and dropping them would widen the cycle once the group is unparked.
  if (given.has('nodes')) throw new InputError([{ field: 'nodes', message: parked }]);
  return template;
}

function instantiate(group: NodeGroupManifest): Manifest {
  const { nodeSelector: selector, ...rest } = group.spec;
  const maxNodeAge = rest.onlyStale ? rest.maxNodeAge : undefined;
  const spec = { ...rest, selector, maxNodeAge, priority: undefined, maxFailedCycleNodeRequests: undefined };
  const { labels, annotations } = group.metadata ?? {};
  return { ...group, kind: 'CycleNodeRequest', metadata: { labels, annotations, ...namingOf(group) }, spec };
}

function put(target: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const mapping = isMapping(target) ? target : {};
  return { ...mapping, [key]: put(mapping[key], rest, value) };
}

function unknownOption(name: string): Problem {
  const guess = nearest(name, Object.keys(FIELDS));
  return { field: name, message: `unknown option; ${guess ? `did you mean ${guess}?` : 'remove it'}` };
}

function optionProblem(finding: Finding): Problem {
  const path = `${finding.path.join('.')}.`;
  if (path === 'spec.') return { message: `the request ${finding.message}` };
  const option = Object.entries(FIELDS).find(([, field]) => path.startsWith(`${field}.`));
  return option ? { field: option[0], message: finding.message } : problemOf(finding);
}
