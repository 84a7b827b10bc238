import { isMapping } from '../mapping';
import { decode } from './decode';
import { readDocuments } from './documents';
import { type Finding, InputError, type Path, type Problem, problemOf } from './errors';
import { checkManifest } from './manifest';
import type { Manifest } from './schema';

/**
 * Reads every manifest in a file of YAML or JSON.
 * @throws InputError with the problems of all documents, in the order of their lines.
 */
export function readManifests(bytes: Uint8Array | string, sourceName: string): Manifest[] {
  const manifests: Manifest[] = [];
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
      const { value: manifest, findings } = checkManifest(item.value);
      findings?.forEach(report);
      if (!manifest) continue;
      manifests.push(manifest);

      if (!manifest.metadata?.name) continue;
      const path = ['metadata', 'name'];
      const identity = [manifest.clusterName, manifest.kind, manifest.metadata.name].join('/');
      const first = lineOfName.get(identity);
      if (first) report({ path, message: `is also the name of the ${manifest.kind} on line ${first}; rename one` });
      else lineOfName.set(identity, lineOf(path));
    }
  });

  if (manifests.length + problems.length === 0) {
    problems.push({ message: 'holds no request; write a CycleNodeRequest or a NodeGroup' });
  }
  problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  if (problems.length > 0) throw new InputError(problems, sourceName);
  return manifests;
}

/** The manifests in a document: itself, or the items of a `List` or of a bare list. */
function itemsOf(value: unknown, path: Path = []): { value: unknown; path: Path }[] {
  if (Array.isArray(value)) return value.flatMap((item, at) => itemsOf(item, [...path, at]));
  const isList =
    isMapping(value) && typeof value.kind === 'string' && /^(CycleNodeRequest|NodeGroup)?List$/i.test(value.kind);
  return isList && Array.isArray(value.items) ? itemsOf(value.items, [...path, 'items']) : [{ value, path }];
}
