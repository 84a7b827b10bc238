import { createReadStream } from 'node:fs';
import type { Noderoll } from '../client';
import {
  type CycleOptions,
  InputError,
  LIMITS,
  manifestFrom,
  parseSelector,
  type ScheduleOptions,
  toSchedule,
  validate,
  type ValidRequest,
  withOverrides,
} from '../client/input';
import { selects } from '../client/model';
import { UsageError } from './exit';
import type { Io } from './io';
import { flagOf, optionsOf, type RequestFlags, type ScheduleFlags } from './request-flags';

/**
 * The requests that a command line names, as far as can be told with no connection: `--all` without a file gives none.
 * All of them are checked before any is returned.
 */
export async function gatherRequests(io: Io, groups: string[], flags: RequestFlags): Promise<ValidRequest[]> {
  const options = optionsOf(flags);
  const isNarrowed = groups.length > 0 || options.selector !== undefined || options.nodes !== undefined;
  if (flags.all && isNarrowed) {
    throw new UsageError('--all takes everything, so it cannot go with names, --selector or --nodes');
  }
  if (flags.file) {
    const inFiles = await readFiles(io, flags.file);
    const chosen = blamingFlags(() => choose(inFiles, groups, options.selector));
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

export async function gatherSchedule(
  io: Io,
  name: string,
  names: string[],
  flags: ScheduleFlags,
): Promise<ScheduleOptions> {
  const { file, selector, all, window: windows, every, budget, canary, soak, maxAge, dry } = flags;
  const ways = [names.length > 0, selector !== undefined, all].filter(Boolean).length;
  if (!file && ways !== 1)
    throw new UsageError('Give NodeGroups in one way: by name, by --selector, with --all or with -f');
  const inFiles = file && (await readFiles(io, file));
  return blamingFlags(() => {
    const source = inFiles
      ? { manifests: choose(inFiles, names, selector).map(({ manifest }) => manifest) }
      : { nodeGroups: names.length > 0 ? names : undefined, selector, all };
    const options = { name, ...source, windows, every, budget, canary, soak, maxAge, dry };
    toSchedule(options);
    return options;
  }, 'NAME');
}

function plainRequest(groups: string[], options: CycleOptions): ValidRequest[] {
  return blamingFlags(() => validate(manifestFrom({ ...options, name: options.name?.toLowerCase(), groups })));
}

function overridden(requests: ValidRequest[], options: CycleOptions): ValidRequest[] {
  const override = (each: ValidRequest) =>
    withOverrides(each.manifest, { ...options, selector: undefined, name: nameFor(each, options, requests.length) });
  return blamingFlags(() => requests.flatMap((each) => validate(override(each))));
}

export async function readFiles(io: Io, files: readonly string[]): Promise<ValidRequest[]> {
  const requests: ValidRequest[] = [];
  const refusals: InputError[] = [];
  for (const file of files) {
    try {
      requests.push(...validate(await readBytes(io, file), file === '-' ? 'standard input' : file));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      refusals.push(error);
    }
  }
  if (refusals.length > 1) throw new UsageError(refusals.map(({ message }) => message).join('\n'));
  if (refusals[0]) throw refusals[0];
  return requests;
}

/** Reads just past the limit, which is enough for the parser to refuse it. */
async function readBytes(io: Io, file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? io.stdin : (createReadStream(file) as AsyncIterable<Buffer>)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > LIMITS.bytes) break;
    }
  } catch (cause) {
    const reason = (cause as Error).message.replace(/^E[A-Z]+: ([^,]+),.*$/s, '$1');
    throw new UsageError(`${file} cannot be read: ${reason}`, { cause });
  }
  return Buffer.concat(chunks);
}

/** As with `kubectl cycle`, names and labels choose among manifests. They never change the nodes that one selects. */
function choose(requests: ValidRequest[], names: string[], selectorText: string | undefined): ValidRequest[] {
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

function blamingFlags<T>(work: () => T, nameFlag = '--name'): T {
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
