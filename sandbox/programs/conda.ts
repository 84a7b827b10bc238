import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Cache } from './cache';
import { catalog, condaSpecs, type ProgramName } from './catalog';
import { withProgress, type OnProgress } from './progress';
import { executablesIn, run } from './search';

export function findConda(env: NodeJS.ProcessEnv): string | undefined {
  return ['micromamba', 'mamba', 'conda'].flatMap((name) => executablesIn(env.PATH, name))[0];
}

/** Splits programs into sets that can share an environment. */
export function condaSets(names: readonly ProgramName[]): ProgramName[][] {
  const isPython = (name: ProgramName) => catalog[name].package.python === true;
  const sets = [names.filter((name) => !isPython(name)), ...names.filter(isPython).map((name) => [name])];
  return sets.filter((set) => set.length > 0);
}

export async function installWithConda(
  conda: string,
  names: readonly ProgramName[],
  { cache, env, onProgress }: { cache: Cache; env: NodeJS.ProcessEnv; onProgress: OnProgress },
): Promise<void> {
  const specs = condaSpecs(names);
  const message = `Installing ${specs.join(', ')} from conda-forge with ${basename(conda)}`;
  await cache.install(names, async (folder) => {
    // Downloads are private too: conda's shared package folder is not safe for two installations at once.
    const downloads = join(folder, 'downloads');
    const args = ['create', '--yes', '--quiet', '--prefix', join(folder, 'env')];
    await withProgress(message, onProgress, () =>
      run(conda, [...args, '--override-channels', '--channel', 'conda-forge', ...specs], {
        env: { ...env, CONDA_PKGS_DIRS: downloads },
        maxBuffer: 64 * 1024 * 1024,
      }),
    );
    await rm(downloads, { recursive: true, force: true });
  });
}
