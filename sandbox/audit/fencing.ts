import type { Change } from '../kubernetes/informer';
import { isReady, keyOf } from '../kubernetes/objects';
import type { Node, Pod, VolumeAttachment } from '../kubernetes/types';
import type { Systems } from '../systems';
import { isNamedIn, type Member, type Members, nameOf } from './members';
import type { Violation } from './types';

const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** A silent kubelet's pods may still run and write. Until its machine is off, nothing may let them start elsewhere. */
export class FencingWatch {
  private readonly findings: { member: Member; message: string }[] = [];
  private readonly leaves: (() => void)[];

  constructor(
    private readonly systems: Systems,
    private readonly members: Members,
  ) {
    const { pods, nodes, attachments } = systems.cluster;
    this.leaves = [
      pods.onChange((change) => this.podChanged(change)),
      nodes.onChange((change) => this.nodeChanged(change)),
      attachments.onChange((change) => this.attachmentChanged(change)),
    ];
  }

  violations(dead: string[]): Violation[] {
    return this.findings
      .filter(({ member }) => isNamedIn(dead, member))
      .map(({ member, message }) => ({ check: 'two-places', subject: nameOf(member), message }));
  }

  stop(): void {
    for (const leave of this.leaves) leave();
  }

  private podChanged({ object: pod, gone }: Change<Pod>): void {
    const isStateful = pod.metadata.ownerReferences?.some(({ kind }) => kind === 'StatefulSet');
    if (gone && isStateful) this.judge(pod.spec.nodeName, `pod ${keyOf(pod)} was removed`);
  }

  private attachmentChanged({ object: { spec }, gone }: Change<VolumeAttachment>): void {
    if (gone) this.judge(spec.nodeName, `volume ${spec.source.persistentVolumeName ?? ''} was detached`);
  }

  private nodeChanged({ object: node, before }: Change<Node>): void {
    const isTainted = (each: Node | undefined) => each?.spec.taints?.some(({ key }) => key === OUT_OF_SERVICE);
    if (isTainted(node) && !isTainted(before)) this.judge(node.metadata.name, 'it was tainted out-of-service');
  }

  private judge(name: string | undefined, what: string): void {
    const member = this.members.all().find((each) => this.members.nodeOf(each)?.metadata.name === name);
    const node = member && this.members.nodeOf(member);
    if (!node || isReady(node) || name === undefined) return;
    const { state } = this.systems.aws.instance(member.id);
    if (state === 'stopped' || state === 'terminated') return;
    this.findings.push({ member, message: `${what} while ${name} was silent, and its machine ${state}` });
  }
}
