import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { promisify } from 'node:util';
import { catalog, type ProgramName } from './catalog';

export const run = promisify(execFile);

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Every executable of that name in a PATH-like list of folders, in order. */
export function executablesIn(folders: string | undefined, name: string): string[] {
  return (folders ?? '')
    .split(delimiter)
    .filter((folder) => folder !== '')
    .map((folder) => resolve(folder, name))
    .filter(isExecutable);
}

/** The first copy on PATH whose version will do. */
export async function findOnPath(name: ProgramName, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const { versionArgs, accepts } = catalog[name];
  // A kubectl dispatcher asks the current cluster for its version, so it is given no cluster.
  const options = { env: { ...env, KUBECONFIG: '/dev/null' }, timeout: 20_000 };
  for (const path of executablesIn(env.PATH, name)) {
    const printed = await run(path, versionArgs, options).catch(() => undefined);
    if (printed && accepts.test(`${printed.stdout}\n${printed.stderr}`)) return path;
  }
  return undefined;
}
