import { createReadStream } from 'node:fs';
import {
  InputError,
  LIMITS,
  readAnyManifests,
  readRequestsAndRollouts,
  type RolloutManifest,
  validate,
  type ValidRequest,
} from '../../client/input';
import { UsageError } from '../exit';
import type { Io } from '../io';

export const readFiles = (io: Io, files: readonly string[]) => readWith(validate, io, files);

/** For files that may hold Schedules and Rollouts too. */
export async function readAnyFiles(io: Io, files: readonly string[]) {
  const all = await readWith(readAnyManifests, io, files);
  return {
    requests: all.flatMap((each) => (each.kind === 'Schedule' || each.kind === 'Rollout' ? [] : validate(each))),
    schedules: all.filter((each) => each.kind === 'Schedule'),
    rollouts: all.filter((each) => each.kind === 'Rollout'),
  };
}

type AnyManifests = Awaited<ReturnType<typeof readAnyFiles>>;

export function soleRollout({ requests, schedules, rollouts }: AnyManifests): RolloutManifest {
  const [rollout, ...others] = rollouts;
  if (!rollout) throw new UsageError('The file holds no Rollout. For one cluster, use noderoll cycle -f');
  if (others.length + requests.length + schedules.length === 0) return rollout;
  throw new UsageError(`Rollout ${rollout.metadata.name} has to be the only manifest; give it a file of its own`);
}

/** For `plan -f`, which takes a Rollout too. */
export async function readPlannable(io: Io, files: readonly string[]): Promise<ValidRequest[] | RolloutManifest> {
  const all = await readWith(readRequestsAndRollouts, io, files);
  const requests = all.flatMap((each) => (each.kind === 'Rollout' ? [] : validate(each)));
  const rollouts = all.filter((each) => each.kind === 'Rollout');
  return rollouts.length > 0 ? soleRollout({ requests, rollouts, schedules: [] }) : requests;
}

async function readWith<T>(read: (bytes: Buffer, source: string) => T[], io: Io, files: readonly string[]) {
  const requests: T[] = [];
  const refusals: InputError[] = [];
  for (const file of files) {
    try {
      requests.push(...read(await readBytes(io, file), file === '-' ? 'standard input' : file));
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
export async function readBytes(io: Io, file: string, limit: number = LIMITS.bytes): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? io.stdin : (createReadStream(file) as AsyncIterable<Buffer>)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > limit) break;
    }
  } catch (cause) {
    const reason = (cause as Error).message.replace(/^E[A-Z]+: ([^,]+),.*$/s, '$1');
    throw new UsageError(`${file} cannot be read: ${reason}`, { cause });
  }
  return Buffer.concat(chunks);
}
