import type { Background } from '../kubelets/background';
import { ignoreIfGone } from '../kubelets/pod-worker';
import { instanceIdOf, isFinished, keyOf } from '../kubernetes/objects';
import type { Node } from '../kubernetes/types';
import type { Systems } from '../systems';
import { operatorOf, type Owner, podManifest } from './manifests';
import type { Item, Snapshot } from './snapshot';

export const nodeAsOwner = ({ metadata: { name, uid } }: Node): Owner => ({
  apiVersion: 'v1',
  kind: 'Node',
  name,
  uid,
  controller: true,
});

/** Makes the pods that no controller of the sandbox would: those of operators, and the static pods of new nodes. */
export function startStandIns(
  { aws, kube, cluster }: Systems,
  background: Background,
  { nodes, pods }: Snapshot,
): void {
  const create = (pod: Item<'pods'>, owner: Owner) =>
    void background.persist(`make pod ${pod.name}`, () =>
      kube.create(`/api/v1/namespaces/${pod.namespace}/pods`, podManifest(pod, undefined, owner)).catch(ignoreIfGone),
    );
  const isReady = ({ conditions = [] }: Item<'nodes'>) =>
    conditions.some((c) => c.type === 'Ready' && c.status === 'True');
  const working = nodes.filter(isReady);

  const operated = new Map(
    pods.filter(({ owner }) => owner?.operator).map((pod) => [`${pod.namespace}/${pod.name}`, pod]),
  );
  cluster.pods.onChange(({ object, gone }) => {
    const pod = gone && !isFinished(object) ? operated.get(keyOf(object)) : undefined;
    if (!pod?.owner) return;
    const state = working.some(({ name }) => name === pod.node) ? pod.state : undefined;
    create({ ...pod, node: undefined, state }, operatorOf(pod.namespace, pod.owner));
  });

  cluster.nodes.onChange(({ object: node, before }) => {
    if (before) return;
    const group = aws.instances().find(({ id }) => id === instanceIdOf(node))?.group;
    const like = working.find((each) => each.group === group)?.name;
    for (const pod of pods.filter((each) => each.owner?.kind === 'Node' && each.node === like)) {
      const name = `${pod.name.replace(`-${like ?? ''}`, '')}-${node.metadata.name}`;
      create({ ...pod, name, node: node.metadata.name }, nodeAsOwner(node));
    }
  });
}
