import { createHash } from 'node:crypto';
import { hasStatus, type Kube } from '../kubernetes/client';
import { volumesOf } from '../kubernetes/cluster';
import { paths } from '../kubernetes/objects';
import type { Pod } from '../kubernetes/types';
import type { Background, Cancel } from './background';

export const CSI_DRIVER = 'ebs.csi.aws.com';

interface Attachment {
  name: string;
  node: string;
  /** The UIDs of the pods that use it. */
  users: Set<string>;
  detaching: boolean;
  cancelDetach?: Cancel;
}

/** Stands in for the attach-detach controller and the EBS driver: a volume is attached to one node at a time. */
export class Volumes {
  private readonly byVolume = new Map<string, Attachment>();

  constructor(
    private readonly kube: Kube,
    private readonly background: Background,
  ) {}

  /** False while one of the pod's volumes has yet to leave another node. */
  async attach(pod: Pod): Promise<boolean> {
    const node = pod.spec.nodeName ?? '';
    for (const volume of await volumesOf(this.kube, pod)) {
      const name = `csi-${createHash('sha256').update(`${volume}${CSI_DRIVER}${node}`).digest('hex')}`;
      const attachment = this.byVolume.get(volume) ?? { name, node, users: new Set(), detaching: false };
      if (attachment.node !== node || attachment.detaching) return false;
      this.byVolume.set(volume, attachment);
      attachment.users.add(pod.metadata.uid);
      attachment.cancelDetach?.();

      const spec = { attacher: CSI_DRIVER, nodeName: node, source: { persistentVolumeName: volume } };
      await this.kube.create(paths.attachments, { metadata: { name }, spec }).catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
      });
      await this.kube.patch(`${paths.attachments}/${name}/status`, { status: { attached: true } });
    }
    return true;
  }

  release(pod: Pod, detachMs: number): void {
    for (const [volume, attachment] of this.byVolume) {
      if (attachment.users.delete(pod.metadata.uid) && attachment.users.size === 0) {
        attachment.cancelDetach = this.background.after(detachMs, () => void this.detach(volume, attachment));
      }
    }
  }

  /** For a machine that no longer exists. */
  detachAllFrom(node: string): void {
    for (const [volume, attachment] of this.byVolume) {
      if (attachment.node === node) void this.detach(volume, attachment);
    }
  }

  /** Called when a VolumeAttachment has been deleted, by this class or by a test. */
  detached(name: string): void {
    for (const [volume, attachment] of this.byVolume) {
      if (attachment.name !== name) continue;
      attachment.cancelDetach?.();
      this.byVolume.delete(volume);
    }
  }

  private async detach(volume: string, attachment: Attachment): Promise<void> {
    if (attachment.detaching) return;
    attachment.detaching = true;
    await this.background.persist(`detach ${volume}`, () =>
      this.kube.delete(`${paths.attachments}/${attachment.name}`),
    );
  }
}
