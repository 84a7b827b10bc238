import type { Noderoll } from '../../client';
import {
  type CycleOptions,
  InputError,
  manifestFrom,
  parseSelector,
  validate,
  type ValidRequest,
  withOverrides,
} from '../../client/input';
import { selects } from '../../client/model';
import { UsageError } from '../exit';
import { readFiles } from '../input/files';
import type { Io } from '../io';
import { flagOf, optionsOf, type RequestFlags } from './request-flags';

/**
 * The requests that a command line names, as far as can be told with no connection: `--all` without a file gives none.
 * All of them are checked before any is returned. `read` is what the files hold, if they have been read already.
 */
export async function gatherRequests(
  io: Io,
  groups: string[],
  flags: RequestFlags,
  read?: ValidRequest[],
): Promise<ValidRequest[]> {
  const options = optionsOf(flags);
  const isNarrowed = groups.length > 0 || options.selector !== undefined || options.nodes !== undefined;
  if (flags.all && isNarrowed) {
    throw new UsageError('--all takes everything, so it cannot go with names, --selector or --nodes');
  }
  if (flags.file) {
    const inFiles = read ?? (await readFiles(io, flags.file));
    const chosen = withFlagNames(() => choose(inFiles, groups, options.selector));
    return overridden(chosen, options);
  }
  if (!flags.all) {
    if (isNarrowed) return plainRequest(groups, options);
    throw new UsageError('No nodes are named: give a group, --selector, --nodes, --all, or a file with -f');
  }
  return [];
}

/** Puts the NodeGroup of that name in the place of each group that has one. */
export async function withNodeGroups(
  noderoll: Noderoll,
  names: string[],
  flags: RequestFlags,
): Promise<ValidRequest[]> {
  const options = optionsOf(flags);
  const found = (await noderoll.nodeGroups(names)).flatMap((manifest) => validate(manifest));
  const [first] = found;
  if (first && options.selector !== undefined) {
    const problem = `${first.manifest.metadata?.name ?? ''} is a NodeGroup, whose own selector --selector would replace`;
    throw new UsageError(`${problem}. Narrow it with --nodes or --stale`);
  }
  const rest = names.filter((name) => !found.some(({ manifest }) => manifest.metadata?.name === name));
  return [...overridden(found, options), ...(rest.length > 0 ? plainRequest(rest, options) : [])];
}

/** For `--all`: the file's requests, or else the cluster's, in the order in which they go. */
export async function linedUp(noderoll: Noderoll, given: ValidRequest[], flags: RequestFlags): Promise<ValidRequest[]> {
  const entries = await noderoll.lineUp(flags.file && given.map(({ manifest }) => manifest));
  if (entries.length === 0) throw new UsageError(`Cluster ${noderoll.cluster} has no groups: see noderoll groups`);
  const valid = entries.flatMap(({ manifest }) => validate(manifest));
  const requests = flags.file ? valid : overridden(valid, optionsOf(flags));
  // A --concurrency may just have unparked a NodeGroup.
  const reasonAt = (at: number) => (valid[at]?.parked ? undefined : entries[at]?.skipped);
  return requests.map((each, at) => ({ ...each, parked: each.parked ?? reasonAt(at) }));
}

/** For commands that print no plan, which would have these among its warnings. */
export function warnOf({ err }: Io, requests: readonly ValidRequest[]): void {
  for (const { name, warnings = [] } of requests.map(({ request }) => request)) {
    for (const warning of warnings) err.say(['yellow', 'Warning: '], `${name}: ${warning}`);
  }
}

function plainRequest(groups: string[], options: CycleOptions): ValidRequest[] {
  return withFlagNames(() => validate(manifestFrom({ ...options, name: options.name?.toLowerCase(), groups })));
}

function overridden(requests: ValidRequest[], options: CycleOptions): ValidRequest[] {
  const override = (each: ValidRequest) =>
    withOverrides(each.manifest, { ...options, selector: undefined, name: nameFor(each, options, requests.length) });
  return withFlagNames(() => requests.flatMap((each) => validate(override(each))));
}

/** As with `kubectl cycle`, names and labels choose among manifests. They never change the nodes that one selects. */
export function choose(requests: ValidRequest[], names: string[], selectorText: string | undefined): ValidRequest[] {
  const goesBy = ({ manifest, request }: ValidRequest, name: string) =>
    manifest.metadata?.name === name || request.groups.includes(name);
  const unknown = names.find((name) => !requests.some((each) => goesBy(each, name)));
  if (unknown !== undefined) throw new UsageError(`No manifest is named "${unknown}" or has that group`);
  const selector = selectorText === undefined ? {} : parseSelector(selectorText);
  const chosen = requests
    .filter((each) => names.length === 0 || names.some((name) => goesBy(each, name)))
    .filter(({ manifest }) => selects(selector, manifest.metadata?.labels ?? {}));
  if (chosen.length > 0) return chosen;
  throw new UsageError("No manifest has those labels. With -f, --selector reads the manifests' labels, not the nodes'");
}

function nameFor({ manifest, request }: ValidRequest, { name }: CycleOptions, manifests: number): string | undefined {
  const isPrefix = manifests > 1 || manifest.kind === 'NodeGroup';
  return (name && isPrefix ? `${name}-${request.name}` : name)?.toLowerCase();
}

export function withFlagNames<T>(work: () => T, nameFlag = '--name'): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const rename = (field?: string) => {
      const option = /^(\w+)(\[\d+\])?$/.exec(field ?? '')?.[1];
      if (option === undefined) return field;
      return option === 'name' ? nameFlag : flagOf(option);
    };
    throw new InputError(error.problems.map((problem) => ({ ...problem, field: rename(problem.field) })));
  }
}
