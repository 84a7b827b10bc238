import { isMapping } from '../runtime/mapping';
import { fieldOf } from '../status/interventions';
import { decode } from './decode';
import { readDocuments } from './documents';
import { type Finding, InputError, type Path, type Problem, problemOf } from './errors';
import { check, type Checked } from './findings';
import { checkManifest, isRollout, isSchedule } from './manifest';
import { checkRolloutManifest, type RolloutManifest } from './rollout';
import { checkScheduleManifest, type ScheduleManifest } from './schedule-manifest';
import type { Manifest } from './schema';
import { oneOf } from './values';

const anyKind = oneOf('CycleNodeRequest', 'NodeGroup', 'Schedule', 'Rollout');

export type AnyManifest = Manifest | ScheduleManifest | RolloutManifest;

/**
 * Reads every manifest in a file of YAML or JSON.
 * @throws InputError with the problems of all documents, in the order of their lines.
 */
export function readManifests(bytes: Uint8Array | string, sourceName: string): Manifest[] {
  return readEach(bytes, sourceName, checkManifest, 'holds no request; write a CycleNodeRequest or a NodeGroup');
}

/** The same for a file that may hold Schedules and Rollouts too. */
export function readAnyManifests(bytes: Uint8Array | string, sourceName: string): AnyManifest[] {
  const empty = 'holds no request; write a CycleNodeRequest, a NodeGroup, a Schedule or a Rollout';
  return readEach(bytes, sourceName, checkAny, empty);
}

/** The same for what can be planned. */
export function readRequestsAndRollouts(bytes: Uint8Array | string, sourceName: string) {
  const checkOne = (input: unknown): Checked<Manifest | RolloutManifest> =>
    isMapping(input) && isRollout(input) ? checkRolloutManifest(input) : checkManifest(input);
  return readEach(bytes, sourceName, checkOne, 'holds no request; write a CycleNodeRequest, a NodeGroup or a Rollout');
}

function checkAny(input: unknown): Checked<AnyManifest> {
  if (!isMapping(input)) return checkManifest(input);
  if (isSchedule(input)) return checkScheduleManifest(input);
  if (isRollout(input)) return checkRolloutManifest(input);
  const { findings } = check(anyKind, input.kind);
  return findings ? { findings: findings.map(({ message }) => ({ path: ['kind'], message })) } : checkManifest(input);
}

function readEach<T extends AnyManifest>(
  bytes: Uint8Array | string,
  sourceName: string,
  checkOne: (input: unknown) => Checked<T>,
  ifEmpty: string,
): T[] {
  const manifests: T[] = [];
  const problems: Problem[] = [];
  const lineOfName = new Map<string, number>();

  readDocuments(decode(bytes, sourceName), sourceName).forEach((source, index) => {
    const document = index + 1;
    for (const problem of source.problems) problems.push({ ...problem, document });
    if (source.problems.length > 0) return;

    for (const item of itemsOf(source.value)) {
      const lineOf = (path: Path) => source.lineOf([...item.path, ...path]);
      const report = (finding: Finding) =>
        problems.push({ ...problemOf(finding), line: lineOf(finding.path), document });
      const { value: manifest, findings } = checkOne(item.value);
      findings?.forEach(report);
      if (!manifest) continue;
      manifests.push(manifest);

      if (!manifest.metadata?.name) continue;
      const path = ['metadata', 'name'];
      const identity = [fieldOf(manifest, 'clusterName'), manifest.kind, manifest.metadata.name].join('/');
      const first = lineOfName.get(identity);
      if (first) report({ path, message: `is also the name of the ${manifest.kind} on line ${first}; rename one` });
      else lineOfName.set(identity, lineOf(path));
    }
  });

  if (manifests.length + problems.length === 0) problems.push({ message: ifEmpty });
  problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  if (problems.length > 0) throw new InputError(problems, sourceName);
  return manifests;
}

/** The manifests in a document: itself, or the items of a `List` or of a bare list. */
function itemsOf(value: unknown, path: Path = []): { value: unknown; path: Path }[] {
  if (Array.isArray(value)) return value.flatMap((item, at) => itemsOf(item, [...path, at]));
  const isList =
    isMapping(value) &&
    typeof value.kind === 'string' &&
    /^(CycleNodeRequest|NodeGroup|Schedule|Rollout)?List$/i.test(value.kind);
  return isList && Array.isArray(value.items) ? itemsOf(value.items, [...path, 'items']) : [{ value, path }];
}
