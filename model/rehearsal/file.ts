import { Document, isMap, isSeq, visit } from 'yaml';
import type { z } from 'zod';
import { decode } from '../input/decode';
import { InputError, problemOf } from '../input/errors';
import { isMapping } from '../runtime/mapping';
import { machinesFromLabels } from './groups';
import { controllerOf, hasFinished, isKind, KINDS, KUBECTL_COMMAND, noObjects, type Objects } from './objects';
import { omitted } from './omissions';
import {
  checkSnapshot,
  type ListName,
  refuseBeyondLimits,
  type Snapshot,
  SNAPSHOT_LIMITS,
  SNAPSHOT_LISTS,
  SNAPSHOT_VERSION,
  snapshotHeader,
} from './snapshot';
import { type Entry, splitDocuments, type SplitDocument } from './split';
import { toSnapshot } from './take';
import { ownerKeyOf } from './workloads';

const LIST_NAMES = Object.keys(SNAPSHOT_LISTS) as ListName[];

/** As YAML, with each pod on a line. */
export function writeSnapshot(snapshot: Snapshot): string {
  const document = new Document(snapshot, { aliasDuplicateObjects: false });
  const pods = document.get('pods');
  if (isSeq(pods)) visit(pods, (_, node) => (isMap(node) ? void (node.flow = true) : undefined));
  return document.toString({ lineWidth: 0 });
}

/**
 * Reads a snapshot, or makes one of what `kubectl get -o yaml` or `-o json` has printed. `groupLabel` is the label that
 * tells a node's group there.
 * @throws InputError
 */
export function readSnapshot(bytes: Uint8Array | string, source: string, groupLabel?: string): Snapshot {
  const documents = splitDocuments(decode(bytes, source, SNAPSHOT_LIMITS.bytes), source, ['items', ...LIST_NAMES]);
  const stored = documents.find(({ head }) => isMapping(head) && head.kind === 'Snapshot');
  if (!stored) return fromKubectl(documents, source, groupLabel);
  if (documents.length > 1) throw refusal('holds a snapshot and something else; keep the snapshot alone', source);
  if (groupLabel !== undefined) throw refusal('is a snapshot, which names its groups; leave --group-label out', source);
  return fromStored(stored, source);
}

const refusal = (message: string, source: string) => new InputError([{ message }], source);

/** Makes a function that checks one part of a file after the other, and stops once they are too large together. */
function checkerFor(source: string) {
  let bytes = 0;
  return <T>(schema: z.ZodType<T>, value: unknown, path: PropertyKey[], line?: number): T => {
    const result = schema.safeParse(value);
    if (!result.success) {
      const problems = result.error.issues.map((issue) => problemOf({ ...issue, path: [...path, ...issue.path] }));
      throw new InputError(
        problems.map((problem) => ({ ...problem, line })),
        source,
      );
    }
    bytes += JSON.stringify(result.data).length;
    if (bytes > SNAPSHOT_LIMITS.keptBytes)
      throw refusal('holds more than a rehearsal takes; use noderoll plan', source);
    return result.data;
  };
}

function fromStored({ head, entries }: SplitDocument, source: string): Snapshot {
  const version = Number(isMapping(head) ? head.version : undefined);
  if (version > SNAPSHOT_VERSION)
    throw refusal(
      `is a snapshot of version ${version}, and this noderoll reads ${SNAPSHOT_VERSION}; upgrade it`,
      source,
    );
  const check = checkerFor(source);
  const header = check(snapshotHeader, head, []);
  const entriesOf = (name: string) => entries.filter(({ list }) => list === name);
  refuseBeyondLimits(Object.fromEntries(LIST_NAMES.map((name) => [name, entriesOf(name).length])), source);
  const lists = LIST_NAMES.map((name) => [
    name,
    entriesOf(name).map((entry, at) => check<unknown>(SNAPSHOT_LISTS[name], entry.read(), [name, at], entry.line)),
  ]);
  return checkSnapshot({ ...header, ...Object.fromEntries(lists) } as Snapshot, source);
}

function fromKubectl(documents: SplitDocument[], source: string, groupLabel?: string): Snapshot {
  const entries = documents.flatMap(({ head, entries: own }): Entry[] =>
    own.length > 0 ? own : [{ list: 'items', read: () => head }],
  );
  // Parsing takes a second for every few hundred pods, so what is plainly too large is refused before.
  const running = entries.filter(({ kind, phase }) => kind === 'Pod' && phase === 'Running');
  refuseBeyondLimits({ nodes: entries.filter(({ kind }) => kind === 'Node').length, pods: running.length }, source);
  const objects = noObjects();
  const check = checkerFor(source);
  let pods = 0;
  for (const entry of entries) {
    // A Secret is not even parsed, so that no error can quote it.
    const value = entry.kind === undefined || isKind(entry.kind) ? entry.read() : undefined;
    if (!isMapping(value) || !isKind(value.kind) || value.apiVersion !== KINDS[value.kind].apiVersion) continue;
    const list: unknown[] = objects[value.kind];
    list.push(check<unknown>(KINDS[value.kind].schema, value, [value.kind], entry.line));
    const pod = value.kind === 'Pod' ? objects.Pod.at(-1) : undefined;
    if (pod && !hasFinished(pod)) refuseBeyondLimits({ pods: ++pods }, source);
  }
  const missing = missingFrom(objects);
  if (missing) throw refusal(`is no snapshot, and holds no ${missing}. Make it with:\n${KUBECTL_COMMAND}`, source);
  const machines = machinesFromLabels(objects.Node, source, groupLabel);
  const unread = (['PodDisruptionBudget', 'Namespace'] as const).filter((kind) => objects[kind].length === 0);
  machines.notModelled.push(
    ...omitted(
      'not-read',
      unread.map((kind) => KINDS[kind].resource),
    ),
  );
  return toSnapshot(objects, machines, { source });
}

/** A kind without which the copy would be another cluster. */
function missingFrom(objects: Objects): string | undefined {
  const owners = [...objects.Pod.filter((pod) => ownerKeyOf(pod) && !hasFinished(pod)), ...objects.ReplicaSet].flatMap(
    (object) => controllerOf(object)?.kind ?? [],
  );
  return ['Node', 'Pod', ...new Set(owners)].find((kind) => isKind(kind) && objects[kind].length === 0);
}
