import type { AwsEvents, Stopping } from '../aws';
import { volumesOf } from '../kubernetes/cluster';
import { isFinished, keyOf, paths } from '../kubernetes/objects';
import type { KubeObject, Pod, VolumeAttachment } from '../kubernetes/types';
import type { Systems } from '../systems';
import { isNamedIn, nameOf, type Member, type Members } from './members';
import { belongsToNode, toleratesEveryTaint } from './pods';
import type { Allowances, Violation } from './types';

const ALLOWED_BY = { undrained: 'undrained', 'still-serving': 'stillServing', 'hook-expired': 'hooksExpired' } as const;

/** Looks at each machine at the moment that it goes down. */
export class TerminationWatch {
  readonly stopped = new Set<Member>();
  private readonly findings: { check: keyof typeof ALLOWED_BY; member: Member; message: string }[] = [];
  private readonly inspections: Promise<void>[] = [];

  constructor(
    private readonly systems: Systems,
    private readonly members: Members,
  ) {}

  stopping({ instance, cause, targets }: Stopping): void {
    const member = this.members.get(instance.id);
    if (!member) return;
    if (cause !== 'root-volume') this.stopped.add(member);
    const wentDown = `went down (${cause})`;
    if (targets.length > 0) {
      const listed = targets.map(({ balancer, state }) => `${state} in ${balancer}`).join(', ');
      this.findings.push({ check: 'still-serving', member, message: `${wentDown} while ${listed}` });
    }
    const inspection = this.leftOn(nameOf(member)).then((left) => {
      if (left.length > 0)
        this.findings.push({ check: 'undrained', member, message: `${wentDown} with ${left.join(', ')}` });
    });
    this.inspections.push(inspection);
  }

  hookExpired({ instanceId, hook, timeout }: AwsEvents['hook-expired'][0]): void {
    // A hook can hold an instance that has yet to boot.
    this.members.scanGroups();
    const member = this.members.get(instanceId);
    if (member)
      this.findings.push({ check: 'hook-expired', member, message: `reached the ${timeout} timeout of hook ${hook}` });
  }

  async violations(allowances: Allowances): Promise<Violation[]> {
    await Promise.all(this.inspections);
    return this.findings
      .filter(({ check, member }) => !isNamedIn(allowances[ALLOWED_BY[check]], member))
      .map(({ check, member, message }) => ({
        check,
        subject: nameOf(member),
        message: `${nameOf(member)} ${message}`,
      }));
  }

  /** It reads the watches before its first await, and so sees them as they were when the machine went down. */
  private async leftOn(node: string): Promise<string[]> {
    const { kube, cluster } = this.systems;
    const pods = cluster.pods.all().filter((pod) => pod.spec.nodeName === node && !isFinished(pod));
    const attachments = cluster.attachments.all().filter(({ spec }) => spec.nodeName === node);
    const mayStay = (pod: Pod) => belongsToNode(pod) || toleratesEveryTaint(pod);

    const [leftPods, leftAttachments, theirVolumes] = await Promise.all([
      this.confirm(
        pods.filter((pod) => !mayStay(pod)),
        paths.podsOn(node),
        (pod) => !isFinished(pod),
      ),
      this.confirm<VolumeAttachment>(attachments, paths.attachments),
      Promise.all(pods.filter(mayStay).map((pod) => volumesOf(kube, pod).catch(() => []))),
    ]);
    const volumes = leftAttachments.flatMap(({ spec }) => spec.source.persistentVolumeName ?? []);
    return [
      ...leftPods.map((pod) => `pod ${keyOf(pod)}`),
      ...volumes.filter((volume) => !theirVolumes.flat().includes(volume)).map((volume) => `volume ${volume}`),
    ];
  }

  /**
   * Whoever ended the machine may have seen an object go before our watch did, so the API server gets the last word.
   * Nothing finishes on a dead machine in the meantime. If the API server is away, the watch is believed.
   */
  private async confirm<T extends KubeObject>(
    suspects: T[],
    path: string,
    counts: (object: T) => boolean = () => true,
  ) {
    if (suspects.length === 0) return [];
    const current = await this.systems.kube.list<T>(path).catch(() => suspects);
    return current.filter((object) => counts(object) && suspects.some((s) => s.metadata.uid === object.metadata.uid));
  }
}
