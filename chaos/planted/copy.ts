import { execFile } from 'node:child_process';
import { cp, mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ModuleKind, ScriptTarget, transpileModule } from 'typescript';
import type { PlantedFault } from './faults';

const ROOT = join(__dirname, '..', '..', '..');
const BUNDLES = ['dist/workflow-bundle.js', 'dist/rollout-bundle.js'];

const compiledOf = (source: string) => join('dist', source.replace(/\.ts$/, '.js'));

/** A copy of the built project, into which one fault at a time is put. */
export class ProjectCopy {
  private constructor(readonly dir: string) {}

  static async create(): Promise<ProjectCopy> {
    const dir = await mkdtemp(join(tmpdir(), 'noderoll-faults-'));
    const entries = (await readdir(ROOT)).filter((name) => name !== 'node_modules' && !name.startsWith('.'));
    await Promise.all(entries.map((name) => cp(join(ROOT, name), join(dir, name), { recursive: true })));
    await symlink(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
    return new ProjectCopy(dir);
  }

  /** Tests load the source and workers the build, so both are changed. Types are not checked. */
  async withFault<T>({ edits }: PlantedFault, work: () => Promise<T>): Promise<T> {
    const files = edits.map(([file]) => file);
    try {
      for (const [file, text, replacement] of edits) {
        const source = (await readFile(join(this.dir, file), 'utf8')).replace(text, () => replacement);
        const compilerOptions = { module: ModuleKind.CommonJS, target: ScriptTarget.ES2023 };
        await writeFile(join(this.dir, file), source);
        await writeFile(join(this.dir, compiledOf(file)), transpileModule(source, { compilerOptions }).outputText);
      }
      if (files.some((file) => /^(workflows|model)\//.test(file))) await this.node('scripts/finish-build.js');
      return await work();
    } finally {
      for (const file of [...files, ...files.map(compiledOf), ...BUNDLES])
        await cp(join(ROOT, file), join(this.dir, file));
    }
  }

  /** Runs Node.js in the copy, and throws if it fails. */
  node(...args: string[]): Promise<unknown> {
    return promisify(execFile)(process.execPath, args, { cwd: this.dir, maxBuffer: 2 ** 28 });
  }

  remove(): Promise<void> {
    return rm(this.dir, { recursive: true });
  }
}
