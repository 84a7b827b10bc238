import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAudit, type Audit, type AuditScope } from './audit';
import { startAws, type Aws } from './aws';
import { buildersFor, type Builders } from './builders';
import { claimDirectory } from './directory';
import { Kubelets } from './kubelets';
import { Kube } from './kubernetes/client';
import { watchCluster, type Cluster } from './kubernetes/cluster';
import { startControlPlane } from './kubernetes/control-plane';
import { KubeProxy } from './kubernetes/proxy';
import { Guest } from './processes/guest';
import { Supervisor, type Server } from './processes/supervisor';
import { findPrograms, SANDBOX_PROGRAMS, type OnProgress } from './programs';
import { loadScenario, REGION, stage, type Scenario } from './scenario';
import { startTemporal, type Temporal } from './temporal';
import { until } from './until';
import { CLUSTER_NAME } from './world';

export { AuditError, type Allowances, type Audit, type AuditReport, type AuditScope, type Violation } from './audit';
export type * from './builders';
export { BAD_IMAGE } from './kubelets';
export { POD_ANNOTATIONS, type PodBehaviour } from './kubelets/behaviour';
export { KubeError } from './kubernetes/client';
export { isHealthy, isReady, paths } from './kubernetes/objects';
export type { KubeCall, KubeFaultKind } from './kubernetes/proxy';
export type { Node, Pod } from './kubernetes/types';
export { findPrograms, MissingProgramsError } from './programs';
export { ScenarioError, type Scenario } from './scenario';
export { type Guest, until };

export interface SandboxOptions {
  /** Default: a temporary folder, which `stop` removes. */
  dir?: string;
  /** The size of the group `workers`, which exists unless the scenario lists groups. Default 3. */
  nodes?: number;
  /** From an instance's launch until it runs and registers. Default 100. */
  bootMs?: number;
  /** From a pod being bound until it is Ready. Default 50. */
  podStartMs?: number;
  /** From a pod being deleted until it has gone. Default 50. */
  podStopMs?: number;
  /** The path of a scenario file, or its contents. Default none. */
  scenario?: string | Scenario;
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
  kubelets: Kubelets;
  proxy: KubeProxy;
  temporal: Temporal;
  apiServer: Server;
  until: typeof until;
  /** Runs Node.js with `env` and these further variables, and none of the caller's but `PATH`. */
  run: (args: string[], env?: NodeJS.ProcessEnv) => Guest;
  /** Call it once the stage is set, and before the work that it is to judge. */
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
  const { nodes = 3, bootMs = 100, podStartMs = 50, podStopMs = 50, ui = true, onProgress } = options;
  const scenario = await loadScenario(options.scenario ?? {});
  const programs = await findPrograms(SANDBOX_PROGRAMS, { onProgress });
  const directory = await claimDirectory(options.dir);
  onStop(() => directory.release());

  onProgress?.('Starting Temporal, Kubernetes and the AWS simulator');
  const supervisor = new Supervisor(directory.logs);
  onStop(() => supervisor.close());
  const aws = await startAws({ region: REGION, callLog: directory.callLog, bootMs });
  onStop(() => aws.close());
  // Every audit under way listens.
  aws.events.setMaxListeners(0);
  const [temporal, { apiServer, admin, servingKey }] = await Promise.all([
    startTemporal(supervisor, { program: programs.temporal, dataDir: directory.data, ui }),
    startControlPlane(supervisor, { programs, dataDir: directory.data, kubeconfig: directory.kubeconfig }),
  ]);

  const kube = new Kube(admin);
  onStop(() => kube.close());
  const proxy = new KubeProxy(admin, servingKey, directory.data);
  await proxy.listen();
  onStop(() => proxy.close());
  const cluster = await watchCluster(kube);
  const log = (line: string) => appendFileSync(join(directory.logs, 'kubelets.log'), `${line}\n`);
  const kubelets = new Kubelets(aws, kube, cluster, { podStartMs, podStopMs, log });
  onStop(() => kubelets.close());

  onProgress?.('Booting nodes');
  const world = { aws, kube, cluster };
  const builders = buildersFor(world);
  await stage(scenario, nodes, builders, kube);

  const env = {
    KUBECONFIG: directory.kubeconfig,
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_REGION: aws.region,
    AWS_ACCESS_KEY_ID: 'sandbox',
    AWS_SECRET_ACCESS_KEY: 'sandbox',
    AWS_EC2_METADATA_DISABLED: 'true',
    TEMPORAL_ADDRESS: temporal.address,
    NODEROLL_CLUSTER: CLUSTER_NAME,
    NODEROLL_QUEUE_URL: await builders.addQueue('noderoll'),
  };
  await directory.writeEnv(env);

  const audit = (scope?: AuditScope) => startAudit(world, scope);
  const dir = directory.root;
  const run = (args: string[], more = {}) =>
    new Guest(supervisor, args, { PATH: process.env.PATH, HOME: dir, ...env, ...more });
  return { ...world, ...builders, dir, env, programs, kubelets, proxy, temporal, apiServer, until, run, audit };
}

/** One that fails does not keep the rest from running. */
async function runInReverse(cleanUps: CleanUp[]): Promise<void> {
  try {
    await cleanUps.pop()?.();
  } finally {
    if (cleanUps.length > 0) await runInReverse(cleanUps);
  }
}
