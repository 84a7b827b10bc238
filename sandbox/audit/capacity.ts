import type { Change } from '../kubernetes/informer';
import { instanceIdOf, isReady } from '../kubernetes/objects';
import type { Node } from '../kubernetes/types';
import type { Members } from './members';
import type { Allowances, AuditReport, AuditScope, Violation } from './types';

interface Capacity {
  start: number;
  lowest: number;
  /** The node whose loss brought it to its lowest. */
  lost?: string;
}

/** Counts each group's Ready, uncordoned nodes after every change of a Node. */
export class CapacityWatch {
  private readonly serving = new Map<string, Set<string>>();
  private readonly groups = new Map<string, Capacity>();

  constructor(
    private readonly members: Members,
    private readonly migration?: AuditScope['migration'],
  ) {
    for (const group of members.groups) {
      const nodes = members.all().flatMap((member) => (member.group === group ? (members.nodeOf(member) ?? []) : []));
      this.serving.set(group, new Set(nodes.filter(isServing).map((node) => node.metadata.name)));
    }
    for (const group of members.groups.filter((each) => each !== migration?.to)) {
      const start = this.servingIn(group);
      this.groups.set(group, { start, lowest: start });
    }
  }

  nodeChanged({ object: node, gone }: Change<Node>): void {
    const own = this.members.get(instanceIdOf(node))?.group ?? '';
    const group = own === this.migration?.to ? this.migration.from : own;
    const capacity = this.groups.get(group);
    if (!capacity) return;
    const { name } = node.metadata;
    if (!gone && isServing(node)) this.serving.get(own)?.add(name);
    else this.serving.get(own)?.delete(name);
    if (this.servingIn(group) < capacity.lowest) {
      capacity.lowest = this.servingIn(group);
      capacity.lost = name;
    }
  }

  report(): AuditReport['capacity'] {
    return Object.fromEntries([...this.groups].map(([group, { start, lowest }]) => [group, { start, lowest }]));
  }

  violations({ desired, capacityDip }: Allowances): Violation[] {
    return [...this.groups].flatMap(([group, { start, lowest, lost = '' }]) => {
      const end = this.total(group, (name) => desired?.[name] ?? Infinity);
      const floor = Math.min(start, end) - (capacityDip?.[group] ?? 0);
      const message = `group ${group} fell to ${lowest} Ready, uncordoned nodes of ${floor} required, losing ${lost}`;
      return lowest < floor ? [{ check: 'capacity', subject: group, message }] : [];
    });
  }

  private servingIn(group: string): number {
    return this.total(group, (name) => this.serving.get(name)?.size ?? 0);
  }

  /** With what its workloads move to. */
  private total(group: string, sizeOf: (group: string) => number): number {
    const { from, to = '', ratio = 1 } = this.migration ?? {};
    return sizeOf(group) + (group === from ? sizeOf(to) / ratio : 0);
  }
}

function isServing(node: Node): boolean {
  return isReady(node) && !node.spec.unschedulable;
}
