import { describeFreeze } from '../../model/coordinator/freeze';
import { findingsOf } from '../../model/etcd/quorum';
import type { Finding, NodePlan } from '../../model/plan/plan';
import { inOrder } from '../../model/plan/trouble';
import { isMovable } from '../../model/retirement/pods';
import { readFreeze } from '../coordinator/freeze';
import { quorumsOn } from '../etcd/gate';
import { readNodeRequest } from '../retirement/request';
import type { Task } from '../runtime/task';
import { forecastDrains } from './drains';
import { findOtherTools } from './other-tools';

/** What `drain` or `retire` would do to a node. It refuses the same requests as they do. */
export async function planNode(task: Task, input: unknown): Promise<NodePlan> {
  const { action, cause, instance, node, nodes, volumes, localData } = await readNodeRequest(task, input);
  const targets = node ? [node] : [];
  const [freeze, quorums, pods] = await Promise.all([
    readFreeze(task),
    quorumsOn(task, instance),
    task.cluster.pods.view(),
  ]);
  const frozen = (message: string): Finding => ({ severity: 'blocker', kind: 'frozen', message });
  const work = {
    policy: cause.drain,
    keepsMachine: action === 'drain',
    replacement: action === 'retire' && !cause.shrink && instance.group !== undefined ? 'after' : 'never',
    awaitsWorkloads: false,
    hasDeadline: cause.terminationGracePeriodMs !== undefined,
  } as const;
  const drains = await forecastDrains(task, work, { targets, nodes, volumes });
  return {
    cluster: task.settings.cluster,
    action,
    node: node?.name ?? instance.instanceId,
    instanceId: instance.instanceId,
    group: instance.group,
    pods: targets.flatMap(({ name }) => pods.at(name)).filter((pod) => isMovable(pod, cause.drain)).length,
    podSurge: drains.podSurge,
    findings: inOrder([
      ...(freeze ? [frozen(`${describeFreeze(freeze)}. Run noderoll unfreeze first`)] : []),
      ...localData,
      // Only a cycle is refused for these: a person who names the node may be cleaning up after that tool.
      ...(await findOtherTools(task, targets)).map((finding): Finding => ({ ...finding, severity: 'warning' })),
      ...quorums.flatMap((quorum) => findingsOf(quorum, [instance.instanceId], cause.acceptEtcdRisk ?? false)),
      ...drains.findings,
    ]),
  };
}
