import { z } from 'zod';
import { MAX_TARGETS } from '../cycle/payload-limits';
import { healthCheckSchema, preTerminationCheckSchema } from './checks';
import { byLabelKey, labelValue, selectorSchema } from './labels';
import { migration } from './migration';
import { namespace, settingsSchema } from './settings';
import { duration, expected, fields, flag, list, matching, oneOf, verbatim, whole } from './values';
import { unhealthySchema } from './broken';

export const NODEROLL_API = 'noderoll.dev/v1';
export const CYCLOPS_API = 'atlassian.com/v1';
/** On a CycleNodeRequest that a worker has taken up: the id of its cycle. Cyclops' definition would drop it from the status. */
export const CYCLE_ANNOTATION = 'noderoll.dev/cycle';

/** All that the two API versions differ in, beside which NodeGroups are parked. */
export const DEFAULTS = {
  [CYCLOPS_API]: { concurrency: '100%', waitFor: 'Annotated', doNotDisrupt: 'Evict' },
  [NODEROLL_API]: { concurrency: '10%', waitFor: 'AllPods', doNotDisrupt: 'Await' },
} as const;

const NAME = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;
const NAME_IS = 'a name of lower-case letters, digits, "-" and "."';
export const MAX_NAME_LENGTH = 63;

export const nodeName = matching(NAME, 'the name of one node, as kubectl get nodes prints it');
export const resourceName = (maxLength: number) => matching(NAME, NAME_IS, maxLength);
const GROUP_IS = 'the name of an Auto Scaling group';
const blankOr = (pattern: RegExp) => new RegExp(`^$|${pattern.source}`);

/** Accepted so that the output of `kubectl get` can be read back, and then dropped. */
const ignored = z.unknown().optional().describe('Set by Kubernetes, and ignored.');

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const metadata = (maxNameLength: number) =>
  fields({
    name: matching(blankOr(NAME), NAME_IS, maxNameLength)
      .optional()
      .describe('Names the cycle, the NodeGroup, the schedule or the rollout.'),
    generateName: matching(/^([a-z0-9][-a-z0-9.]*)?$/, NAME_IS)
      .optional()
      .describe('The start of a generated name.'),
    namespace: z.preprocess((input) => (input === '' ? undefined : input), namespace.optional()).optional(),
    labels: byLabelKey(labelValue).optional(),
    annotations: z.record(z.string(), verbatim, expected('a mapping from keys to text')).optional(),
    creationTimestamp: ignored,
    deletionGracePeriodSeconds: ignored,
    deletionTimestamp: ignored,
    finalizers: ignored,
    generation: ignored,
    managedFields: ignored,
    ownerReferences: ignored,
    resourceVersion: ignored,
    selfLink: ignored,
    uid: ignored,
  })
    .transform(({ name, generateName, namespace, labels, annotations = {} }): Metadata => {
      const kept = Object.entries(annotations).filter(([key]) => key !== LAST_APPLIED);
      return {
        ...(name && { name }),
        ...(generateName && { generateName }),
        ...(namespace && { namespace }),
        ...(labels && { labels }),
        ...(kept.length > 0 && { annotations: Object.fromEntries(kept) }),
      };
    })
    .optional();

export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export const header = {
  apiVersion: oneOf(NODEROLL_API, CYCLOPS_API).describe('The two differ only in their defaults.'),
  clusterName: matching(/^\S*$/, 'the name of a cluster').optional().describe('Any other cluster refuses the request.'),
  status: ignored,
};

export const sharedSpec = {
  nodeGroupName: matching(/^.*$/, GROUP_IS, 255).optional().describe('An Auto Scaling group.'),
  nodeGroupsList: list(matching(/^.+$/, GROUP_IS, 255))
    .optional()
    .describe('More groups, under one concurrency.'),
  onlyStale: flag.optional().describe('Only the nodes that need an update. Default: false.'),
  maxNodeAge: duration().optional().describe('An instance older than this needs an update. Default: any age.'),
  onlyUnhealthy: flag.optional().describe('Only the nodes that are broken. Default: false.'),
  unhealthy: unhealthySchema.optional().describe('What counts as broken, and when to stop replacing it.'),
  cycleSettings: settingsSchema.optional().describe('How the nodes are cycled.'),
  validationOptions: fields({
    skipMissingNamedNodes: flag.optional().describe('Goes on without named nodes that do not exist. Default: false.'),
  }).optional(),
  healthChecks: list(healthCheckSchema).optional().describe('What each replacement must pass.'),
  preTerminationChecks: list(preTerminationCheckSchema).optional().describe('Sent after the cordon, before the drain.'),
  skipInitialHealthChecks: flag.optional().describe('Does not check the old nodes at the start. Default: false.'),
  skipPreTerminationChecks: flag.optional().describe('Sends no triggers. Default: false.'),
};

export const selector = selectorSchema.optional().describe('Only nodes with these labels.');

const NO_NODES = 'names no node; name at least one, or leave it out to cycle every selected node';
const nodeNames = z
  .array(nodeName, {
    error: (issue) => (issue.input === null ? NO_NODES : expected('a list, such as [a, b]').error(issue)),
  })
  .min(1, NO_NODES)
  .max(MAX_TARGETS, `names more than ${MAX_TARGETS} nodes; split them over several cycles`)
  .optional()
  .describe('Only these nodes.');

const after = resourceName(MAX_NAME_LENGTH)
  .optional()
  .describe('A cycle that has to end Successful before this one begins.');

const SELECTS_NOTHING = 'selects no nodes; give a group, a selector or node names';
const ifOtherwiseValid = { error: SELECTS_NOTHING, when: ({ issues }: { issues: unknown[] }) => issues.length === 0 };
const hasGroup = (spec: { nodeGroupName?: string; nodeGroupsList?: string[] }) =>
  Boolean(spec.nodeGroupName) || Boolean(spec.nodeGroupsList?.length);

export const cycleNodeRequestSchema = fields({
  kind: oneOf('CycleNodeRequest'),
  ...header,
  metadata: metadata(MAX_NAME_LENGTH),
  spec: fields({ ...sharedSpec, selector, nodeNames, after, migration }).refine(
    (spec) => hasGroup(spec) || spec.selector !== undefined || spec.nodeNames !== undefined,
    ifOtherwiseValid,
  ),
});

export const nodeGroupSchema = fields({
  kind: oneOf('NodeGroup'),
  ...header,
  metadata: metadata(253),
  spec: fields({
    ...sharedSpec,
    nodeSelector: selector,
    priority: whole(-(2 ** 31))
      .optional()
      .describe('Lower values are cycled first. Default: 0.'),
    replaceUnhealthy: flag
      .optional()
      .describe("Its schedule replaces its broken nodes. Default: the schedule's setting."),
    maxFailedCycleNodeRequests: whole(0).optional().describe('Failed cycles that a schedule puts up with. Default: 0.'),
  }).refine((spec) => hasGroup(spec) || spec.nodeSelector !== undefined, {
    ...ifOtherwiseValid,
    error: 'selects no nodes; give nodeGroupName, nodeGroupsList or nodeSelector',
  }),
});

export const SCHEMAS = { CycleNodeRequest: cycleNodeRequestSchema, NodeGroup: nodeGroupSchema };

export type CycleNodeRequestManifest = Omit<z.output<typeof cycleNodeRequestSchema>, 'status'>;
export type NodeGroupManifest = Omit<z.output<typeof nodeGroupSchema>, 'status'>;

/** A checked manifest as plain JSON, with each value in its usual spelling. Defaults are not filled in. */
export type Manifest = CycleNodeRequestManifest | NodeGroupManifest;
