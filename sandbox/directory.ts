import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export interface Directory {
  root: string;
  /** Databases, keys and the programs' configuration. */
  data: string;
  logs: string;
  kubeconfig: string;
  callLog: string;
  /** The file appears whole, so its presence tells a script that the sandbox is ready. */
  writeEnv(env: Record<string, string>): Promise<void>;
  release(): Promise<void>;
}

/**
 * Takes over a folder, or makes a temporary one that `release` removes. What an earlier sandbox left in it is cleared,
 * because the simulated AWS that its nodes and workflows refer to has gone. Other files are left alone.
 */
export async function claimDirectory(dir: string | undefined): Promise<Directory> {
  const root = dir === undefined ? await mkdtemp(join(tmpdir(), 'noderoll-sandbox-')) : resolve(dir);
  const data = join(root, 'sandbox-data');
  const logs = join(root, 'sandbox-logs');
  const callLog = join(root, 'aws-calls.jsonl');
  const envFile = join(root, 'env');
  const pidFile = join(data, 'pid');

  const owner = Number(await readFile(pidFile, 'utf8').catch(() => 0));
  if (owner > 0 && isAlive(owner)) {
    throw new Error(`${root} is in use by the sandbox in process ${owner}. If that is no sandbox, delete ${pidFile}.`);
  }
  await Promise.all([data, logs].map((folder) => rm(folder, { recursive: true, force: true })));
  await rm(envFile, { force: true });
  await mkdir(logs, { recursive: true });
  await mkdir(data, { mode: 0o700 });
  await Promise.all([writeFile(pidFile, String(process.pid)), writeFile(callLog, '')]);

  return {
    root,
    data,
    logs,
    callLog,
    kubeconfig: join(data, 'kubeconfig'),
    async writeEnv(env) {
      const lines = Object.entries(env).map(([key, value]) => `export ${key}=${quoteForShell(value)}\n`);
      await writeFile(join(data, 'env'), lines.join(''));
      await rename(join(data, 'env'), envFile);
    },
    release: () => rm(dir === undefined ? root : pidFile, { recursive: true, force: true }),
  };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function quoteForShell(value: string): string {
  return /^[\w@%+=:,./-]+$/.test(value) ? value : `'${value.replaceAll("'", `'\\''`)}'`;
}
