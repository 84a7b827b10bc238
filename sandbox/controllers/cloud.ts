import type { Background } from '../kubelets/background';
import { ignoreIfGone } from '../kubelets/pod-worker';
import { instanceIdOf, isReady, paths } from '../kubernetes/objects';
import type { Systems } from '../systems';

/** As the cloud controller manager does, it deletes a Node that is not Ready and whose instance has terminated. */
export function startCloudController({ aws, kube, cluster }: Systems, background: Background): void {
  async function deleteNodeOf(instanceId: string): Promise<void> {
    await cluster.nodes.catchUp();
    const node = cluster.nodes.all().find((each) => instanceIdOf(each) === instanceId);
    if (!node || isReady(node)) return;
    const { name, uid } = node.metadata;
    await kube.delete(paths.node(name), { preconditions: { uid } }).catch(ignoreIfGone);
  }

  aws.events.on('terminated', ({ id, tags }) => {
    background.after(aws.drawDelay('cloudControllerMs', tags['aws:autoscaling:groupName']), () => {
      void background.persist(`delete the Node of ${id}`, () => deleteNodeOf(id));
    });
  });
}
