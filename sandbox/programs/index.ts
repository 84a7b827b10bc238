import { basename } from 'node:path';
import { Cache } from './cache';
import { catalog, condaSpecs, type ProgramName } from './catalog';
import { condaSets, findConda, installWithConda } from './conda';
import { installFromDebian } from './debian';
import { installRelease } from './download';
import type { OnProgress } from './progress';
import { executablesIn, findOnPath } from './search';

export { SANDBOX_PROGRAMS, type ProgramName } from './catalog';
export type { OnProgress } from './progress';

export interface FindOptions {
  /** Default: silence. */
  onProgress?: OnProgress;
  /** Where PATH and the NODEROLL_SANDBOX_* settings are read. Default: `process.env`. */
  env?: NodeJS.ProcessEnv;
}

export class MissingProgramsError extends Error {
  override readonly name = 'MissingProgramsError';

  constructor(
    readonly programs: ProgramName[],
    attempts: string[],
  ) {
    super(
      [
        `Could not find or install ${programs.join(', ')}.`,
        ...attempts.map((attempt) => `  ${attempt}`),
        'Install micromamba, mamba or conda and try again, or install the programs yourself and name their folder:',
        `  micromamba create --prefix DIR --channel conda-forge ${condaSpecs(programs).join(' ')}`,
        '  export NODEROLL_SANDBOX_BIN=DIR/bin',
      ].join('\n'),
    );
  }
}

/**
 * Returns the path of each program. It looks in NODEROLL_SANDBOX_BIN, on PATH and in the cache; what is still missing is
 * installed into the cache, from conda-forge or Debian, or else from the maker's releases.
 */
export async function findPrograms<const Name extends ProgramName>(
  names: readonly Name[],
  { onProgress = () => undefined, env = process.env }: FindOptions = {},
): Promise<Record<Name, string>> {
  const cache = new Cache(env);
  const provided = new Map<Name, string | undefined>();
  await Promise.all(
    names.map(async (name) => {
      provided.set(name, executablesIn(env.NODEROLL_SANDBOX_BIN, name)[0] ?? (await findOnPath(name, env)));
    }),
  );
  const pathOf = (name: Name) => provided.get(name) ?? cache.find(name);
  const missing = () => names.filter((name) => pathOf(name) === undefined);

  const attempts: string[] = [];
  const failed = (what: string) => (error: unknown) => {
    const attempt = `${what}: ${(error as Error).message.trim().split('\n').at(-1) ?? ''}`;
    attempts.push(attempt);
    onProgress(attempt);
  };

  const isDebians = (name: Name) => catalog[name].package.debian !== undefined;
  for (const name of missing().filter(isDebians)) {
    await installFromDebian(name, { cache, env, onProgress }).catch(failed('apt-get failed'));
  }
  const conda = findConda(env);
  if (conda) {
    for (const set of condaSets(missing().filter((name) => !isDebians(name)))) {
      await installWithConda(conda, set, { cache, env, onProgress }).catch(failed(`${basename(conda)} failed`));
    }
  }
  await Promise.all(
    missing().map((name) => installRelease(name, { cache, env, onProgress }).catch(failed(`No download of ${name}`))),
  );

  if (missing().length > 0) throw new MissingProgramsError(missing(), attempts);
  return Object.fromEntries(names.map((name) => [name, pathOf(name)])) as Record<Name, string>;
}
