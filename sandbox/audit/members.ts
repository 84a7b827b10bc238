import type { GroupView, InstanceView } from '../aws';
import { instanceIdOf } from '../kubernetes/objects';
import type { Node } from '../kubernetes/types';
import type { Systems } from '../systems';

/** An instance that is, or was, in one of the audited groups. */
export interface Member {
  id: string;
  group: string;
  /** Whether it was there when the audit started. */
  original: boolean;
  /** The instance and its Node as they were first seen. */
  first: InstanceView;
  firstNode?: Node;
}

export function nameOf(member: Member): string {
  return member.firstNode?.metadata.name ?? member.id;
}

export function isNamedIn(names: string[] | undefined, member: Member): boolean {
  return names?.some((name) => name === member.id || name === nameOf(member)) ?? false;
}

export function isAlive({ state }: InstanceView): boolean {
  return state === 'pending' || state === 'running';
}

/** Remembers which instances and Nodes are the audit's business, also after they have left their group. */
export class Members {
  private readonly byId = new Map<string, Member>();

  constructor(
    private readonly systems: Systems,
    readonly groups: string[],
  ) {
    this.scanGroups(true);
    for (const node of systems.cluster.nodes.all()) this.nodeSeen(node);
  }

  all(): Member[] {
    return [...this.byId.values()];
  }

  get(instanceId: string | undefined): Member | undefined {
    return this.byId.get(instanceId ?? '');
  }

  /** A group that has been deleted is left out. */
  groupsNow(): GroupView[] {
    const { aws } = this.systems;
    return this.groups.flatMap((name) => (aws.hasGroup(name) ? aws.group(name) : []));
  }

  scanGroups(original = false): void {
    for (const { name, instances, warmPool } of this.groupsNow()) {
      for (const instance of instances) this.instanceSeen(instance, name, original);
      for (const instance of warmPool) this.instanceSeen(instance, name, false);
    }
  }

  instanceSeen(instance: InstanceView, group = instance.group, original = false): void {
    if (group === undefined || !this.groups.includes(group) || this.byId.has(instance.id)) return;
    this.byId.set(instance.id, { id: instance.id, group, original, first: instance });
  }

  nodeSeen(node: Node): void {
    const member = this.get(instanceIdOf(node));
    // After a spell in a warm pool the same instance may register a new Node.
    if (member && member.firstNode?.metadata.uid !== node.metadata.uid) member.firstNode = node;
  }

  /** The member's Node as it is now. A later instance may have registered another of the same name. */
  nodeOf(member: Member): Node | undefined {
    const node = member.firstNode && this.systems.cluster.nodes.get(member.firstNode.metadata.name);
    return node && instanceIdOf(node) === member.id ? node : undefined;
  }
}
