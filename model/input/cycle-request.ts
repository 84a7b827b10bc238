import { DEFAULT_STRATEGY } from '../cycle/strategies';
import { formatDuration, parseDuration } from '../runtime/duration';
import { unique } from '../runtime/lists';
import {
  type Amount,
  type CycleRequest,
  DEFAULT_DRAIN,
  DEFAULT_TIMEOUTS,
  type DrainPolicy,
  type HealthCheck,
  isAmount,
  type PreTerminationCheck,
  type Timeouts,
  type TlsNames,
} from '../cycle/request';
import { DEFAULT_SETTINGS, type TimeoutSettings } from '../settings';
import type { HealthCheckSpec, PreTerminationCheckSpec } from './checks';
import { healthGatesFrom } from './gates';
import { groupsOf, namingOf, parkedReason, parseManifest } from './manifest';
import { DEFAULTS, type Manifest } from './schema';
import type { CycleSettings } from './settings';
import { gateOptionsOf } from '../gates/options';
import { toBrokenNodePolicy } from './broken';

/**
 * Checks a manifest and fills in its defaults. Where the name is to be generated, `name` is only its start.
 * @throws InputError
 */
export function toCycleRequest(input: unknown, defaults: TimeoutSettings = DEFAULT_SETTINGS): CycleRequest {
  const manifest = parseManifest(input);
  const { clusterName, spec } = manifest;
  const settings = spec.cycleSettings ?? {};
  const { maxSurge, canary, terminationGracePeriod, maintenanceWindows, clusterBudget } = settings;
  const naming = namingOf(manifest);
  const selector = manifest.kind === 'NodeGroup' ? manifest.spec.nodeSelector : manifest.spec.selector;
  const { nodeNames, after, migration } = manifest.kind === 'NodeGroup' ? {} : manifest.spec;
  return {
    name: 'name' in naming ? naming.name : naming.generateName.replace(/[-.]+$/, ''),
    ...(clusterName && { clusterName }),
    groups: groupsOf(manifest),
    ...(selector && { selector }),
    ...(nodeNames && { nodeNames: unique(nodeNames) }),
    skipMissingNamedNodes: spec.validationOptions?.skipMissingNamedNodes ?? false,
    ...(spec.onlyStale && { onlyStale: true }),
    ...(spec.maxNodeAge && { maxNodeAgeMs: ms(spec.maxNodeAge) }),
    ...(spec.onlyUnhealthy && { unhealthy: toBrokenNodePolicy(spec.unhealthy) }),
    ...(settings.keepInstanceFor && { keepInstanceMs: ms(settings.keepInstanceFor) }),
    ...(after && { after }),
    ...(maintenanceWindows && { maintenanceWindows }),
    ...(clusterBudget !== undefined && { clusterBudget }),
    strategy: migration ? 'Migrate' : (settings.strategy ?? DEFAULT_STRATEGY),
    ...(migration && { migration: { to: migration.to, ratio: migration.ratio ?? 1 } }),
    concurrency: concurrencyOf(manifest),
    ...(maxSurge !== undefined && { maxSurge }),
    ...(canary && { canary: { nodes: canary.nodes, ...(canary.soak && { soakMs: ms(canary.soak) }) } }),
    ...healthGatesFrom(settings),
    order: settings.order ?? 'AcrossZones',
    failureTolerance: settings.failureTolerance ?? 0,
    expectedTaints: settings.expectedTaints ?? [],
    drain: drainOf(manifest),
    timeouts: timeoutsOf(settings, defaults),
    ...warningsOf(settings, defaults),
    ...(terminationGracePeriod && { terminationGracePeriodMs: ms(terminationGracePeriod) }),
    ...gateOptionsOf(settings),
    healthChecks: (spec.healthChecks ?? []).map(healthCheckOf),
    skipInitialHealthChecks: spec.skipInitialHealthChecks ?? false,
    preTerminationChecks: spec.skipPreTerminationChecks ? [] : (spec.preTerminationChecks ?? []).map(triggerOf),
  };
}

const ms = (duration: string | undefined) => parseDuration(duration ?? '') ?? 0;

function concurrencyOf(manifest: Manifest): Amount {
  // A parked group must never fall through to Cyclops' default of every node at once.
  if (parkedReason(manifest)) return 1;
  const given = manifest.spec.cycleSettings?.concurrency;
  return isAmount(given) ? given : DEFAULTS[manifest.apiVersion].concurrency;
}

function drainOf({ apiVersion, spec: { cycleSettings: settings = {}, onlyUnhealthy } }: Manifest): DrainPolicy {
  const defaults = DEFAULTS[apiVersion];
  return {
    ...(settings.method === 'Wait' && { waitFor: settings.waitFor ?? defaults.waitFor }),
    ignoreNamespaces: settings.ignoreNamespaces ?? [],
    ignorePodsLabels: settings.ignorePodsLabels ?? {},
    doNotDisrupt: settings.doNotDisrupt ?? defaults.doNotDisrupt,
    evictDaemonSets: settings.evictDaemonSets ?? DEFAULT_DRAIN.evictDaemonSets,
    labelsToRemove: unique(settings.labelsToRemove ?? []),
    ...(onlyUnhealthy && { deleteUnready: true }),
    ...(settings.acceptDataLoss && { acceptDataLoss: true }),
    ...(settings.podSurge !== undefined && { podSurge: settings.podSurge }),
  };
}

function timeoutsOf(settings: CycleSettings, defaults: TimeoutSettings): Timeouts {
  const or = (duration: string | undefined, fallback: number) => (ms(duration) > 0 ? ms(duration) : fallback);
  return {
    nodeMs: or(settings.cyclingTimeout, defaults.defaultCyclingTimeoutMs),
    scaleUpMs: or(settings.scaleUpTimeout, defaults.defaultScaleUpTimeoutMs),
    equilibriumMs: or(settings.equilibriumTimeout, defaults.defaultEquilibriumTimeoutMs),
    workloadsMs: or(settings.workloadTimeout, DEFAULT_TIMEOUTS.workloadsMs),
  };
}

/** Cyclops reads such a timeout as its default, so it cannot be refused. */
function warningsOf({ cyclingTimeout }: CycleSettings, defaults: TimeoutSettings): Pick<CycleRequest, 'warnings'> {
  if (cyclingTimeout === undefined || ms(cyclingTimeout) > 0) return {};
  const problem = `A timeout of ${cyclingTimeout} does not mean "never" or "at once": as in Cyclops, each node gets ${formatDuration(defaults.defaultCyclingTimeoutMs)}`;
  return { warnings: [`${problem}. Give cyclingTimeout or --timeout the duration that you mean`] };
}

function healthCheckOf({ endpoint, waitPeriod, validStatusCodes, regexMatch, tls }: HealthCheckSpec): HealthCheck {
  return {
    endpoint,
    waitPeriodMs: ms(waitPeriod),
    validStatusCodes: codesOf(validStatusCodes),
    ...(regexMatch && { regexMatch }),
    tls: tlsOf(tls),
  };
}

function triggerOf({
  triggerEndpoint,
  validStatusCodes,
  tls,
  healthCheck,
}: PreTerminationCheckSpec): PreTerminationCheck {
  return {
    triggerEndpoint,
    validStatusCodes: codesOf(validStatusCodes),
    tls: tlsOf(tls),
    healthCheck: healthCheckOf(healthCheck),
  };
}

const codesOf = (codes: number[] = []) => (codes.length > 0 ? codes : [200]);

function tlsOf({ rootCA, crt, key }: TlsNames = {}): TlsNames {
  return { ...(rootCA && { rootCA }), ...(crt && { crt }), ...(key && { key }) };
}
