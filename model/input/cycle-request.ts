import { parseDuration } from '../duration';
import { unique } from '../lists';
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
} from '../request';
import type { HealthCheckSpec, PreTerminationCheckSpec } from './checks';
import { groupsOf, namingOf, parkedReason, parseManifest } from './manifest';
import { DEFAULTS, type Manifest } from './schema';
import type { CycleSettings } from './settings';

/**
 * Checks a manifest and fills in its defaults. Where the name is to be generated, `name` is only its start.
 * @throws InputError
 */
export function toCycleRequest(input: unknown): CycleRequest {
  const manifest = parseManifest(input);
  const { clusterName, spec } = manifest;
  const settings = spec.cycleSettings ?? {};
  const { maxSurge, canary, terminationGracePeriod, maintenanceWindows, clusterBudget } = settings;
  const naming = namingOf(manifest);
  const selector = manifest.kind === 'NodeGroup' ? manifest.spec.nodeSelector : manifest.spec.selector;
  const { nodeNames, after } = manifest.kind === 'NodeGroup' ? {} : manifest.spec;
  return {
    name: 'name' in naming ? naming.name : naming.generateName.replace(/[-.]+$/, ''),
    ...(clusterName && { clusterName }),
    groups: groupsOf(manifest),
    ...(selector && { selector }),
    ...(nodeNames && { nodeNames: unique(nodeNames) }),
    skipMissingNamedNodes: spec.validationOptions?.skipMissingNamedNodes ?? false,
    ...(spec.onlyStale && { onlyStale: true }),
    ...(spec.maxNodeAge && { maxNodeAgeMs: ms(spec.maxNodeAge) }),
    ...(after && { after }),
    ...(maintenanceWindows && { maintenanceWindows }),
    ...(clusterBudget !== undefined && { clusterBudget }),
    strategy: settings.strategy ?? 'Surge',
    concurrency: concurrencyOf(manifest),
    ...(maxSurge !== undefined && { maxSurge }),
    ...(canary && { canary: { nodes: canary.nodes, ...(canary.soak && { soakMs: ms(canary.soak) }) } }),
    order: settings.order ?? 'AcrossZones',
    failureTolerance: settings.failureTolerance ?? 0,
    expectedTaints: settings.expectedTaints ?? [],
    drain: drainOf(manifest),
    timeouts: timeoutsOf(settings),
    ...(terminationGracePeriod && { terminationGracePeriodMs: ms(terminationGracePeriod) }),
    ...(settings.acceptEtcdRisk && { acceptEtcdRisk: true }),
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

function drainOf({ apiVersion, spec: { cycleSettings: settings = {} } }: Manifest): DrainPolicy {
  const defaults = DEFAULTS[apiVersion];
  return {
    ...(settings.method === 'Wait' && { waitFor: settings.waitFor ?? defaults.waitFor }),
    ignoreNamespaces: settings.ignoreNamespaces ?? [],
    ignorePodsLabels: settings.ignorePodsLabels ?? {},
    doNotDisrupt: settings.doNotDisrupt ?? defaults.doNotDisrupt,
    evictDaemonSets: settings.evictDaemonSets ?? DEFAULT_DRAIN.evictDaemonSets,
    labelsToRemove: unique(settings.labelsToRemove ?? []),
  };
}

function timeoutsOf(settings: CycleSettings): Timeouts {
  const or = (duration: string | undefined, fallback: number) => (ms(duration) > 0 ? ms(duration) : fallback);
  return {
    nodeMs: or(settings.cyclingTimeout, DEFAULT_TIMEOUTS.nodeMs),
    scaleUpMs: or(settings.scaleUpTimeout, DEFAULT_TIMEOUTS.scaleUpMs),
    equilibriumMs: or(settings.equilibriumTimeout, DEFAULT_TIMEOUTS.equilibriumMs),
    workloadsMs: or(settings.workloadTimeout, DEFAULT_TIMEOUTS.workloadsMs),
  };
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
