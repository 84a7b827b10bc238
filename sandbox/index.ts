import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAudit, type Audit, type AuditScope } from './audit';
import { longest, startAws, timingsOf, type Aws, type AwsOptions, type Profile } from './aws';
import { buildersFor, type Builders } from './builders';
import { startCloudController } from './controllers/cloud';
import { claimDirectory } from './directory';
import { Kubelets } from './kubelets';
import { Background } from './kubelets/background';
import { Kube } from './kubernetes/client';
import { watchCluster, type Cluster } from './kubernetes/cluster';
import { startControlPlane } from './kubernetes/control-plane';
import { KubeProxy } from './kubernetes/proxy';
import { Subprocess } from './processes/subprocess';
import { Supervisor, type Server } from './processes/supervisor';
import { findPrograms, SANDBOX_PROGRAMS, type OnProgress } from './programs';
import { restoreSnapshot } from './rehearsal/restore';
import { isSettled } from './rehearsal/settled';
import { type Snapshot, zonesOf } from './rehearsal/snapshot';
import { loadScenario, REGION, applyScenario, type Scenario } from './scenario';
import { joinTemporal, startTemporal, type Temporal } from './temporal';
import { until } from './until';
import { DEFAULT_CLUSTER_NAME } from './systems';

export { AuditError, type Allowances, type Audit, type AuditReport, type AuditScope, type Violation } from './audit';
export type * from './builders';
export { BAD_IMAGE, CRASHING_IMAGE, runsOn } from './kubelets';
export { POD_ANNOTATIONS, type PodBehaviour } from './kubelets/behaviour';
export { KubeError } from './kubernetes/client';
export { isHealthy, isReady, paths } from './kubernetes/objects';
export type { KubeCall, KubeFaultKind } from './kubernetes/proxy';
export type { Node, Pod } from './kubernetes/types';
export { findPrograms, MissingProgramsError } from './programs';
export { ScenarioError, type Scenario } from './scenario';
export { JoinError } from './temporal';
export { type Subprocess, until };

export interface SandboxOptions {
  /** Default: a temporary folder, which `stop` removes. */
  dir?: string;
  /** The size of the group `workers`, which exists unless the scenario lists groups. Default 3. */
  nodes?: number;
  /** How AWS behaves: a profile, or a profile with a seed, timings and switches. Default `fast`. */
  aws?: Profile | Pick<AwsOptions, 'profile' | 'seed' | 'timings' | 'switches'>;
  /** From an instance's launch until it runs. Default: the profile's, which is 100 in `fast`. */
  bootMs?: number;
  /** From a pod being bound until it is Ready. Default 50. */
  podStartMs?: number;
  /** From a pod being deleted until it has gone. Default 50. */
  podStopMs?: number;
  /** The path of a scenario or a snapshot, or its contents. Default none. */
  scenario?: string | Scenario | Snapshot;
  /** Whether the scheduler has its usual weights. Default: only for a snapshot; otherwise a preferred node wins. */
  plainScores?: boolean;
  /** The cluster's name. Default `sandbox`. */
  clusterName?: string;
  /** The address of another sandbox's Temporal, to use in place of its own. Default none. */
  temporalAddress?: string;
  /** Whether to serve Temporal's UI. Default true. */
  ui?: boolean;
  /** Default: silence. */
  onProgress?: OnProgress;
}

export type SandboxEnv = Record<
  | 'KUBECONFIG'
  | 'AWS_ENDPOINT_URL'
  | 'AWS_REGION'
  | 'AWS_ACCESS_KEY_ID'
  | 'AWS_SECRET_ACCESS_KEY'
  | 'AWS_EC2_METADATA_DISABLED'
  | 'TEMPORAL_ADDRESS'
  | 'NODEROLL_CLUSTER'
  | 'NODEROLL_NLB_LAG'
  | 'NODEROLL_QUEUE_URL',
  string
>;

export interface Sandbox extends Builders {
  dir: string;
  /** What `DIR/env` exports. Its kubeconfig goes straight to the API server, not through `proxy`. */
  env: SandboxEnv;
  programs: Record<(typeof SANDBOX_PROGRAMS)[number], string>;
  aws: Aws;
  kube: Kube;
  cluster: Cluster;
  clusterName: string;
  kubelets: Kubelets;
  proxy: KubeProxy;
  temporal: Temporal;
  apiServer: Server;
  until: typeof until;
  /** Whether the scheduler, the kubelets and the disruption controller have each done all that they can. */
  isSettled: () => boolean;
  /** Runs Node.js, or `program`, with `env` and these further variables, and none of the caller's but `PATH`. */
  run: (args: string[], env?: NodeJS.ProcessEnv, program?: string) => Subprocess;
  /** Call it once everything is set up, and before the work that it is to judge. */
  audit: (scope?: AuditScope) => Promise<Audit>;
  /** Safe to repeat. */
  stop: () => Promise<void>;
}

type CleanUp = () => void | Promise<void>;

/** Resolves when everything is ready and `DIR/env` is written. If it fails, nothing is left running. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const cleanUps: CleanUp[] = [];
  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= runInReverse(cleanUps));
  try {
    return { ...(await assemble(options, (cleanUp) => void cleanUps.push(cleanUp))), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(options: SandboxOptions, onStop: (cleanUp: CleanUp) => void): Promise<Omit<Sandbox, 'stop'>> {
  const { nodes = 3, bootMs, podStartMs = 50, podStopMs = 50, ui = true, onProgress } = options;
  const { clusterName = DEFAULT_CLUSTER_NAME, temporalAddress } = options;
  const joined = temporalAddress === undefined ? undefined : await joinTemporal(temporalAddress);
  const scenario = await loadScenario(options.scenario ?? {});
  const place = 'kind' in scenario ? { region: scenario.region, zones: zonesOf(scenario) } : { region: REGION };
  const { plainScores = 'kind' in scenario } = options;
  const programs = await findPrograms(SANDBOX_PROGRAMS, { onProgress });
  const directory = await claimDirectory(options.dir);
  onStop(() => directory.release());

  onProgress?.(`Starting ${joined ? '' : 'Temporal, '}Kubernetes and the AWS simulator`);
  const supervisor = new Supervisor(directory.logs);
  onStop(() => supervisor.close());
  const behaviour: AwsOptions | undefined = typeof options.aws === 'string' ? { profile: options.aws } : options.aws;
  const aws = await startAws({ ...behaviour, ...place, callLog: directory.callLog, bootMs });
  onStop(() => aws.close());
  // Every audit under way listens.
  aws.events.setMaxListeners(0);
  const [temporal, { apiServer, admin, servingKey, startControllers }] = await Promise.all([
    joined ?? startTemporal(supervisor, { program: programs.temporal, dataDir: directory.data, ui }),
    startControlPlane(supervisor, { programs, dataDir: directory.data, kubeconfig: directory.kubeconfig, plainScores }),
  ]);
  if (!('kind' in scenario)) await startControllers();

  const kube = new Kube(admin);
  onStop(() => kube.close());
  const proxy = new KubeProxy(admin, servingKey, directory.data);
  await proxy.listen();
  onStop(() => proxy.close());
  const cluster = await watchCluster(kube);
  const log = (line: string) => appendFileSync(join(directory.logs, 'kubelets.log'), `${line}\n`);
  const background = new Background(log);
  onStop(() => background.close());
  const systems = { aws, kube, cluster, clusterName };
  const kubelets = new Kubelets(aws, kube, cluster, background, { podStartMs, podStopMs });
  // A node port answers once kube-proxy runs.
  aws.setBackends((instanceId) => (kubelets.isRunning(instanceId) ? 'ready' : 'down'));
  startCloudController(systems, background);

  onProgress?.('Booting nodes');
  const builders = buildersFor(systems);
  if ('kind' in scenario) await restoreSnapshot(scenario, systems, { kubelets, background, startControllers });
  else await applyScenario(scenario, nodes, builders, kube);

  const env = {
    KUBECONFIG: directory.kubeconfig,
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_REGION: aws.region,
    AWS_ACCESS_KEY_ID: 'sandbox',
    AWS_SECRET_ACCESS_KEY: 'sandbox',
    AWS_EC2_METADATA_DISABLED: 'true',
    TEMPORAL_ADDRESS: temporal.address,
    NODEROLL_CLUSTER: clusterName,
    // As in AWS, whoever runs a worker has to know how long a network load balancer lags.
    NODEROLL_NLB_LAG: `${longest(behaviour?.timings?.nlbDeregisterMs ?? timingsOf(behaviour?.profile ?? 'fast').nlbDeregisterMs)}ms`,
    NODEROLL_QUEUE_URL: await builders.addQueue('noderoll'),
  };
  await directory.writeEnv(env);

  const audit = (scope?: AuditScope) => startAudit(systems, scope);
  const dir = directory.root;
  const run = (args: string[], more = {}, program = process.execPath) =>
    new Subprocess(supervisor, program, args, { PATH: process.env.PATH, HOME: dir, ...env, ...more });
  const parts = { dir, env, programs, kubelets, proxy, temporal, apiServer };
  return { ...systems, ...builders, ...parts, until, run, audit, isSettled: () => isSettled(cluster) };
}

/** One that fails does not keep the rest from running. */
async function runInReverse(cleanUps: CleanUp[]): Promise<void> {
  try {
    await cleanUps.pop()?.();
  } finally {
    if (cleanUps.length > 0) await runInReverse(cleanUps);
  }
}
