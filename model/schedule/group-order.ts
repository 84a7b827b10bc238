import type { Manifest } from '../input';
import { type Role, ROLES } from './inventory';

/** A manifest, with the groups, role and priority that it resolves to. */
export interface Entry {
  name: string;
  manifest: Manifest;
  groups: string[];
  /** Of its groups' roles, the one that goes first. */
  role: Role;
  priority: number;
  /** Why it cannot be cycled, if it cannot. */
  skipped?: string;
}

type Ranked = Pick<Entry, 'role' | 'priority'>;

/** Kubernetes wants its control plane no older than its kubelets, so role comes before priority. */
export function byRank(a: Ranked, b: Ranked): number {
  return ROLES.indexOf(a.role) - ROLES.indexOf(b.role) || a.priority - b.priority;
}

export function inCycleOrder<T extends Ranked & { name: string }>(entries: readonly T[]): T[] {
  return [...entries].sort((a, b) => byRank(a, b) || (a.name < b.name ? -1 : 1));
}
