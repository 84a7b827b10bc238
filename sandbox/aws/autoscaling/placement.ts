import { sourceAge } from './launch-source';
import type { Group, Member } from './state';

/** How many of the members each zone has, the group's empty zones included. */
export function countByZone(group: Group, members: Member[]): Map<string, number> {
  const counts = new Map(group.zones.map((zone) => [zone, 0]));
  for (const { machine } of members) counts.set(machine.zone, (counts.get(machine.zone) ?? 0) + 1);
  return counts;
}

/** The group's zones, the one with the fewest members first. */
export function zonesByNeed(group: Group, members: Member[]): string[] {
  const counts = countByZone(group, members);
  return group.zones.toSorted((a, b) => (counts.get(a) ?? 0) - (counts.get(b) ?? 0));
}

export function emptiestZone(group: Group, members: Member[]): string {
  return zonesByNeed(group, members)[0] ?? '';
}

/** Zone balance comes before the termination policy. Undefined means that every member is protected. */
export function chooseForScaleIn(group: Group, members: Member[]): Member | undefined {
  const counts = countByZone(group, members);
  const crowding = ({ machine }: Member) =>
    group.zones.includes(machine.zone) ? (counts.get(machine.zone) ?? 0) : Number.MAX_SAFE_INTEGER;
  const [policy] = group.settings.TerminationPolicies;
  const age = (member: Member) =>
    policy === 'OldestInstance' || policy === 'NewestInstance' ? 0 : sourceAge(group, member);
  // Members are in order of launch, and the sort is stable.
  return (policy === 'NewestInstance' ? members.toReversed() : members)
    .filter((member) => !member.protected)
    .sort((a, b) => crowding(b) - crowding(a) || age(a) - age(b))[0];
}

/** Whether moving one member would improve the balance. */
export function isUnbalanced(group: Group, members: Member[]): boolean {
  const counts = countByZone(group, members);
  const fewest = counts.get(emptiestZone(group, members)) ?? 0;
  return members.some(
    ({ machine: { zone }, protected: kept }) =>
      !kept && (!group.zones.includes(zone) || (counts.get(zone) ?? 0) > fewest + 1),
  );
}
