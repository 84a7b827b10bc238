import type { Sandbox, SandboxOptions } from '../../sandbox';
import { runCycleCommand, WIDTH } from '../cycle';
import { warmUp, withBench, withSandbox } from '../harness';
import { addCyclopsDefinitions, runCyclopsRequest } from './cyclops';
import { type Peer, type PeerPaths, runPeer } from './paths';

export const SETTINGS = ['defaults', 'fastest'] as const;
export type Settings = (typeof SETTINGS)[number];

export interface Running {
  sandbox: Sandbox;
  /** Kills the program without warning, and starts it again at once, as a kubelet would. */
  restart: () => Promise<void>;
  /** Cycles the group `workers` to its end. */
  cycle?: () => Promise<void>;
}

/** A program with one choice of settings. */
export interface Contender {
  program: 'noderoll' | Peer;
  settings: Settings;
  /** Starts it in a new sandbox, which lasts as long as `trial`. */
  with<T>(options: SandboxOptions, trial: (running: Running) => Promise<T>): Promise<T>;
}

const FASTEST_WORKER = {
  NODEROLL_POLL_INTERVAL: '100ms',
  NODEROLL_AWS_RATE: '1000',
  NODEROLL_MAX_DRAIN_CONCURRENCY: '100',
};

export const noderoll = (settings: Settings): Contender => ({
  program: 'noderoll',
  settings,
  with: (options, trial) =>
    withBench(options, settings === 'fastest' ? FASTEST_WORKER : {}, async (bench) => {
      const { sandbox, worker } = bench;
      await warmUp(bench);
      const restart = async () => {
        await worker.kill();
        await bench.startWorker();
      };
      return trial({ sandbox, restart, cycle: () => runCycleCommand(sandbox, '--concurrency', `${WIDTH}`) });
    }),
});

interface Usage {
  /** What points it at the sandbox, and keeps what it serves on loopback. */
  args: (sandbox: Sandbox, kubeconfig: string) => string[];
  fastest: string[];
  /** What it logs once it takes work. */
  ready: string;
  install?: (sandbox: Sandbox) => Promise<void>;
  cycle?: (sandbox: Sandbox) => Promise<void>;
}

const CYCLOPS_WAITS = [
  ...['cnr-scale-up-wait', 'cnr-transition-duration', 'cnr-requeue-duration'],
  ...['cns-transition-duration', 'cns-draining-retry-requeue', 'cns-draining-pods-requeue'],
];

const USAGES = {
  cyclops: {
    args: () => ['--address=0'],
    fastest: CYCLOPS_WAITS.map((flag) => `--${flag}=100ms`),
    ready: 'Starting workers',
    install: addCyclopsDefinitions,
    cycle: runCyclopsRequest,
  },
  'lifecycle-manager': {
    args: ({ aws, programs }, kubeconfig) => [
      ...['serve', `--region=${aws.region}`, '--queue-name=noderoll'],
      ...[`--local-mode=${kubeconfig}`, `--kubectl-path=${programs.kubectl}`],
    ],
    fastest: ['--max-drain-concurrency=100', '--with-deregister=false'],
    ready: 'starting metrics server',
  },
  'aws-node-termination-handler': {
    args: ({ aws, env }) => [
      ...['--enable-sqs-termination-draining', `--queue-url=${env.NODEROLL_QUEUE_URL}`, '--node-name=none'],
      ...[`--aws-region=${aws.region}`, `--aws-endpoint=${aws.endpoint}`, `--metadata-url=${aws.endpoint}`],
    ],
    fastest: ['--workers=100', '--kube-api-qps=1000', '--kube-api-burst=1000', '--exclude-from-load-balancers'],
    ready: 'has started successfully',
  },
} satisfies Partial<Record<Peer, Usage>>;

export type Rival = keyof typeof USAGES;

/** The peer with each choice of settings, or nothing if its path was not given. */
export function contendersOf(program: Rival, paths: PeerPaths): Contender[] {
  const path = paths(program);
  if (path === undefined) return [];
  const { args, fastest, ready, install, cycle }: Usage = USAGES[program];
  return SETTINGS.map((settings) => ({
    program,
    settings,
    with: (options, trial) =>
      withSandbox(options, async (sandbox) => {
        const start = async () => {
          const more = settings === 'fastest' ? fastest : [];
          const started = runPeer(sandbox, path, (kubeconfig) => [...args(sandbox, kubeconfig), ...more]);
          await started.untilLogged(ready);
          return started;
        };
        await install?.(sandbox);
        const first = await start();
        const restart = async () => {
          await first.kill();
          await start();
        };
        return trial({ sandbox, restart, cycle: cycle && (() => cycle(sandbox)) });
      }),
  }));
}
