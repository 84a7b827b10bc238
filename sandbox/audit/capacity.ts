import type { Change } from '../kubernetes/mirror';
import { instanceIdOf, isReady } from '../kubernetes/objects';
import type { Node } from '../kubernetes/types';
import type { Members } from './members';
import type { Allowances, AuditReport, Violation } from './types';

interface Capacity {
  serving: Set<string>;
  start: number;
  lowest: number;
  /** The node whose loss brought it to its lowest. */
  lost?: string;
}

/** Counts each group's Ready, uncordoned nodes after every change of a Node. */
export class CapacityWatch {
  private readonly groups = new Map<string, Capacity>();

  constructor(private readonly members: Members) {
    for (const group of members.groups) {
      const nodes = members.all().flatMap((member) => (member.group === group ? (members.nodeOf(member) ?? []) : []));
      const serving = new Set(nodes.filter(isServing).map((node) => node.metadata.name));
      this.groups.set(group, { serving, start: serving.size, lowest: serving.size });
    }
  }

  nodeChanged({ object: node, gone }: Change<Node>): void {
    const capacity = this.groups.get(this.members.get(instanceIdOf(node))?.group ?? '');
    if (!capacity) return;
    const { name } = node.metadata;
    if (!gone && isServing(node)) capacity.serving.add(name);
    else capacity.serving.delete(name);
    if (capacity.serving.size < capacity.lowest) {
      capacity.lowest = capacity.serving.size;
      capacity.lost = name;
    }
  }

  report(): AuditReport['capacity'] {
    return Object.fromEntries([...this.groups].map(([group, { start, lowest }]) => [group, { start, lowest }]));
  }

  violations({ desired, capacityDip }: Allowances): Violation[] {
    return [...this.groups].flatMap(([group, { start, lowest, lost = '' }]) => {
      const floor = Math.min(start, desired?.[group] ?? start) - (capacityDip?.[group] ?? 0);
      const message = `group ${group} fell to ${lowest} Ready, uncordoned nodes of ${floor} required, losing ${lost}`;
      return lowest < floor ? [{ check: 'capacity', subject: group, message }] : [];
    });
  }
}

function isServing(node: Node): boolean {
  return isReady(node) && !node.spec.unschedulable;
}
