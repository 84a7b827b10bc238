import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cache } from './cache';
import { catalog, type ProgramName } from './catalog';
import { withProgress, type OnProgress } from './progress';
import { run } from './search';

/**
 * Unpacks the distribution's package into the cache, which needs no root and starts no service. The program has the path
 * of its data under /usr/share compiled in. That is replaced by a relative one, so it must be run from its own folder.
 */
export async function installFromDebian(
  name: ProgramName,
  { cache, env, onProgress }: { cache: Cache; env: NodeJS.ProcessEnv; onProgress: OnProgress },
): Promise<void> {
  const { name: packageName, debian } = catalog[name].package;
  await cache.install([name], async (folder) => {
    const scratch = join(folder, 'downloads');
    await mkdir(join(scratch, 'lists', 'partial'), { recursive: true });
    const own = [`Dir::State::Lists=${scratch}/lists`, `Dir::Cache=${scratch}`].flatMap((option) => ['-o', option]);
    await withProgress(`Unpacking ${packageName} with apt-get`, onProgress, async () => {
      await run('apt-get', [...own, '-qq', 'update'], { env });
      await run('apt-get', [...own, '-qq', 'download', packageName], { env, cwd: scratch });
    });
    const archive = (await readdir(scratch)).find((file) => file.endsWith('.deb')) ?? '';
    await run('dpkg-deb', ['--extract', archive, '.'], { env, cwd: scratch });
    await rename(join(scratch, 'usr'), join(folder, 'env'));
    await rm(scratch, { recursive: true });

    const bin = join(folder, 'env', 'bin');
    const program = await readFile(join(bin, packageName));
    const data = `/usr/share/${debian?.data ?? ''}`;
    for (let at = program.indexOf(data); at >= 0; at = program.indexOf(data, at)) program.write('./..', at);
    await writeFile(join(bin, name), program, { mode: 0o755 });
  });
}
