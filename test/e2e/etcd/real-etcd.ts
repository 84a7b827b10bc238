import { mkdirSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { findPrograms, type Sandbox } from '../../../sandbox';
import { freePort, LOOPBACK } from '../../../sandbox/processes/ports';
import { Supervisor } from '../../../sandbox/processes/supervisor';
import { createAuthority } from '../../contract/checks/certificates';

const SERVER_NAME = 'etcd.internal.test';
/** A member comes up well after its Node is Ready, so a cycle that waited for the Node alone would lose the quorum. */
const STARTUP_MS = 1000;

const authority = createAuthority();
const client = authority.issue(['client']);

/** Chooses the port that the members will serve on, and gives the settings of a worker that can read them. */
export async function etcdSettings() {
  const port = await freePort();
  const settings = {
    NODEROLL_ETCD_ENDPOINTS: `main=https://{{ .NodeIP }}:${port}`,
    NODEROLL_ETCD_SERVER_NAME: SERVER_NAME,
    ...{ NODEROLL_ETCD_CA_VARIABLE: 'CA', NODEROLL_ETCD_CRT_VARIABLE: 'CRT', NODEROLL_ETCD_KEY_VARIABLE: 'KEY' },
    ...{ CA: authority.cert, CRT: client.cert, KEY: client.key },
  };
  return { port, settings };
}

/**
 * A control plane laid out as by kops: a group of one in each zone, each with a tagged volume. Whichever instance has
 * the volume runs a real etcd member from it, on its own loopback address, until the moment that its machine goes down.
 */
export async function startControlPlane(sandbox: Sandbox, port: number) {
  const { aws, until } = sandbox;
  const dir = join(sandbox.dir, 'members');
  mkdirSync(dir);
  const supervisor = new Supervisor(dir);
  const { etcd: program } = await findPrograms(['etcd']);
  const server = authority.issue([SERVER_NAME]);
  const file = (name, content) => (writeFileSync(join(dir, name), content), join(dir, name));
  const tls = [
    ...[`--cert-file=${file('crt', server.cert)}`, `--key-file=${file('key', server.key)}`],
    ...[`--trusted-ca-file=${file('ca', authority.cert)}`, '--client-cert-auth'],
  ];

  const members = await Promise.all(
    aws.zones.map(async (zone) => {
      const name = zone.slice(-1);
      const volume = await addVolume(sandbox, zone, 'main', `${name}/a,b,c`);
      const peerUrl = `http://${LOOPBACK}:${await freePort()}`;
      const state = { host: undefined, process: undefined, healthy: false, mayAttach: true };
      return { name, zone, group: `control-${name}`, volume, peerUrl, ...state };
    }),
  );
  /** Each time that a machine went down: its member, and how many others were healthy. */
  const departures = [];
  let writing = false;

  async function call(member, path, body = {}, timeoutMs = 10_000) {
    const options = { ca: authority.cert, ...client, servername: SERVER_NAME, signal: AbortSignal.timeout(timeoutMs) };
    const url = `https://${member.host.privateIp}:${port}${path}`;
    return new Promise<Record<string, never>>((resolve, reject) => {
      const read = (response) => text(response).then(JSON.parse).then(resolve, reject);
      request(url, { method: 'POST', agent: false, ...options }, read)
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  }

  async function start(member) {
    const url = `https://${member.host.privateIp}:${port}`;
    const args = [
      ...[`--name=${member.name}`, `--data-dir=${join(dir, member.volume)}`, '--pre-vote', ...tls],
      ...[`--listen-client-urls=${url}`, `--advertise-client-urls=${url}`],
      ...[`--listen-peer-urls=${member.peerUrl}`, `--initial-advertise-peer-urls=${member.peerUrl}`],
      `--initial-cluster=${members.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join()}`,
    ];
    const env = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : undefined;
    const isReady = async () => 'header' in (await call(member, '/v3/kv/range', { key: btoa('any') }, 1000));
    member.process = supervisor.server({ name: member.name, program, args, env, isReady });
    await member.process.start();
    member.healthy = true;
  }

  function stop(member) {
    member.healthy = false;
    return member.process.stop();
  }

  async function boot(member, instance) {
    const attach = { VolumeId: member.volume, InstanceId: instance.id, Device: '/dev/xvdu' };
    await until(`${member.volume} attaches`, () => member.mayAttach && aws.call('ec2', 'AttachVolume', attach), {
      timeoutMs: 120_000,
      intervalMs: 100,
    });
    if (member.host) await sleep(STARTUP_MS);
    member.host = instance;
    await start(member);
  }

  const boots = [];
  aws.events.on('running', (instance) => {
    const member = members.find(({ group }) => group === instance.group);
    if (member) boots.push(boot(member, instance));
  });
  aws.events.on('stopping', ({ instance }) => {
    const member = members.find(({ host }) => host?.id === instance.id);
    if (!member) return;
    void stop(member);
    if (writing) member.mayAttach = false;
    departures.push({ name: member.name, healthy: members.filter(({ healthy }) => healthy).length });
  });

  const ROLE = 'node-role.kubernetes.io/control-plane';
  await sandbox.kubelets.addStaticPod({ name: 'kube-apiserver' }, (node) => ROLE in node.metadata.labels);
  const marks = { labels: { [ROLE]: '' }, tags: { 'k8s.io/role/control-plane': '1' } };
  await Promise.all(
    members.map(({ group, zone }) => sandbox.addGroup({ name: group, nodes: 1, zones: [zone], ...marks })),
  );
  await Promise.all(boots);

  return {
    members,
    departures,
    groups: members.map(({ group }) => group),
    nodeOf: (member) => sandbox.nodesOf(member.group)[0],
    start,
    stop,
    close: () => supervisor.close(),
    async leader() {
      const statuses = await Promise.all(members.map((member) => call(member, '/v3/maintenance/status')));
      return members[statuses.findIndex(({ header: { member_id }, leader }) => member_id === leader)];
    },
    /**
     * Writes one key after another, through each member in turn; `finish` tells what became of them. Meanwhile a member
     * that has gone down comes back only once the others have acknowledged a write without it.
     */
    keepWriting() {
      const acknowledged = [];
      writing = true;
      const done = (async () => {
        for (let serial = 0; writing; serial++, await sleep(25)) {
          const key = btoa(`key/${serial}`);
          const out = members.find(({ healthy }) => !healthy);
          const answer = await call(members[serial % 3], '/v3/kv/put', { key, value: key }, 500).catch(() => ({}));
          if (!('header' in answer)) continue;
          acknowledged.push({ key, without: out?.name });
          if (out) out.mayAttach = true;
        }
      })();
      return async function finish() {
        writing = false;
        await done;
        const range = { key: btoa('key/'), range_end: btoa('key0') };
        const copies = await Promise.all(members.map((member) => call(member, '/v3/kv/range', range)));
        const held = copies.map(({ kvs }) => new Set((kvs as { key: string }[]).map(({ key }) => key)));
        return { acknowledged, missing: acknowledged.filter(({ key }) => !held.every((keys) => keys.has(key))) };
      };
    },
  };
}

export async function addVolume({ aws }: Sandbox, zone, etcd, membership, cluster = 'sandbox') {
  const Tags = [
    { Key: `k8s.io/etcd/${etcd}`, Value: membership },
    { Key: 'KubernetesCluster', Value: cluster },
  ];
  const volume = { AvailabilityZone: zone, Size: 20, TagSpecifications: [{ ResourceType: 'volume', Tags }] };
  return (await aws.call('ec2', 'CreateVolume', volume)).VolumeId as string;
}
