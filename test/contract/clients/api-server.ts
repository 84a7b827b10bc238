import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createAuthority } from '../checks/certificates';

const authority = createAuthority();
const cleanUps = [];
afterAll(() => cleanUps.forEach((cleanUp) => cleanUp()));

/** Writes files, given by their paths, into a new folder. Anything but text is written as JSON. */
export function folderWith(files) {
  const dir = mkdtempSync(join(tmpdir(), 'noderoll-kubeconfig-'));
  cleanUps.push(() => rmSync(dir, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o700 });
  }
  return dir;
}

export const kubeconfigOf = (name, cluster, user = {}) => ({
  ...{ apiVersion: 'v1', kind: 'Config', 'current-context': name },
  clusters: [{ name, cluster }],
  users: [{ name, user }],
  contexts: [{ name, context: { cluster: name, user: name } }],
});

/** Starts a server on loopback, until the file's tests end. Gives its port. */
export async function listen(server, host = '127.0.0.1') {
  await once(server.listen(0, host), 'listening');
  cleanUps.push(() => server.close().closeAllConnections());
  return server.address().port;
}

/** A scripted API server, for answers that a real one cannot be made to give. `answer` returns a body, or writes one. */
export async function serve(answer: (request, response) => unknown = () => ({})) {
  const requests = [];
  const port = await listen(
    createServer(authority.issue(['127.0.0.1']), (incoming, response) => {
      const { pathname: path, searchParams } = new URL(incoming.url, 'https://127.0.0.1');
      const request = { path, query: Object.fromEntries(searchParams), headers: incoming.headers };
      requests.push(request);
      const body = answer(request, response);
      if (!response.headersSent) response.end(JSON.stringify(body));
    }),
  );
  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': btoa(authority.cert) };
  return { requests, port, cluster, kubeconfig: join(folderWith({ config: kubeconfigOf('c', cluster) }), 'config') };
}
