import type { V1Pod, V1Secret } from '@kubernetes/client-node';
import type { Pod } from '../../model/clients/kubernetes';
import type { Quorum, Sidecar } from '../../model/etcd/quorum';
import { type DruidEtcd, druidQuorum, isMemberOf } from '../../model/etcd/druid';
import { unique } from '../../model/runtime/lists';
import { toPod } from '../clients/kubernetes/convert';
import { failedWith } from '../clients/kubernetes/transport';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { ask, NoAnswer, type Peer } from './http';

const DRUID_API = '/apis/druid.gardener.cloud/v1alpha1';

/** The etcds that have a member among these pods. */
export async function findDruids(task: Task, pods: Pod[]): Promise<Quorum[]> {
  const stateful = pods.filter(({ owner }) => owner?.kind === 'StatefulSet');
  const etcds = await listEtcds(task, unique(stateful.map(({ namespace }) => namespace)));
  const hosted = etcds.filter((etcd) => stateful.some((pod) => isMemberOf(etcd, pod)));
  return Promise.all(hosted.map((etcd) => readQuorum(task, etcd)));
}

/** Those with these keys that still exist. */
export async function readDruids(task: Task, keys: string[]): Promise<Quorum[]> {
  const read = async (key: string) => {
    const [, namespace = '', name = ''] = key.split('/');
    const etcd = await task.cluster.api.find<DruidEtcd>(`${DRUID_API}/namespaces/${namespace}/etcds/${name}`);
    // A hibernating etcd is scaled to nothing, and no member will be back.
    return etcd && etcd.spec?.replicas !== 0 ? [await readQuorum(task, etcd)] : [];
  };
  return (await Promise.all(keys.map(read))).flat();
}

async function listEtcds({ cluster: { api } }: Task, namespaces: string[]): Promise<DruidEtcd[]> {
  if (namespaces.length === 0) return [];
  try {
    // Anybody may ask whether an API exists, so a cluster without etcd-druid needs no permission for it.
    await api.send('GET', DRUID_API);
    const list = (namespace: string) =>
      api.list(`${DRUID_API}/namespaces/${namespace}/etcds`, (etcd: DruidEtcd) => etcd);
    return (await Promise.all(namespaces.map(list))).flatMap(({ items }) => items);
  } catch (error) {
    if (failedWith(error, 404)) return [];
    throw error;
  }
}

/** The pods are read from the API server: a watched copy may not yet show that one has failed. */
async function readQuorum({ cluster }: Task, etcd: DruidEtcd): Promise<Quorum> {
  const convert = (raw: V1Pod) => ({ ...toPod(raw), address: raw.status?.podIP });
  const { items } = await cluster.api.list(`/api/v1/namespaces/${etcd.metadata.namespace}/pods`, convert);
  const nodes = await cluster.nodes.view();
  return druidQuorum(etcd, items, (name) => nodes.at(name)[0]);
}

/** Takes a full snapshot, and returns why it could not, if it could not. With no healthy member there is none to take. */
export async function takeSnapshot(task: Task, { members, sidecar }: Quorum): Promise<string | undefined> {
  const healthy = members.filter(({ problem }) => problem === undefined);
  // A follower would only pass the request on to the leader.
  const member = healthy.find(({ leader }) => leader) ?? healthy[0];
  if (!sidecar || !member) return undefined;
  if (!member.address) return `${member.name} has no address`;
  const host = member.address.includes(':') ? `[${member.address}]` : member.address;
  const peer: Peer = {
    origin: `${sidecar.tls ? 'https' : 'http'}://${host}:${sidecar.port}`,
    tls: { ca: await authorityOf(task, sidecar) },
    serverNames: [sidecar.tls?.serverName ?? member.address],
    timeoutMs: task.settings.etcdSnapshotTimeoutMs,
  };
  try {
    // Never with final=true, which tells Gardener that this etcd is being given up.
    const { status } = await ask(peer, 'GET', '/snapshot/full', task.signal);
    return status === 200 ? undefined : `the sidecar of ${member.name} answered ${status}`;
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return `the sidecar of ${member.name}: ${error.message}`;
  }
}

/** Only from the etcd's own namespace, whichever the resource names. */
async function authorityOf({ cluster }: Task, { namespace, tls }: Sidecar): Promise<string | undefined> {
  if (!tls) return undefined;
  const path = `/api/v1/namespaces/${namespace}/secrets/${encodeURIComponent(tls.caSecret)}`;
  const { data = {} } = (await cluster.api.find<V1Secret>(path)) ?? {};
  const found = tls.caKeys.flatMap((key) => data[key] ?? []);
  if (found.length > 0) return found.map((encoded) => Buffer.from(encoded, 'base64').toString()).join('\n');
  throw new Refusal(
    `Secret ${namespace}/${tls.caSecret} has no ${tls.caKeys.join(' or ')} to verify etcd's sidecar with. Correct tlsCASecretRef.`,
  );
}
