import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sum } from '../../model/runtime/lists';
import { reasonOf } from '../../model/runtime/text';
import { isHealthy, type Sandbox, type Subprocess } from '../../sandbox';
import { type Bench, type Figure, isGrantedEviction, withBench } from '../harness';
import { type PeerPaths, runPeer } from './paths';

const NODES = 6;
const PATIENCE = { timeoutMs: 600_000, intervalMs: 200 };
const DISCOVERY_TAG = 'k8s.io/cluster-autoscaler/enabled';

/** It looks, and gives up a node, within seconds. It keeps its own minute-long cache of the groups. */
const FLAGS = [
  ...['--cloud-provider=aws', '--aws-use-static-instance-list', '--leader-elect=false', '--address=127.0.0.1:0'],
  ...[`--node-group-auto-discovery=asg:tag=${DISCOVERY_TAG}`, '--scan-interval=1s', '--v=1'],
  ...['--scale-down-unneeded-time=3s', '--scale-down-delay-after-add=3s', '--unremovable-node-recheck-timeout=3s'],
  ...['--scale-down-delay-after-failure=3s', '--node-delete-delay-after-taint=1s'],
  ...[
    '--max-drain-parallelism=20',
    '--max-scale-down-parallelism=20',
    '--scale-down-delay-type-local',
    '--kube-client-qps=100',
  ],
];

interface Case {
  work: 'cycle' | 'abort' | 'migration';
  /** By how many nodes the demand changes, once the first drain has begun. */
  change: number;
  concurrency: number;
  /** With one, noderoll raises desired capacity. With three, it calls `LaunchInstances`. */
  zones: number;
  hasHook: boolean;
}

const CASES = [1, 3].flatMap((zones): Case[] => [
  ...(['cycle', 'abort', 'migration'] as const).flatMap((work) =>
    [2, -2].map((change) => ({ work, change, concurrency: 2, zones, hasHook: false })),
  ),
  // The autoscaler adds one to the size that it last read, which is less than the group has by then.
  ...[true, false].map((hasHook) => ({ work: 'cycle' as const, change: 1, concurrency: 3, zones, hasHook })),
]);

/** Cycles, aborts and migrations, side by side, while one real cluster autoscaler scales all of their groups. */
export async function autoscaler(paths: PeerPaths): Promise<Figure[]> {
  const path = paths('cluster-autoscaler');
  if (path === undefined) return [];
  return withBench({ podStopMs: 2000, aws: { timings: { cloudControllerMs: 1000 } } }, {}, async (bench) => {
    const groups = await Promise.all(CASES.map((each) => ScaledGroup.create(bench, each)));
    const peer = runPeer(bench.sandbox, path, (kubeconfig) => [
      `--kubeconfig=${kubeconfig}`,
      `--cloud-config=${writeCloudConfig(bench.sandbox)}`,
      ...FLAGS,
    ]);
    await peer.untilLogged('No unschedulable pods');
    return Promise.all(groups.map((group) => group.run(peer)));
  });
}

/** The autoscaler ignores `AWS_ENDPOINT_URL`, and takes each service's address from this file. Returns its path. */
function writeCloudConfig({ aws: { region, endpoint }, dir }: Sandbox): string {
  const override = (service: string) =>
    `[ServiceOverride "${service}"]\nService=${service}\nRegion=${region}\nSigningRegion=${region}\nURL=${endpoint}\n`;
  const path = join(dir, 'cloud-config');
  writeFileSync(path, ['autoscaling', 'ec2', 'eks'].map(override).join(''));
  return path;
}

/** A group whose `big` pods need a node each, and whose `web` pods, under a budget, fit anywhere. */
class ScaledGroup {
  private readonly name: string;
  private readonly groups: string[];

  private constructor(
    private readonly bench: Bench,
    private readonly spec: Case,
  ) {
    this.name = `${spec.work}-${CASES.indexOf(spec)}`;
    this.groups = spec.work === 'migration' ? [this.name, `${this.name}-to`] : [this.name];
  }

  static async create(bench: Bench, spec: Case): Promise<ScaledGroup> {
    const made = new ScaledGroup(bench, spec);
    const { sandbox } = bench;
    const { name, groups } = made;
    await sandbox.addNamespace(name);
    const tags = { [DISCOVERY_TAG]: 'true', 'k8s.io/cluster-autoscaler/node-template/label/role': name };
    const shape = { max: 2 * NODES, zones: sandbox.aws.zones.slice(0, spec.zones), labels: { role: name }, tags };
    for (const group of groups) {
      await sandbox.addGroup({ ...shape, name: group, nodes: group === name ? NODES : 0 });
      // As the autoscaler's guide advises. Its own removals would otherwise make AWS terminate a node undrained.
      const params = { AutoScalingGroupName: group, ScalingProcesses: ['AZRebalance'] };
      await sandbox.aws.call('autoscaling', 'SuspendProcesses', params);
      if (spec.hasHook) await sandbox.addHook(group, { queueUrl: sandbox.env.NODEROLL_QUEUE_URL });
      sandbox.aws.bootTime(group, 8000);
    }
    await sandbox.publishImage(name);
    const containers = [{ name: 'main', image: 'big', resources: { requests: { cpu: '10' } } }];
    await sandbox.addDeployment({ namespace: name, name: 'big', group: name, replicas: NODES, spec: { containers } });
    await sandbox.addDeployment({ namespace: name, name: 'web', group: name, replicas: NODES });
    await sandbox.addBudget({ namespace: name, name: 'web', maxUnavailable: 1 });
    return made;
  }

  async run(peer: Subprocess): Promise<Figure> {
    const { sandbox, noderoll, temporal } = this.bench;
    const { name, groups, spec } = this;
    const [, to] = groups;
    const audit = await sandbox.audit({ groups, namespaces: [name], migration: to ? { from: name, to } : undefined });
    const needed = NODES + spec.change;
    const problems: string[] = [];
    const expect = (what: string, condition: () => boolean) =>
      sandbox.until(what, condition, PATIENCE).catch((error: unknown) => problems.push(reasonOf(error)));
    const isEvicting = () =>
      sandbox.proxy.calls.some((call) => isGrantedEviction(call) && call.path.includes(`/namespaces/${name}/`));

    const request = { name, concurrency: spec.concurrency };
    const { id } = await (to ? noderoll.migrate(name, to, request) : noderoll.cycle({ ...request, groups: [name] }));
    await expect('the first drain has begun', isEvicting);
    await sandbox.kube.patch(`/apis/apps/v1/namespaces/${name}/deployments/big`, { spec: { replicas: needed } });
    await expect('the autoscaler has acted', () => this.autoscalerCalls().length > 0);
    if (spec.work === 'abort') await noderoll.abort(id);
    await temporal.workflow
      .getHandle(id)
      .result()
      .catch(() => undefined);

    const { phase, message, notes, endedAt = '' } = await noderoll.status(id);
    const meanwhile = this.autoscalerCalls().filter(({ time }) => time < endedAt);
    const sizeAtEnd = this.size();
    if (phase !== (spec.work === 'abort' ? 'Aborted' : 'Successful')) problems.push(`it ended ${phase}: ${message}`);
    if (meanwhile.length === 0) problems.push('the autoscaler changed nothing while it ran');
    const isServed = () => sandbox.podsOf(name, 'big').filter(isHealthy).length === needed;
    const hasSettled = () => isServed() && this.size() === needed && this.nodeCount() === needed;
    await expect(`the groups have settled at ${needed} nodes`, hasSettled);

    const desired = Object.fromEntries(groups.map((group) => [group, sandbox.aws.group(group).desired]));
    const { violations } = await audit.finish({ desired });
    problems.push(...violations.map((each) => each.message));
    const resizes = this.autoscalerCalls().map(
      ({ params, time }) => `${time < endedAt ? '' : 'later '}${Number(params.DesiredCapacity ?? -1)}`,
    );
    const story = `${phase} with ${sizeAtEnd} nodes where ${needed} are needed; the autoscaler's changes: ${resizes.join(', ')}`;
    return {
      name: `Beside the autoscaler: ${JSON.stringify(spec)}`,
      value: problems.length + (peer.isAlive ? 0 : 1),
      unit: 'problems',
      target: { atMost: 0 },
      detail: [story, ...notes, ...problems].join('\n         '),
    };
  }

  private size(): number {
    return sum(this.groups.map((group) => this.bench.sandbox.aws.group(group).desired));
  }

  private nodeCount(): number {
    return this.bench.sandbox.cluster.nodes.all().filter(({ metadata }) => metadata.labels?.role === this.name).length;
  }

  /** Those that changed a size. */
  private autoscalerCalls() {
    const { aws } = this.bench.sandbox;
    const groupOf = ({ AutoScalingGroupName, InstanceId }: Record<string, unknown>) =>
      typeof InstanceId === 'string'
        ? aws.instance(InstanceId).tags['aws:autoscaling:groupName']
        : AutoScalingGroupName;
    return aws.calls.filter(
      ({ accessKeyId, action, error, params }) =>
        accessKeyId === 'peer' &&
        !error &&
        /^(Set|Terminate)/.test(action) &&
        this.groups.some((group) => group === groupOf(params)),
    );
  }
}
