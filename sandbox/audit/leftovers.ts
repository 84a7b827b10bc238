import type { GroupView, TargetView } from '../aws';
import { keyOf } from '../kubernetes/objects';
import type { Node, Pod } from '../kubernetes/types';
import type { Systems } from '../systems';
import { differences, groupMarks, instanceMarks, isNoderolls, nodeMarks, objectMarks, type Mark } from './marks';
import { isAlive, isNamedIn, nameOf, type Member, type Members } from './members';
import { isStray } from './pods';
import type { Allowances, Violation } from './types';

/** Compares whatever is still alive with how it was first seen. */
export class Leftovers {
  private readonly targets: TargetView[];
  private readonly pods: Map<string, Pod>;
  private readonly nodes: Set<string>;

  constructor(
    private readonly systems: Systems,
    private readonly members: Members,
    private readonly groups: GroupView[],
    private readonly inScope: (pod: Pod) => boolean,
  ) {
    this.targets = systems.aws.targets().filter(({ state }) => state === 'serving');
    this.pods = new Map(systems.cluster.pods.all().map((pod) => [pod.metadata.uid, pod]));
    this.nodes = new Set(systems.cluster.nodes.all().map((node) => node.metadata.uid));
  }

  violations(allowances: Allowances): Violation[] {
    const { aws, cluster } = this.systems;
    const serving = new Set(aws.targets().flatMap((target) => (target.state === 'serving' ? describe(target) : [])));
    const on = (subject: string, phrases: string[]) =>
      phrases.map((phrase): Violation => ({ check: 'leftover', subject, message: `${subject} ${phrase}` }));
    const changes = (subject: string, before: Mark[], after: Mark[]) =>
      on(subject, unexpected(before, after, allowances.changed?.[subject]));

    return [
      ...this.groups
        .filter(({ name }) => aws.hasGroup(name))
        .flatMap((group) => changes(group.name, groupMarks(group), groupMarks(aws.group(group.name)))),
      ...this.members.all().flatMap((member) => on(nameOf(member), this.onMember(member, serving, allowances))),
      ...cluster.pods
        .all()
        .filter(this.inScope)
        .flatMap((pod) => {
          const first = this.pods.get(pod.metadata.uid);
          // A new pod's marks come from its template, but for that of a surge.
          const expected = noderollMarks(first ?? pod).filter(({ key }) => first ?? key !== 'noderoll.dev/surging');
          const stray = isStray(pod) ? ['is left outside its ReplicaSet'] : [];
          return [...changes(keyOf(pod), expected, noderollMarks(pod)), ...on(keyOf(pod), stray)];
        }),
    ];
  }

  private onMember(member: Member, serving: Set<string>, allowances: Allowances): string[] {
    const instance = this.systems.aws.instance(member.id);
    const node = this.members.nodeOf(member);
    const unless = (allowed: string[] | undefined, phrase: string) => (isNamedIn(allowed, member) ? [] : [phrase]);
    if (instance.state === 'terminated' || instance.state === 'shutting-down') {
      return node ? unless(allowances.orphaned, `is still a Node, though ${member.id} has gone`) : [];
    }

    const keys = [member.id, nameOf(member)].flatMap((name) => allowances.changed?.[name] ?? []);
    // A new instance is first seen when it has booted, and may have been tagged by then.
    const firstTags = instanceMarks(member.first).filter((mark) => member.original || !isNoderolls(mark));
    const phrases = unexpected(firstTags, instanceMarks(instance), keys);

    if (node && member.firstNode) {
      phrases.push(...unexpected(this.expectedMarks(member.firstNode, node), nodeMarks(node), keys));
      const [was, is] = [member.firstNode, node].map(({ spec }) => spec.unschedulable === true);
      if (is && !was) phrases.push(...unless(allowances.cordoned, 'is left cordoned'));
      if (was && !is && !keys.includes('unschedulable')) phrases.push('has lost the cordon that it started with');
    }
    if (isAlive(instance) && instance.group === undefined) {
      phrases.push(...unless(allowances.detached, `is left running outside group ${member.group}`));
    }
    if (isAlive(instance) && !instance.lifecycleState?.startsWith('Warmed:')) {
      const lost = this.targets.filter((target) => target.id === member.id && !serving.has(describe(target)));
      phrases.push(...lost.flatMap((target) => unless(allowances.deregistered, `is left out of ${target.balancer}`)));
    }
    return phrases;
  }

  /** A new Node is meant to lose the taints that it registered with. */
  private expectedMarks(first: Node, now: Node): Mark[] {
    if (this.nodes.has(first.metadata.uid)) return nodeMarks(first);
    return nodeMarks(first).filter(({ kind, key }) => kind !== 'taint' || now.spec.taints?.some((t) => t.key === key));
  }
}

function unexpected(before: Mark[], after: Mark[], allowedKeys: string[] = []): string[] {
  return differences(before, after).flatMap(({ key, phrase }) => (allowedKeys.includes(key) ? [] : phrase));
}

function noderollMarks(pod: Pod): Mark[] {
  return objectMarks(pod).filter(isNoderolls);
}

function describe({ kind, balancer, id, port }: TargetView): string {
  return [kind, balancer, id, port].join(' ');
}
