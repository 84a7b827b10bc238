import { createServer } from 'node:https';
import { takeSnapshot } from '../../../activities/etcd/druid';
import { askMember } from '../../../activities/etcd/members';
import { druidQuorum } from '../../../model/etcd/druid';
import { createAuthority } from '../checks/certificates';
import { listen } from '../clients/api-server';

const ANSWER = { header: { member_id: '1' }, health: 'true', members: [{}] };
/** On loopback, and not the address that kops' certificates bear. */
const NODE = '127.0.0.2';
const { signal } = new AbortController();

const serve = (tls) =>
  listen(
    createServer(tls, (_, response) => response.end(JSON.stringify(ANSWER))),
    NODE,
  );

describe('etcd on a control-plane node', () => {
  const [shared, own] = [createAuthority(), createAuthority()];
  const variablesOf = (authority, suffix) => {
    const { cert, key } = authority.issue(['client']);
    return { [`CA${suffix}`]: authority.cert, [`CRT${suffix}`]: cert, [`KEY${suffix}`]: key };
  };
  beforeAll(() => Object.assign(process.env, variablesOf(shared, ''), variablesOf(own, '_CILIUM_2')));

  async function ask(name, authority, hosts, etcdServerName?) {
    const port = await serve({ ...authority.issue(hosts), ca: authority.cert, requestCert: true });
    const endpoint = `https://{{ .NodeIP }}:${port}`;
    const variables = { etcdCaVariable: 'CA', etcdCrtVariable: 'CRT', etcdKeyVariable: 'KEY' };
    return askMember({ signal, settings: { ...variables, etcdServerName } }, { name, endpoint }, NODE);
  }

  test.each([NODE, '127.0.0.1'])('is trusted with a certificate for %s', async (host) => {
    expect(await ask('main', shared, ['etcd-a', host])).toMatchObject({ is: 'answered', problem: undefined });
  });

  test.each([
    ['10.0.0.9', undefined],
    ['127.0.0.1', 'etcd.internal'],
  ])('is not trusted with one for %s, if the server name is %s', async (host, serverName) => {
    expect(await ask('main', shared, [host], serverName)).toMatchObject({ why: expect.stringMatching(/another host/) });
  });

  test('may have an authority and a client certificate of its own', async () => {
    expect(await ask('cilium-2', own, [NODE])).toMatchObject({ is: 'answered', problem: undefined });
    expect(await ask('events', own, [NODE])).toMatchObject({ why: expect.stringMatching(/not trusted/) });
  });
});

describe("etcd-druid's sidecar", () => {
  const authority = createAuthority();

  async function snapshot(key, dataKey?) {
    const port = await serve(authority.issue(['e-client.ns']));
    const backup = { port, store: {}, tls: { tlsCASecretRef: { name: 'ca', dataKey } } };
    const { sidecar } = druidQuorum(
      { metadata: { namespace: 'ns', name: 'e' }, spec: { backup } },
      [],
      () => undefined,
    );
    const api = { find: async () => ({ data: { [key]: btoa(authority.cert) } }) };
    const task = { signal, cluster: { api }, settings: { etcdSnapshotTimeoutMs: 60_000 } };
    return takeSnapshot(task, { sidecar, members: [{ name: 'e-0', address: NODE }] });
  }

  test.each([['ca.crt'], ['bundle.crt'], ['other', 'other']])(
    'is verified by the key %s',
    async (key, dataKey = undefined) => {
      expect(await snapshot(key, dataKey)).toBeUndefined();
    },
  );

  test('is verified only by the key that the resource names', async () => {
    await expect(snapshot('bundle.crt', 'other')).rejects.toThrow('Secret ns/ca has no other');
  });
});
