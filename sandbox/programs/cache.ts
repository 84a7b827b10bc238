import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import { catalog, type ProgramName } from './catalog';
import { isExecutable } from './search';

/**
 * The per-user store of installed programs.
 *
 * It needs no lock. Every installation fills a folder of its own, and a program becomes visible only through a link that
 * is renamed into place once the installation is whole. Of two processes that install at once, both succeed; one that is
 * killed leaves a folder that nothing points to.
 */
export class Cache {
  readonly dir: string;

  constructor(env: NodeJS.ProcessEnv) {
    const base = env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache');
    this.dir = resolve(env.NODEROLL_SANDBOX_CACHE || join(base, 'noderoll'));
  }

  find(name: ProgramName): string | undefined {
    const path = join(this.linkTo(name), name);
    return isExecutable(path) ? path : undefined;
  }

  /** Runs `fill` on a new folder, in which it must create `env/bin/<name>` for every name, and publishes the result. */
  async install(names: readonly ProgramName[], fill: (folder: string) => Promise<void>): Promise<void> {
    await mkdir(join(this.dir, 'installed'), { recursive: true });
    const folder = await mkdtemp(join(this.dir, 'installed', 'set-'));
    const bin = join(folder, 'env', 'bin');
    try {
      await fill(folder);
      const absent = names.filter((name) => !existsSync(join(bin, name)));
      if (absent.length > 0) throw new Error(`the installation did not contain ${absent.join(', ')}`);
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
    for (const name of names) {
      const draft = `${this.linkTo(name)}.${basename(folder)}`;
      await symlink(relative(this.dir, bin), draft);
      await rename(draft, this.linkTo(name));
    }
  }

  private linkTo(name: ProgramName): string {
    return join(this.dir, `${name}-${catalog[name].package.version}`);
  }
}
