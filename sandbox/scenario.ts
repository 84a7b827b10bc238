import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Builders } from './builders';
import type { Kube } from './kubernetes/client';
import { type Snapshot, snapshotSchema } from './rehearsal/snapshot';

export const REGION = 'us-east-1';

const count = z.int().min(0);
const word = z.string().regex(/^[^\s,='"]*$/, 'must have no space, comma, quote or equals sign');

const group = z
  .strictObject({
    name: z.string().regex(/^[a-z0-9][\w.-]{1,61}[a-z0-9]$/i, 'must be a label value of at least three characters'),
    nodes: count,
    min: count.optional(),
    max: count.optional(),
    zones: z
      .array(z.enum([`${REGION}a`, `${REGION}b`, `${REGION}c`]))
      .min(1)
      .optional(),
    labels: z.record(word, word).optional(),
    tags: z.record(z.string(), z.string()).optional(),
    ours: z.boolean().optional(),
    joins: z.boolean().optional(),
    image: z
      .string()
      .regex(/^ami-[0-9a-f]+$/, 'must be like ami-0123456789abcdef0')
      .optional(),
    taints: z
      .array(
        z.string().regex(/^[\w./-]+(=[\w.-]*)?:(NoSchedule|PreferNoSchedule|NoExecute)$/, 'must be key[=value]:Effect'),
      )
      .optional(),
    untaintMs: count.optional(),
    registerMs: count.optional(),
    nodeName: word.includes('{id}').optional(),
  })
  .refine(({ nodes, min = 0, max = nodes }) => min <= nodes && nodes <= max, 'nodes must be between min and max');

const manifest = z.looseObject({
  apiVersion: z.string().min(1),
  kind: z.string().min(1),
  metadata: z.looseObject({ name: z.string().min(1), namespace: z.string().optional() }),
});

const schema = z.strictObject({
  groups: z
    .array(group)
    .refine((groups) => new Set(groups.map(({ name }) => name)).size === groups.length, 'two groups have the same name')
    .optional(),
  manifests: z.array(manifest).optional(),
});

export type Scenario = z.infer<typeof schema>;

export class ScenarioError extends Error {
  override readonly name = 'ScenarioError';
}

/** Takes the path of a YAML file, or its contents already parsed. */
export async function loadScenario(source: string | Scenario | Snapshot): Promise<Scenario | Snapshot> {
  const name = typeof source === 'string' ? `Scenario ${source}` : 'The scenario';
  let contents: unknown = source;
  try {
    if (typeof source === 'string') contents = parse(await readFile(source, 'utf8'));
  } catch (cause) {
    throw new ScenarioError(`${name} cannot be read: ${(cause as Error).message}`, { cause });
  }
  const isSnapshot = typeof contents === 'object' && contents !== null && 'kind' in contents;
  const result = (isSnapshot ? snapshotSchema : schema).safeParse(contents);
  if (!result.success) throw new ScenarioError(`${name} is not valid:\n${z.prettifyError(result.error)}`);
  return result.data;
}

/** Without `groups` there is one, `workers`, of this many nodes. Manifests are applied in order, and not waited for. */
export async function applyScenario(scenario: Scenario, nodes: number, builders: Builders, kube: Kube): Promise<void> {
  const { groups = [{ name: 'workers', nodes }], manifests = [] } = scenario;
  await Promise.all(groups.map((spec) => builders.addGroup(spec)));
  for (const object of manifests) {
    await kube.apply(object).catch((cause: unknown) => {
      const what = `${object.kind} ${object.metadata.name}`;
      throw new ScenarioError(`The scenario's ${what} was refused: ${(cause as Error).message}`, { cause });
    });
  }
}
