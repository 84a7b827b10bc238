import { z } from 'zod';
import { scheduleSchema } from '../../model/input/schedule-manifest';
import { cycleNodeRequestSchema, nodeGroupSchema } from '../../model/input/schema';
import {
  groupStatusSchema,
  nodeSpecSchema,
  nodeStatusSchema,
  requestStatusSchema,
  scheduleStatusSchema,
} from './shapes';

type JsonSchema = z.core.JSONSchema.JSONSchema;
type Structural = Record<string, unknown> & { properties?: Record<string, Structural> };

const KEPT = ['type', 'description', 'enum', 'pattern', 'format', 'required', 'maxLength', 'minItems', 'maxItems'];

/**
 * Turns a JSON Schema into the structural kind that Kubernetes takes. The API server would drop an unknown field or a
 * blank one, and a request that loses its `nodeNames` cycles the whole group. So in what people write both are kept,
 * for the worker to refuse.
 */
function structural(schema: JsonSchema, keepMistakes: boolean): Structural {
  const inner = (child: unknown) => structural(child as JsonSchema, keepMistakes);
  const { anyOf, properties, additionalProperties, items, minimum, maximum } = schema;
  const result: Structural = Object.fromEntries(Object.entries(schema).filter(([key]) => KEPT.includes(key)));
  if (anyOf) {
    if (anyOf.map(({ type }) => type).join() !== 'integer,string') throw new Error('Kubernetes has no such union');
    Object.assign(result, { 'x-kubernetes-int-or-string': true, pattern: anyOf[1]?.pattern });
  }
  if (minimum !== undefined && minimum > Number.MIN_SAFE_INTEGER) result.minimum = minimum;
  if (maximum !== undefined && maximum < Number.MAX_SAFE_INTEGER) result.maximum = maximum;
  if (keepMistakes) result.nullable = true;
  if (items) result.items = inner(items);
  if (properties) {
    if (keepMistakes) result['x-kubernetes-preserve-unknown-fields'] = true;
    result.properties = Object.fromEntries(Object.entries(properties).map(([name, child]) => [name, inner(child)]));
  } else if (additionalProperties) result.additionalProperties = inner(additionalProperties);
  return result;
}

const written = (schema: z.ZodType) => structural(z.toJSONSchema(schema), false);

function manifestSchema(schema: z.ZodType, status: z.ZodType, specRules: object = {}): Structural {
  const { clusterName, spec } = structural(z.toJSONSchema(schema, { io: 'input' }), true).properties ?? {};
  return {
    required: ['spec'],
    'x-kubernetes-preserve-unknown-fields': true,
    properties: {
      clusterName: { ...clusterName },
      spec: { ...spec, nullable: false, ...specRules },
      status: written(status),
    },
  };
}

interface Kind {
  kind: string;
  plural: string;
  /** Cyclops keeps cnr, cns and ng. */
  shortName: string;
  scope: 'Namespaced' | 'Cluster';
  description: string;
  schema: Structural;
  /** People write the spec, and the worker only the status. */
  statusSubresource: boolean;
  columns: ReturnType<typeof column>[];
}

function definitionOf({ kind, plural, shortName, scope, description, schema, statusSubresource, columns }: Kind) {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.noderoll.dev` },
    spec: {
      group: 'noderoll.dev',
      scope,
      names: { kind, plural, singular: kind.toLowerCase(), shortNames: [shortName], categories: ['noderoll'] },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          ...(statusSubresource && { subresources: { status: {} } }),
          additionalPrinterColumns: [...columns, column('Age', '.metadata.creationTimestamp', { type: 'date' })],
          schema: { openAPIV3Schema: { type: 'object', description, ...schema } },
        },
      ],
    },
  };
}

const WIDE = { priority: 1 };
const column = (name: string, jsonPath: string, more: object = {}) => ({ name, type: 'string', jsonPath, ...more });

const SETTINGS_COLUMNS = [
  column('Node Group Name', '.spec.nodeGroupName'),
  column('Method', '.spec.cycleSettings.method'),
  column('Concurrency', '.spec.cycleSettings.concurrency'),
  column('Status', '.status.phase'),
];

const IMMUTABLE = {
  rule: 'self == oldSelf',
  message: 'a request cannot be changed; use noderoll set on its cycle, or delete it and create another',
};

/** The CustomResourceDefinitions of noderoll.dev. */
export function definitions() {
  return [
    definitionOf({
      kind: 'CycleNodeRequest',
      plural: 'cyclenoderequests',
      shortName: 'nrr',
      scope: 'Namespaced',
      description: 'Replaces the selected nodes, once. Deleting it aborts the cycle.',
      schema: manifestSchema(cycleNodeRequestSchema, requestStatusSchema, { 'x-kubernetes-validations': [IMMUTABLE] }),
      statusSubresource: true,
      columns: [
        ...SETTINGS_COLUMNS,
        column('Progress', '.status.progress'),
        column('Cycle', '.status.cycle', WIDE),
        column('Message', '.status.message', WIDE),
      ],
    }),
    definitionOf({
      kind: 'CycleNodeStatus',
      plural: 'cyclenodestatuses',
      shortName: 'nrs',
      scope: 'Namespaced',
      description: 'Shows a node that a CycleNodeRequest is retiring. Creating or changing one has no effect.',
      schema: { properties: { spec: written(nodeSpecSchema), status: written(nodeStatusSchema) } },
      statusSubresource: false,
      columns: [
        column('Node', '.status.currentNode.name'),
        column('Status', '.status.phase'),
        column('Message', '.status.message', WIDE),
      ],
    }),
    definitionOf({
      kind: 'NodeGroup',
      plural: 'nodegroups',
      shortName: 'nrg',
      scope: 'Cluster',
      description: 'Says how some nodes are to be cycled, for schedules and for noderoll cycle NAME.',
      schema: manifestSchema(nodeGroupSchema, groupStatusSchema),
      statusSubresource: true,
      columns: [
        ...SETTINGS_COLUMNS,
        column('Priority', '.spec.priority', { type: 'integer' }),
        column('Message', '.status.message', WIDE),
      ],
    }),
    definitionOf({
      kind: 'Schedule',
      plural: 'schedules',
      shortName: 'nrsc',
      scope: 'Cluster',
      description: 'Looks for nodes that need replacing, and cycles them. Deleting it leaves its cycles running.',
      schema: manifestSchema(scheduleSchema, scheduleStatusSchema),
      statusSubresource: true,
      columns: [
        column('Every', '.spec.every'),
        column('Status', '.status.phase'),
        column('Last Check', '.status.lastCheckTime', { type: 'date' }),
        column('Message', '.status.message', WIDE),
      ],
    }),
  ];
}
