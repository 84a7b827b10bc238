import { generateKeyPair, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, LOOPBACK } from '../processes/ports';
import type { Server, Supervisor } from '../processes/supervisor';
import { Kube, type Access } from './client';
import { writeKubeconfig } from './kubeconfig';

export interface ControlPlaneOptions {
  programs: Record<'etcd' | 'kube-apiserver' | 'kube-controller-manager' | 'kube-scheduler', string>;
  dataDir: string;
  /** Where to write the administrator's kubeconfig. */
  kubeconfig: string;
  /** The scheduler weighs its scores as in any cluster, so that a preferred node is only one of them. */
  plainScores: boolean;
}

export interface ControlPlane {
  apiServer: Server;
  admin: Access;
  /** The private key of the certificate in `admin.ca`, in PEM. */
  servingKey: string;
  /** Starts the controller manager and the scheduler. */
  startControllers: () => Promise<void>;
}

const CONTROLLERS = [
  ...['deployment', 'replicaset', 'statefulset', 'daemonset', 'job', 'disruption', 'endpointslice'],
  ...['podgc', 'garbagecollector', 'serviceaccount', 'namespace', 'clusterrole-aggregation'],
  ...['horizontalpodautoscaling', 'resourcequota'],
  ...['nodelifecycle', 'taint-eviction-controller', 'persistentvolume-binder', 'pv-protection', 'pvc-protection'],
];

export async function startControlPlane(supervisor: Supervisor, options: ControlPlaneOptions): Promise<ControlPlane> {
  const [etcdPort, peerPort] = await Promise.all([freePort(), freePort()]);
  const etcdUrl = `http://${LOOPBACK}:${etcdPort}`;
  // The API server waits for etcd by itself.
  const [, controlPlane] = await Promise.all([
    startEtcd(supervisor, options, etcdUrl, `http://${LOOPBACK}:${peerPort}`),
    startApiServer(supervisor, options, etcdUrl),
  ]);
  writeKubeconfig(options.kubeconfig, controlPlane.admin);
  const startControllers = async () => {
    await Promise.all([startControllerManager(supervisor, options), startScheduler(supervisor, options)]);
  };
  return { ...controlPlane, startControllers };
}

function startEtcd(supervisor: Supervisor, { programs, dataDir }: ControlPlaneOptions, url: string, peerUrl: string) {
  const args = [
    `--data-dir=${join(dataDir, 'etcd')}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    '--unsafe-no-fsync',
    // The API server cannot ask this etcd for its progress, and without it the watch cache of a quiet collection lags.
    '--experimental-watch-progress-notify-interval=1s',
  ];
  const isReady = async () => (await (await fetch(`${url}/health`)).text()).includes('true');
  const env = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : undefined;
  return supervisor.server({ name: 'etcd', program: programs.etcd, args, env, isReady }).start();
}

async function startApiServer(
  supervisor: Supervisor,
  { programs, dataDir }: ControlPlaneOptions,
  etcdUrl: string,
): Promise<Omit<ControlPlane, 'startControllers'>> {
  const port = await freePort();
  const token = randomBytes(16).toString('hex');
  const tokenFile = join(dataDir, 'tokens.csv');
  const signingKeyFile = join(dataDir, 'service-accounts.key');
  const { privateKey } = await promisify(generateKeyPair)('ec', { namedCurve: 'P-256' });
  await writeFile(tokenFile, `${token},admin,admin,system:masters\n`, { mode: 0o600 });
  await writeFile(signingKeyFile, privateKey.export({ type: 'sec1', format: 'pem' }), { mode: 0o600 });

  // The API server makes its own certificate on its first start.
  const certificate = (extension: string) => readFile(join(dataDir, 'tls', `apiserver.${extension}`), 'utf8');
  const access = async () => ({ url: `https://${LOOPBACK}:${port}`, ca: await certificate('crt'), token });

  const apiServer = supervisor.server({
    name: 'kube-apiserver',
    program: programs['kube-apiserver'],
    args: [
      `--etcd-servers=${etcdUrl}`,
      `--bind-address=${LOOPBACK}`,
      `--advertise-address=${LOOPBACK}`,
      `--secure-port=${port}`,
      `--cert-dir=${join(dataDir, 'tls')}`,
      `--token-auth-file=${tokenFile}`,
      '--authorization-mode=RBAC',
      `--service-account-key-file=${signingKeyFile}`,
      `--service-account-signing-key-file=${signingKeyFile}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      '--service-cluster-ip-range=10.96.0.0/16',
      '--endpoint-reconciler-type=none',
      // No container runs, so no pod needs a token, nor has to wait for its namespace's default account.
      '--disable-admission-plugins=ServiceAccount',
      // It needs a newer etcd.
      '--feature-gates=SizeBasedListCostEstimate=false',
    ],
    isReady: async () => servesEverything(await access()),
  });
  await apiServer.start();
  return { apiServer, admin: await access(), servingKey: await certificate('key') };
}

async function servesEverything(access: Access): Promise<boolean> {
  const kube = new Kube(access);
  try {
    await kube.text('/readyz');
    await kube.get('/api/v1/namespaces/default');
    return true;
  } finally {
    kube.close();
  }
}

function startControllerManager(supervisor: Supervisor, { programs, kubeconfig }: ControlPlaneOptions) {
  const args = [
    `--kubeconfig=${kubeconfig}`,
    `--controllers=${CONTROLLERS.join(',')}`,
    '--secure-port=0',
    '--leader-elect=false',
    '--kube-api-qps=500',
    '--kube-api-burst=1000',
    '--pvclaimbinder-sync-period=1s',
    // With no metrics to read, an autoscaler only holds its workload between its minimum and its maximum.
    '--horizontal-pod-autoscaler-sync-period=1s',
    // The simulated kubelets renew no lease: they set the Ready condition themselves when they go silent.
    '--node-monitor-grace-period=8760h',
  ];
  return supervisor
    .server({ name: 'kube-controller-manager', program: programs['kube-controller-manager'], args })
    .start();
}

async function startScheduler(supervisor: Supervisor, options: ControlPlaneOptions) {
  const { programs, dataDir, kubeconfig, plainScores } = options;
  const file = join(dataDir, 'scheduler.json');
  const config = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig, qps: 500, burst: 1000 },
    leaderElection: { leaderElect: false },
    percentageOfNodesToScore: 100,
    // A preferred node outweighs all other scores together, so a test can place pods exactly and still let them move.
    ...(!plainScores && { profiles: [{ plugins: { score: { enabled: [{ name: 'NodeAffinity', weight: 20 }] } } }] }),
  };
  await writeFile(file, JSON.stringify(config));
  const args = [`--config=${file}`, '--secure-port=0'];
  await supervisor.server({ name: 'kube-scheduler', program: programs['kube-scheduler'], args }).start();
}
