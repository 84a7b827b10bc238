import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { until, type Sandbox } from '../../../sandbox';
import { Kube } from '../../../sandbox/kubernetes/client';

export function proxyCases(current: () => Sandbox) {
  const clients = [];
  afterAll(() => clients.forEach((client) => client.close()));

  function connect(name, token?) {
    const sandbox = current();
    const { clusters, users } = parse(readFileSync(sandbox.proxy.kubeconfig(name, token), 'utf8'));
    const ca = Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64').toString();
    const client = new Kube({ url: clusters[0].cluster.server, ca, token: users[0].user.token });
    clients.push(client);
    const maps = '/api/v1/namespaces/default/configmaps';
    return {
      ...sandbox,
      client,
      maps,
      mine: (call) => call.client === name,
      write: () => client.create(maps, { metadata: { name } }),
      isWritten: async () => (await sandbox.kube.find(`${maps}/${name}`)) !== undefined,
    };
  }

  test.concurrent.each([
    ['server-error', { status: 500 }, false],
    ['throttle', { status: 429 }, false],
    ['unreachable', { code: 'ECONNRESET' }, false],
    ['lost-reply', { code: 'ECONNRESET' }, true],
  ])('%s strikes one client and spares another', async (kind, error, applied) => {
    const { proxy, mine, write, isWritten, maps } = connect(kind);
    proxy.faults.inject(kind, mine);

    await expect(write()).rejects.toMatchObject(error);
    await connect(`beside-${kind}`).write();

    expect(await isWritten()).toBe(applied);
    expect(proxy.calls.filter(mine)).toMatchObject([
      { method: 'POST', path: maps, body: { metadata: { name: kind } } },
    ]);
  });

  test.concurrent.each(['before', 'after'])('a call can be held %s it has its effect', async (point) => {
    const { proxy, mine, write, isWritten } = connect(`held-${point}`);
    const hold = proxy.faults.hold(mine, point);

    const writing = write();
    await hold.reached;
    expect(await isWritten()).toBe(point === 'after');

    hold.release();
    await writing;
    expect(await isWritten()).toBe(true);
  });

  test.concurrent('a dropped watch is resumed', async () => {
    const { proxy, client, maps, mine, write } = connect('watcher');
    const mirror = await client.watch(maps);
    const watches = () => proxy.calls.filter((call) => mine(call) && call.query.watch && call.status === 200);
    await until('the watch is open', () => watches().length === 1);

    expect(proxy.dropWatches('watcher')).toBe(1);
    await write();

    await until('the write is seen', () => mirror.get('default/watcher') && watches().length === 2);
  });

  test.concurrent("a client with a service account's token is subject to RBAC", async () => {
    const { kube } = current();
    const accounts = '/api/v1/namespaces/default/serviceaccounts';
    await kube.create(accounts, { metadata: { name: 'nobody' } });
    const { status } = await kube.create(`${accounts}/nobody/token`, { spec: {} });

    await expect(connect('nobody', status.token).write()).rejects.toMatchObject({ status: 403 });
  });
}
