import type { z } from 'zod';
import { STRATEGY_NAMES, strategyOf } from '../cycle/strategies';
import { windowFault } from '../schedule/maintenance-windows';
import { healthGateConflicts, healthGateFields } from './gates';
import { byLabelKey, labelKey, labelValue } from './labels';
import { amount, duration, fields, flag, isBelow, list, matching, oneOf, text, whole } from './values';
import { keepInstanceFor } from './broken';

/** The fields of `GateOptions`, which a manifest shares with `drain` and `retire`. */
export const gateOptionFields = {
  acceptEtcdRisk: flag
    .optional()
    .describe('Consents to disturb an etcd that would go down, or whose health cannot be read. Default: false.'),
};

export const namespace = matching(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'the name of a namespace', 63);

const timeout = (description: string) => duration().optional().describe(description);
const nodes = (least: number) => whole(least, undefined, `a number of nodes from ${least}`);

export const maintenanceWindowsSchema = list(
  text('a maintenance window', (value) =>
    value.length > 200 ? 'is too long to be a maintenance window' : windowFault(value),
  ),
)
  .min(1, 'names no maintenance window; give at least one, or leave it out to allow any time')
  .max(20, 'names more than 20 maintenance windows; join some in one cron expression');

export const settingsSchema = fields({
  method: oneOf('Drain', 'Wait').optional().describe('Wait lets pods end by themselves first. Default: Drain.'),
  concurrency: amount({ orLess: true })
    .optional()
    .describe('How many nodes may be out of service at once. Default: 10%; under atlassian.com/v1, all.'),
  cyclingTimeout: duration('any').optional().describe('For one node, from its cordon until it is empty. Default: 3h.'),
  labelsToRemove: list(labelKey).optional().describe('Label keys to take off pods before they are evicted.'),
  ignoreNamespaces: list(namespace).optional().describe('Namespaces whose pods method Wait does not await.'),
  ignorePodsLabels: byLabelKey(list(labelValue))
    .optional()
    .describe('Method Wait does not await a pod that has one of these values for a key.'),
  strategy: oneOf(...STRATEGY_NAMES)
    .optional()
    .describe('How replacements come. Default: Surge.'),
  maxSurge: amount().optional().describe('How many extra instances may run at once. Default: concurrency.'),
  canary: fields({
    nodes: nodes(1).describe('How many nodes go first.'),
    soak: duration('zero').optional().describe('How long to wait after them. Default: until resumed.'),
  })
    .optional()
    .describe('Cycles a few nodes before the rest: a short way to write one step.'),
  ...healthGateFields,
  order: oneOf('AcrossZones', 'ZoneByZone').optional().describe('How zones take turns. Default: AcrossZones.'),
  maintenanceWindows: maintenanceWindowsSchema
    .optional()
    .describe('No node is started outside these. Default: any time.'),
  clusterBudget: amount()
    .optional()
    .describe("No node is started while this many of the cluster's are NotReady or leaving. Default: no limit."),
  failureTolerance: nodes(0).optional().describe('How many nodes may fail before the cycle does. Default: 0.'),
  expectedTaints: list(labelKey).optional().describe('Keys of taints that a replacement may keep and count as ready.'),
  waitFor: oneOf('Annotated', 'AllPods')
    .optional()
    .describe('The pods that method Wait awaits. Default: AllPods; under atlassian.com/v1, Annotated.'),
  doNotDisrupt: oneOf('Await', 'Evict')
    .optional()
    .describe('What a do-not-disrupt annotation does. Default: Await; under atlassian.com/v1, Evict.'),
  evictDaemonSets: flag.optional().describe('Evicts DaemonSet pods too, after the others. Default: false.'),
  podSurge: flag
    .optional()
    .describe("Starts each Deployment's pod elsewhere before it is evicted. Default: the worker's setting."),
  terminationGracePeriod: timeout('Pods still there this long after the cordon are deleted, whatever their budgets.'),
  ...gateOptionFields,
  acceptDataLoss: flag
    .optional()
    .describe("Consents to destroy the PersistentVolumes whose data is on a node's own disks. Default: false."),
  keepInstanceFor,
  scaleUpTimeout: timeout('For one replacement to become ready. Default: 20m.'),
  equilibriumTimeout: timeout('For every instance to be a Node, before anything is changed. Default: 5m.'),
  workloadTimeout: timeout('For the workloads evicted from a node to be back. Default: 15m.'),
}).superRefine((settings, context) => {
  const { method, waitFor, strategy, concurrency, maxSurge } = settings;
  const refuse = (field: string, message: string) => context.addIssue({ code: 'custom', path: [field], message });
  for (const conflict of healthGateConflicts(settings)) refuse(...conflict);
  if (waitFor && method !== 'Wait')
    refuse('waitFor', 'has no meaning under method Drain; remove it, or use method Wait');
  if (maxSurge === undefined) return;
  if (strategy && !strategyOf({ strategy }).replacesFirst) {
    refuse('maxSurge', `has no meaning under strategy ${strategy}, which adds no instances; remove one of the two`);
  } else if (concurrency !== undefined && isBelow(maxSurge, concurrency)) {
    refuse('maxSurge', `${maxSurge} is below concurrency ${concurrency}; raise it, or lower concurrency`);
  }
});

export type CycleSettings = z.output<typeof settingsSchema>;
