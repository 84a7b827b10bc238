import { execFile } from 'node:child_process';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { readCurrentContext } from '../../../activities/clients/kubernetes/kubeconfig';
import { Transport } from '../../../activities/clients/kubernetes/transport';
import { findPrograms } from '../../../sandbox/programs';
import { folderWith, kubeconfigOf, listen, serve } from './api-server';

let program;
beforeAll(async () => ({ kubectl: program } = await findPrograms(['kubectl'])));

async function kubectl(env, ...args) {
  return (await promisify(execFile)(program, args, { env: { PATH: process.env.PATH, ...env } })).stdout;
}

describe('the current context is that of kubectl config view', () => {
  const named = (name, server = name) => kubeconfigOf(name, { server: `https://${server}.invalid` }, { token: server });
  const { contexts, clusters, users } = named('a');
  const dir = folderWith({
    a: named('a'),
    b: named('b'),
    'other-a': kubeconfigOf('a', { server: 'https://other.invalid', 'tls-server-name': 'x' }, { as: 'other' }),
    'no-choice': { ...named('a'), 'current-context': '' },
    'choose-b': { 'current-context': 'b' },
    contexts: { 'current-context': 'a', contexts },
    clusters: { clusters, contexts: null },
    users: { users },
    anonymous: { ...named('a'), contexts: [{ name: 'a', context: { cluster: 'a' } }] },
    'half-done': { clusters: [{ name: 'unused', cluster: {} }] },
    empty: '',
    '.kube/config': named('home'),
  });

  async function compare(names, explicit?) {
    const KUBECONFIG = names.replace(/[^:]+/g, (name) => join(dir, name));
    const env = { HOME: dir, KUBECONFIG };
    const path = explicit && join(dir, explicit);
    const theirs = await kubectl(
      env,
      'config',
      'view',
      '--minify',
      '--raw',
      '-o=json',
      `--kubeconfig=${path ?? ''}`,
    ).then(JSON.parse, () => undefined);
    return [() => readCurrentContext(path, env), theirs] as const;
  }

  test.each([
    ['a:b'],
    ['b:a'],
    ['a:other-a'],
    ['other-a:a'],
    ['missing:b'],
    [':b::a:'],
    ['a:a'],
    ['empty:a'],
    ['no-choice:b'],
    ['choose-b:a:b'],
    ['contexts:clusters:users'],
    ['anonymous'],
    ['half-done:a'],
    [''],
    ['a', 'b'],
  ])('with KUBECONFIG=%s and the flag %s', async (names, explicit = undefined) => {
    const [ours, theirs] = await compare(names, explicit);
    expect(ours()).toEqual({ cluster: theirs.clusters[0].cluster, user: theirs.users?.[0].user ?? {} });
  });

  test.each([
    ['choose-b:a', undefined, /no context named "b"/],
    ['contexts', undefined, /no cluster named "a"/],
    ['contexts:clusters', undefined, /no user named "a"/],
    ['a', 'missing', /missing cannot be read: ENOENT/],
  ])('both refuse KUBECONFIG=%s with the flag %s', async (names, explicit, message) => {
    const [ours, theirs] = await compare(names, explicit);
    expect(theirs).toBeUndefined();
    expect(ours).toThrow(message);
  });

  test.each(['missing', 'no-choice'])("neither falls back from KUBECONFIG=%s on the user's own file", async (names) => {
    const [ours, theirs] = await compare(names);
    expect([ours(), theirs]).toEqual([undefined, undefined]);
  });
});

describe('a server sees the credentials that kubectl sends', () => {
  const apiVersion = 'client.authentication.k8s.io/v1beta1';
  const exec = { apiVersion, command: './bin/plugin', env: [{ name: 'WHO', value: 'plugin' }] };
  const plugin = `#!/bin/sh
    case "$KUBERNETES_EXEC_INFO" in *v1beta1*) ;; *) exit 1;; esac
    echo '{"apiVersion":"${apiVersion}","kind":"ExecCredential","status":{"token":"'$WHO'"}}'`;

  test.each([
    ['a token file beside the kubeconfig', { tokenFile: 'token' }, 'from-file'],
    ['a token and a token file', { token: 'inline', tokenFile: 'token' }, 'from-file'],
    ['a plugin beside the kubeconfig', { exec }, 'plugin'],
    ['a token and a plugin', { token: 'inline', exec: { ...exec, command: './absent' } }, 'inline'],
    ['impersonation', { token: 'inline', as: 'ops', 'as-uid': '7', 'as-groups': ['a', 'b'] }, 'inline'],
  ])('for %s', async (_name, user, token) => {
    const { cluster, requests } = await serve();
    const dir = folderWith({ config: kubeconfigOf('c', cluster, user), token: 'from-file\n', 'bin/plugin': plugin });
    const transport = new Transport(join(dir, 'config'));

    await kubectl({ HOME: dir, KUBECONFIG: join(dir, 'config') }, 'get', '--raw', '/version');
    await transport.send('GET', '/version').finally(() => transport.close());

    const [theirs, ours] = requests.map(({ headers }) =>
      Object.fromEntries(Object.entries(headers).filter(([name]) => /^(authorization|impersonate-)/.test(name))),
    );
    expect(ours).toEqual(theirs);
    expect(ours.authorization).toBe(`Bearer ${token}`);
  });
});

test("a server's URL may end in a slash", async () => {
  const { cluster, requests } = await serve();
  const config = kubeconfigOf('c', { ...cluster, server: `${cluster.server}/` });
  const transport = new Transport(join(folderWith({ config }), 'config'));
  await transport.send('GET', '/version').finally(() => transport.close());
  expect(requests).toMatchObject([{ path: '/version' }]);
});

test('requests go through a proxy', async () => {
  const { cluster, port } = await serve(() => ({ major: '1' }));
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(port, '127.0.0.1')).pipe(socket);
  });
  const config = kubeconfigOf('c', { ...cluster, 'proxy-url': `http://127.0.0.1:${await listen(proxy)}` });

  expect(await new Transport(join(folderWith({ config }), 'config')).send('GET', '/version')).toEqual({ major: '1' });
  expect(tunnels).toEqual([`127.0.0.1:${port}`]);
});

test.each([
  ['users:\n- name: a\n  user: {token: "s3cret', /line 3 is not valid YAML/],
  ['users:\n- name: a\n  user: {token: [s3cret]}', /users\.0\.user\.token has the wrong type/],
])('a broken file is refused, and not quoted', (config, message) => {
  const read = () => readCurrentContext(join(folderWith({ config }), 'config'), {});
  expect(read).toThrow(message);
  expect(read).not.toThrow(/s3cret/);
});
