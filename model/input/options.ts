import { omit } from 'es-toolkit/object/omit';
import type { Strategy } from '../cycle/strategies';
import { isMapping } from '../runtime/mapping';
import type { LabelSelector } from '../clients/label-selector';
import { readDocuments } from './documents';
import { type Finding, InputError, type Problem, problemOf, show, spellPath } from './errors';
import type { GateSpec, StepSpec } from './gates';
import { parseSelector } from './labels';
import { AGE_NEEDS_STALE, checkManifest, namingOf, NEEDS_UNHEALTHY, parkedReason } from './manifest';
import { type Manifest, type NodeGroupManifest, NODEROLL_API } from './schema';
import { nearest } from './values';
import type { GateFailureAction } from '../gates/health';
import type { GateOptions } from '../gates/options';

/** A Go duration such as `90s` or `1h30m`. */
type Duration = string;

/** Offers the usual spellings, and takes a flag's text as it was typed. */
type Choice<Names extends string> = Names | (string & {});

/** A request as flat options. Numbers may be given as text. An option that is `undefined` is left out. */
export interface CycleOptions extends GateOptions {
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
  /** Only the nodes that are broken. A NodeGroup's maintenance windows, steps and gates do not apply. Default: false. */
  unhealthy?: boolean;
  /** With `unhealthy`: how long a condition has to last. Default: `10m` or `30m`, by condition. */
  unhealthyAfter?: Duration;
  /** With `unhealthy`: how long an instance gets to become a Ready Node. Default: `20m`. */
  joinTimeout?: Duration;
  /** With `unhealthy`: the least time between two replacements. Default: `5m`. */
  pace?: Duration;
  /** With `unhealthy`: go on despite the brakes and the pace. Default: false. */
  ignoreBrakes?: boolean;
  /** Take each instance out of its group, and terminate it only this much later. Default: at once. */
  keepInstanceFor?: Duration;
  /** The name or id of a cycle that has to end Successful before this one begins. Default: none. */
  after?: string;
  /** No node is started outside these maintenance windows. Default: any time. */
  windows?: readonly string[];
  /** No node is started while this many, or this share, of the cluster's are NotReady or leaving. Default: no limit. */
  clusterBudget?: number | string;
  /** Makes it a migration: the Auto Scaling group in which the replacements come. Default: each node's own. */
  migrateTo?: string;
  /** With `migrateTo`: how many instances of that group take the place of one node. Default: 1. */
  ratio?: number | string;
  /** Default: `Drain`. */
  method?: Choice<'Drain' | 'Wait'>;
  /** Default: `Surge`. */
  strategy?: Choice<Strategy>;
  /** A number or a percentage. Default: `10%`. As for `kubectl cycle`, -1 keeps the manifest's. */
  concurrency?: number | string;
  /** A number or a percentage. Default: `concurrency`. */
  maxSurge?: number | string;
  /** How many nodes go first. Default: no canary. */
  canary?: number | string;
  /** How long to wait after the canary. Default: until resumed. */
  soak?: Duration;
  /** How far to go before each soak or approval. They replace a manifest's canary. Default: none. */
  steps?: readonly StepSpec[];
  /** Health gates, besides the built-in one. Each may be given as YAML. Default: none. */
  gates?: readonly (GateSpec | string)[];
  /** Default: `30s`. */
  gateInterval?: Duration;
  /** Default: `Pause`. */
  onGateFailure?: Choice<GateFailureAction>;
  /** The launch template version that a rollback goes back to. Default: the one that the old nodes ran. */
  rollbackTo?: number | string;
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
  /** Start each Deployment's pod elsewhere before it is evicted. Default: the worker's setting. */
  podSurge?: boolean;
  /** Default: `3h`. */
  cyclingTimeout?: Duration;
  /** Default: no deadline. */
  terminationGracePeriod?: Duration;
  /** Consent to destroy the PersistentVolumes whose data is on a node's own disks. Default: false. */
  acceptDataLoss?: boolean;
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
  unhealthyAfter: 'spec.unhealthy.after',
  joinTimeout: 'spec.unhealthy.joinTimeout',
  pace: 'spec.unhealthy.pace',
  ignoreBrakes: 'spec.unhealthy.ignoreBrakes',
  unhealthy: 'spec.onlyUnhealthy',
  keepInstanceFor: `${SETTINGS}.keepInstanceFor`,
  after: 'spec.after',
  migrateTo: 'spec.migration.to',
  ratio: 'spec.migration.ratio',
  windows: `${SETTINGS}.maintenanceWindows`,
  clusterBudget: `${SETTINGS}.clusterBudget`,
  method: `${SETTINGS}.method`,
  strategy: `${SETTINGS}.strategy`,
  concurrency: `${SETTINGS}.concurrency`,
  maxSurge: `${SETTINGS}.maxSurge`,
  canary: `${SETTINGS}.canary.nodes`,
  soak: `${SETTINGS}.canary.soak`,
  steps: `${SETTINGS}.steps`,
  gates: `${SETTINGS}.gates`,
  gateInterval: `${SETTINGS}.gateInterval`,
  onGateFailure: `${SETTINGS}.onGateFailure`,
  rollbackTo: `${SETTINGS}.rollbackTo`,
  order: `${SETTINGS}.order`,
  failureTolerance: `${SETTINGS}.failureTolerance`,
  expectedTaints: `${SETTINGS}.expectedTaints`,
  waitFor: `${SETTINGS}.waitFor`,
  doNotDisrupt: `${SETTINGS}.doNotDisrupt`,
  evictDaemonSets: `${SETTINGS}.evictDaemonSets`,
  podSurge: `${SETTINGS}.podSurge`,
  labelsToRemove: `${SETTINGS}.labelsToRemove`,
  ignoreNamespaces: `${SETTINGS}.ignoreNamespaces`,
  ignorePodsLabels: `${SETTINGS}.ignorePodsLabels`,
  cyclingTimeout: `${SETTINGS}.cyclingTimeout`,
  terminationGracePeriod: `${SETTINGS}.terminationGracePeriod`,
  acceptEtcdRisk: `${SETTINGS}.acceptEtcdRisk`,
  acceptDataLoss: `${SETTINGS}.acceptDataLoss`,
  scaleUpTimeout: `${SETTINGS}.scaleUpTimeout`,
  equilibriumTimeout: `${SETTINGS}.equilibriumTimeout`,
  workloadTimeout: `${SETTINGS}.workloadTimeout`,
  skipInitialHealthChecks: 'spec.skipInitialHealthChecks',
  skipPreTerminationChecks: 'spec.skipPreTerminationChecks',
};

/** Options that a NodeGroup, being a template, has no field for. */
const OF_ONE_CYCLE: (keyof CycleOptions)[] = ['name', 'nodes', 'after', 'migrateTo', 'ratio'];

const OF_ROLLOUTS = ['maintenanceWindows', 'canary', 'steps', 'gates', 'gateInterval', 'onGateFailure'] as const;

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
  for (const name of [...given.keys()].filter((each) => FIELDS[each].startsWith('spec.unhealthy.'))) {
    if (given.get('unhealthy') ?? manifest.spec.onlyUnhealthy) break;
    problems.push({ field: name, message: NEEDS_UNHEALTHY });
    given.delete(name);
  }
  const [, cluster, earlier] = /^cycle\/([^/]+)\/(.+)$/.exec(String(options.after)) ?? [];
  if (cluster !== undefined) {
    // The id's cluster becomes the request's, so that no other cluster takes the name for one of its own cycles.
    if (cluster !== (options.clusterName ?? manifest.clusterName ?? cluster)) {
      problems.push({ field: 'after', message: `is a cycle of cluster ${cluster}, and the request is for another` });
    }
    given.set('after', earlier).set('clusterName', cluster);
  }
  for (const [name, read] of [
    ['selector', selectorFrom],
    ['gates', gatesFrom],
  ] as const) {
    try {
      if (given.has(name)) given.set(name, read(given.get(name)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(...error.problems);
      given.delete(name);
    }
  }

  const { value, findings = [] } = checkManifest(
    overlay(given.get('unhealthy') ? withoutRollout(manifest) : manifest, given),
  );
  const followsFromOthers = ({ path }: Finding) => problems.length > 0 && path.join() === 'spec';
  problems.push(...findings.filter((finding) => !followsFromOthers(finding)).map(optionProblem));
  if (!value || problems.length > 0) throw new InputError(problems);
  return value;
}

function selectorFrom(text: unknown): LabelSelector {
  if (typeof text === 'string') return parseSelector(text);
  throw new InputError([{ field: 'selector', message: `must be text such as role=workers, not ${show(text)}` }]);
}

function gatesFrom(gates: unknown): unknown {
  const read = (yaml: string) => {
    const [document] = readDocuments(yaml, 'gates');
    const problem = document?.problems[0];
    if (problem) throw new InputError([{ field: 'gates', message: problem.message }]);
    return document?.value;
  };
  return Array.isArray(gates) ? gates.map((gate: unknown) => (typeof gate === 'string' ? read(gate) : gate)) : gates;
}

function keepsManifestValue(name: keyof CycleOptions, value: unknown): boolean {
  if (name === 'groups') return Array.isArray(value) && value.length === 0;
  return name === 'concurrency' && Number(value) === -1;
}

function overlay(manifest: Manifest, given: Map<keyof CycleOptions, unknown>): unknown {
  const lay = (base: Manifest, skipped: string[]) => {
    let result: unknown = given.has('groups') ? put(base, ['spec', 'nodeGroupName'], undefined) : base;
    if (given.has('steps')) result = put(result, ['spec', 'cycleSettings', 'canary'], undefined);
    for (const [name, value] of given) {
      const field = name === 'selector' && base.kind === 'NodeGroup' ? 'spec.nodeSelector' : FIELDS[name];
      if (!skipped.includes(name)) result = put(result, field.split('.'), value);
    }
    return result;
  };
  if (manifest.kind === 'CycleNodeRequest' || !OF_ONE_CYCLE.some((name) => given.has(name))) return lay(manifest, []);

  const template = lay(manifest, given.has('migrateTo') ? [...OF_ONE_CYCLE, 'strategy'] : OF_ONE_CYCLE);
  const { value } = checkManifest(template);
  if (value?.kind !== 'NodeGroup') return template;
  const parked = parkedReason(value);
  if (!parked) return lay(instantiate(value), []);
  // A NodeGroup cannot hold node names, and dropping them would widen the cycle once the group is unparked.
  if (given.has('nodes')) throw new InputError([{ field: 'nodes', message: parked }]);
  return template;
}

/** What a NodeGroup says of rolling an update out must not keep its broken nodes waiting. */
function withoutRollout(manifest: Manifest): Manifest {
  if (manifest.kind !== 'NodeGroup') return manifest;
  const cycleSettings = omit(manifest.spec.cycleSettings ?? {}, OF_ROLLOUTS);
  return { ...manifest, spec: { ...manifest.spec, onlyStale: undefined, cycleSettings } };
}

function instantiate(group: NodeGroupManifest): Manifest {
  const { nodeSelector: selector, ...rest } = group.spec;
  const maxNodeAge = rest.onlyStale ? rest.maxNodeAge : undefined;
  const unhealthy = rest.onlyUnhealthy ? rest.unhealthy : undefined;
  const forSchedules = { priority: undefined, maxFailedCycleNodeRequests: undefined, replaceUnhealthy: undefined };
  const spec = { ...rest, selector, maxNodeAge, unhealthy, ...forSchedules };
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
  if (!option) return problemOf(finding);
  const [at, ...within] = finding.path.slice(option[1].split('.').length);
  const part = /^(steps|gates)$/.test(option[0]) && typeof at === 'number';
  const place = part ? `${[`number ${at + 1}`, spellPath(within)].filter(Boolean).join(', ')}: ` : '';
  return { field: option[0], message: place + finding.message };
}
