import { createHash } from 'node:crypto';
import { chmod, mkdir, open, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Cache } from './cache';
import { catalog, type ProgramName } from './catalog';
import { withProgress, type OnProgress } from './progress';
import { run } from './search';

const DOWNLOAD_TIMEOUT_MS = 15 * 60_000;

/** Installs the maker's own build, if its SHA-256 digest is the one that the maker publishes beside it. */
export async function installRelease(
  name: ProgramName,
  { cache, env, onProgress }: { cache: Cache; env: NodeJS.ProcessEnv; onProgress: OnProgress },
): Promise<void> {
  const platform = { os: process.platform, arch: process.arch === 'x64' ? 'amd64' : process.arch };
  const release = catalog[name].release?.(platform);
  if (!release) throw new Error(`there is no release to download for ${platform.os}/${platform.arch}`);

  const mirror = env.NODEROLL_SANDBOX_MIRROR?.replace(/\/?$/, '/');
  const locate = (url: string) => (mirror && mirror !== '/' ? url.replace('https://', mirror) : url);
  const url = locate(release.url);

  await cache.install([name], async (folder) => {
    const scratch = join(folder, 'downloads');
    const target = join(folder, 'env', 'bin');
    await Promise.all([mkdir(scratch), mkdir(target, { recursive: true })]);

    const file = join(scratch, basename(url));
    const expected = await publishedDigest(locate(release.checksums), basename(url));
    const actual = await withProgress(`Downloading ${url}`, onProgress, () => download(url, file));
    if (actual !== expected) throw new Error(`${url} has checksum ${actual}, but ${expected} was published`);

    if (release.member) await run('tar', ['-xzf', file, '-C', scratch, release.member]);
    await rename(release.member ? join(scratch, release.member) : file, join(target, name));
    await chmod(join(target, name), 0o755);
    await rm(scratch, { recursive: true });
  });
}

async function get(url: string): Promise<Response> {
  const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) }).catch((cause: unknown) => {
    throw new Error(`${url} could not be reached`, { cause });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response;
}

async function publishedDigest(url: string, file: string): Promise<string> {
  for (const line of (await (await get(url)).text()).split('\n')) {
    const [, digest, named = file] = /^([0-9a-f]{64})(?:\s+\*?(\S+))?$/.exec(line.trim()) ?? [];
    if (digest && named === file) return digest;
  }
  throw new Error(`${url} has no checksum for ${file}`);
}

/** Returns the file's SHA-256 digest. */
async function download(url: string, path: string): Promise<string> {
  const { body } = await get(url);
  const hash = createHash('sha256');
  const file = await open(path, 'w');
  try {
    for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
      hash.update(chunk);
      await file.appendFile(chunk);
    }
  } finally {
    await file.close();
  }
  return hash.digest('hex');
}
