import { pickBy } from 'es-toolkit/object/pickBy';
import { parseManifest } from '../input/manifest';
import type { CycleNodeRequestManifest, Manifest, NodeGroupManifest } from '../input/schema';
import type { CycleSettings } from '../input/settings';
import { type Omission, omitted } from './omissions';
import type { Snapshot } from './snapshot';

type Spec = CycleNodeRequestManifest['spec'] & NodeGroupManifest['spec'];

// Whether a field goes into a rehearsal as it is. A new field does not compile until it is listed, so none that holds
// an address can get in unseen. Timeouts stay out: a rehearsal tells a wait that would never end by what it waits for.

const SPEC: Record<keyof Spec, boolean> = {
  ...{ nodeGroupName: true, nodeGroupsList: true, selector: true, nodeSelector: true, validationOptions: true },
  ...{ onlyStale: true, maxNodeAge: true, onlyUnhealthy: true, migration: true, priority: true },
  ...{ nodeNames: false, unhealthy: false, cycleSettings: false, after: false },
  ...{ healthChecks: false, preTerminationChecks: false, skipInitialHealthChecks: false },
  ...{ skipPreTerminationChecks: false, replaceUnhealthy: false, maxFailedCycleNodeRequests: false },
};

const SETTINGS: Record<keyof CycleSettings, boolean> = {
  ...{ strategy: true, concurrency: true, maxSurge: true, order: true, clusterBudget: true, failureTolerance: true },
  ...{ method: true, waitFor: true, ignoreNamespaces: true, ignorePodsLabels: true, labelsToRemove: true },
  ...{ doNotDisrupt: true, evictDaemonSets: true, podSurge: true, expectedTaints: true, keepInstanceFor: true },
  ...{ acceptEtcdRisk: true, acceptDataLoss: true },
  ...{ canary: false, steps: false, gates: false, gateInterval: false, onGateFailure: false, rollbackTo: false },
  ...{ maintenanceWindows: false, terminationGracePeriod: false, cyclingTimeout: false },
  ...{ scaleUpTimeout: false, equilibriumTimeout: false, workloadTimeout: false },
};

const kept = (fields: object, table: Record<string, boolean>) => pickBy(fields, (_, name) => table[name] === true);

/** The request as a rehearsal runs it: it calls no address, and waits for no clock and no person. */
export function forRehearsal(
  manifest: Manifest,
  { nodes }: Pick<Snapshot, 'nodes'>,
): { manifest: Manifest; notModelled: Omission[] } {
  const { apiVersion, kind, metadata } = manifest;
  const spec: Partial<Spec> = manifest.spec;
  const settings = spec.cycleSettings ?? {};
  const { canary, gates, maintenanceWindows } = settings;
  const steps = settings.steps ?? (canary && [{ ...canary, approve: canary.soak === undefined }]);
  const cycleSettings = {
    ...kept(settings, SETTINGS),
    steps: steps?.map((step) => ({ nodes: step.nodes })),
    // The built-in gate reads only the cluster.
    ...((steps ?? gates) && { gates: [], gateInterval: '1s' }),
  };
  const own = {
    // The copy's instances have other ids.
    nodeNames: spec.nodeNames?.map((name) => nodes.find(({ instanceId }) => instanceId === name)?.name ?? name),
    unhealthy: spec.onlyUnhealthy ? { ...spec.unhealthy, pace: '0s' } : undefined,
    cycleSettings,
  };
  const rehearsed: unknown = JSON.parse(JSON.stringify({ ...kept(spec, SPEC), ...own }));
  const checks = (['healthChecks', 'preTerminationChecks'] as const).filter((field) => spec[field]?.length);
  const waits = [
    maintenanceWindows && 'The maintenance window',
    spec.after && `Cycle ${spec.after}`,
    steps?.some(({ approve }) => approve) && 'Approval',
    spec.onlyUnhealthy && 'The pace of broken nodes',
  ].filter((name) => typeof name === 'string');
  return {
    manifest: parseManifest({ apiVersion, kind, metadata, spec: rehearsed }),
    notModelled: [
      ...omitted('checks', checks),
      ...omitted('gates', gates?.map(({ name }) => name) ?? []),
      ...waits.flatMap((name) => omitted('waits', [name])),
    ],
  };
}
