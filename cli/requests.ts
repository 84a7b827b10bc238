import { createReadStream } from 'node:fs';
import {
  type CycleOptions,
  InputError,
  LIMITS,
  manifestFrom,
  parseSelector,
  validate,
  type ValidRequest,
  withOverrides,
} from '../client/input';
import { selects } from '../client/model';
import { UsageError } from './exit';
import type { Io } from './io';
import { flagOf, optionsOf, type RequestFlags } from './request-flags';

/** The requests that a command line names. All of them are checked before any is returned. */
export async function gatherRequests(io: Io, groups: string[], flags: RequestFlags): Promise<ValidRequest[]> {
  const options = optionsOf(flags);
  if (!flags.file) {
    if (groups.length === 0 && options.selector === undefined && options.nodes === undefined) {
      throw new UsageError('No nodes are named: give a group, --selector, --nodes, or a file with -f');
    }
    return blamingFlags(() => validate(manifestFrom({ ...options, name: options.name?.toLowerCase(), groups })));
  }
  if (flags.all && (groups.length > 0 || options.selector !== undefined)) {
    throw new UsageError('--all takes every manifest, so it cannot go with names or --selector');
  }
  const inFiles = await readFiles(io, flags.file);
  return blamingFlags(() => {
    const chosen = choose(inFiles, groups, options.selector);
    return chosen.flatMap((each) => {
      const name = nameFor(each, options, chosen.length);
      return validate(withOverrides(each.manifest, { ...options, selector: undefined, name }));
    });
  });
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

function blamingFlags<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const rename = (field?: string) => (field && /^\w+$/.test(field) ? flagOf(field) : field);
    throw new InputError(error.problems.map((problem) => ({ ...problem, field: rename(problem.field) })));
  }
}
