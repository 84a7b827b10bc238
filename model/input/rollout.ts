import { pick } from 'es-toolkit/object/pick';
import { z } from 'zod';
import { resolveAmount } from '../cycle/request';
import { DEFAULT_GATE_INTERVAL_MS, healthGatesOf } from '../gates/health';
import { type ClusterSpec, manifestFor, type RolloutSpec } from '../rollout/rollout';
import { parseDuration } from '../runtime/duration';
import { CLUSTER_NAME } from '../runtime/ids';
import { unique } from '../runtime/lists';
import { type Finding, InputError, problemOf } from './errors';
import { check, type Checked } from './findings';
import { healthGatesFrom } from './gates';
import { checkManifest, sizeFindings } from './manifest';
import { header, MAX_NAME_LENGTH, metadata, NODEROLL_API, resourceName, selector, sharedSpec } from './schema';
import { amount, duration, expected, fields, flag, list, matching, oneOf } from './values';

/** A rollout's state and its status each have to fit in a payload. */
export const MOST_CLUSTERS = 50;
const MOST_BYTES = 256 * 1024;
/** Each of its cycles gets its name, a dash and eight characters more. */
const LONGEST_NAME = MAX_NAME_LENGTH - 9;

const groupFields = pick(sharedSpec, ['nodeGroupName', 'nodeGroupsList']);
const clusterName = matching(CLUSTER_NAME, "a cluster's name, as its worker has it", 100);

const cluster = z.union(
  [
    clusterName,
    fields({ name: clusterName.describe("The cluster's name."), ...groupFields }, Object.keys(groupFields)),
  ],
  expected("a cluster's name, or a mapping such as { name: eu, nodeGroupName: eu-workers }"),
);

const stage = fields(
  {
    name: resourceName(MAX_NAME_LENGTH).describe('Names the stage.'),
    clusters: list(cluster)
      .min(1, 'names no cluster; give at least one, or remove the stage')
      .describe("Each is a name, or a name with groups that take the place of the request's."),
    concurrency: amount({ of: 'clusters' })
      .optional()
      .describe('How many of its clusters are cycled at once. Default: 1.'),
    soak: duration('zero').optional().describe('How long the gates have to pass after its last cycle. Default: 0s.'),
    approve: flag.optional().describe('Waits for a resume before the stage begins. Default: false.'),
  },
  ['soak', 'approve'],
);

export const rolloutSchema = fields({
  apiVersion: oneOf(NODEROLL_API),
  kind: oneOf('Rollout'),
  status: header.status,
  metadata: metadata(LONGEST_NAME),
  spec: fields({
    request: fields({
      ...groupFields,
      ...pick(sharedSpec, ['onlyStale', 'maxNodeAge', 'cycleSettings', 'healthChecks', 'preTerminationChecks']),
      ...pick(sharedSpec, ['skipInitialHealthChecks', 'skipPreTerminationChecks']),
      selector,
    }).describe("What each cluster's cycle does, as in the spec of a CycleNodeRequest."),
    stages: list(stage).min(1, 'has no stage; give at least one').describe('They run in this order.'),
  }),
});

type Parsed = z.output<typeof rolloutSchema>;
type ClusterEntry = Parsed['spec']['stages'][number]['clusters'][number];

/** A checked `kind: Rollout` as plain JSON. */
export type RolloutManifest = Omit<Parsed, 'status' | 'metadata'> & {
  metadata: NonNullable<Parsed['metadata']> & { name: string };
};

export function checkRolloutManifest(input: object): Checked<RolloutManifest> {
  const { value, findings: faults } = check(rolloutSchema, { ...input, status: undefined });
  if (faults) return { findings: faults };
  const { name = '' } = value.metadata ?? {};
  const findings = [...sizeFindings(value, MOST_BYTES), ...stageFindings(value.spec)];
  if (name === '') findings.push({ path: ['metadata', 'name'], message: "is missing; give the rollout's name" });
  if (findings.length === 0) findings.push(...requestFindings(value.spec));
  return findings.length > 0 ? { findings } : { value: { ...value, metadata: { ...value.metadata, name } } };
}

const entriesOf = ({ stages }: Parsed['spec']) =>
  stages.flatMap(({ clusters }, at) =>
    clusters.map((entry, place) => ({ ...clusterOf(entry), path: ['spec', 'stages', at, 'clusters', place] })),
  );

function stageFindings(spec: Parsed['spec']): Finding[] {
  const entries = entriesOf(spec);
  if (entries.length > MOST_CLUSTERS) {
    const message = `name ${entries.length} clusters, and a rollout takes at most ${MOST_CLUSTERS}; split it`;
    return [{ path: ['spec', 'stages'], message }];
  }
  const isRepeat = ({ name }: { name: string }, at: number, all: { name: string }[]) =>
    all.findIndex((each) => each.name === name) < at;
  const stages = spec.stages.map(({ name }, at) => ({ name, path: ['spec', 'stages', at, 'name'] }));
  return [
    ...stages
      .filter(isRepeat)
      .map(({ path }) => ({ path, message: 'is also the name of an earlier stage; rename one' })),
    ...entries.filter(isRepeat).map(({ name, path }) => ({ path, message: `names ${name} again; list it once` })),
    ...entries
      .filter(({ groups }) => groups?.length === 0)
      .map(({ path }) => ({ path, message: "names no group; give one, or leave the field out for the request's" })),
  ];
}

/** Holds each cluster's request to the rules of a cycle. */
function requestFindings(spec: Parsed['spec']): Finding[] {
  const findings = entriesOf(spec).flatMap((entry) =>
    (checkManifest(manifestFor(spec.request, entry, 'rollout')).findings ?? []).map(({ path, message }) =>
      path.length > 1
        ? { path: ['spec', 'request', ...path.slice(1)], message }
        : { path: entry.path, message: 'has no group to cycle; give nodeGroupName here or under spec.request' },
    ),
  );
  return [...new Map(findings.map((each) => [each.path.join(), each])).values()];
}

function clusterOf(entry: ClusterEntry): ClusterSpec {
  if (typeof entry === 'string') return { name: entry };
  const { name, nodeGroupName, nodeGroupsList } = entry;
  if (nodeGroupName === undefined && !nodeGroupsList) return { name };
  return { name, groups: unique([nodeGroupName ?? '', ...(nodeGroupsList ?? [])]).filter(Boolean) };
}

/** @throws InputError */
export function parseRolloutManifest(input: unknown): RolloutManifest {
  const { value, findings } = checkRolloutManifest(typeof input === 'object' ? { ...input } : {});
  if (findings) throw new InputError(findings.map(problemOf));
  return value;
}

/** Fills in the defaults. */
export function toRolloutSpec({ metadata: { name }, spec: { request, stages } }: RolloutManifest): RolloutSpec {
  const { gates = [], gateIntervalMs, onGateFailure } = healthGatesFrom(request.cycleSettings ?? {});
  return {
    name,
    request,
    stages: stages.map(({ name: stageName, clusters, concurrency = 1, soak = '0', approve = false }) => ({
      name: stageName,
      clusters: clusters.map(clusterOf),
      concurrency: Math.min(clusters.length, resolveAmount(concurrency, clusters.length)),
      soakMs: parseDuration(soak) ?? 0,
      approve,
    })),
    gates: healthGatesOf({ gates }),
    gateIntervalMs: gateIntervalMs ?? DEFAULT_GATE_INTERVAL_MS,
    onGateFailure: onGateFailure ?? 'Pause',
  };
}
