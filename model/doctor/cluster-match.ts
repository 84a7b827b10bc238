import { type Group, isClusterTagged } from '../clients/aws';
import type { Node } from '../clients/kubernetes';
import { isOurs } from '../cycle/ownership';
import type { Settings } from '../settings';
import { count, some } from '../runtime/text';

/** Whether the worker's kubeconfig and its AWS account are about the same cluster. */
export type ClusterMatch = { is: 'matched' | 'nothing-to-compare' } | { is: 'mismatched'; why: string };

/**
 * With another cluster's kubeconfig, every instance would seem to have no Node and so no pods: its hook would be
 * completed at once, undrained. One instance that is a Node settles the question.
 */
export function clusterMatchOf(
  groups: Group[],
  nodes: Node[],
  scope: Pick<Settings, 'cluster' | 'groups'>,
): ClusterMatch {
  const ours = groups.filter((group) => isOurs(group, scope) || isClusterTagged(group.tags, scope.cluster));
  const members = ours.flatMap((group) => group.members);
  const joined = new Set(nodes.map(({ instanceId }) => instanceId));
  if (members.some(({ instanceId }) => joined.has(instanceId))) return { is: 'matched' };

  const serving = members.filter(({ state }) => state === 'InService');
  if (serving.length === 0) return { is: 'nothing-to-compare' };
  const names = some([...new Set(serving.map(({ group }) => group))]);
  const problem =
    `The groups of cluster ${scope.cluster} (${names}) have ${count(serving.length, 'instance')} in service, ` +
    `and Kubernetes has ${count(nodes.length, 'Node')}, with none in common`;
  return { is: 'mismatched', why: `${problem}. Check the kubeconfig, the cluster's name and the AWS account` };
}
