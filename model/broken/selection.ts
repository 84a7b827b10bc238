import type { Group } from '../clients/aws';
import { selects } from '../clients/label-selector';
import type { CycleRequest } from '../cycle/request';
import type { Selected } from '../cycle/selection';
import { protectionOf } from '../retirement/protection';
import { roleOf } from '../schedule/inventory';
import { describeSymptom, type Diagnosis, isBroken } from './symptoms';

export interface BrokenTargets {
  targets: Selected[];
  /** Broken too, but not to be replaced. */
  optedOut: { name: string; why: string }[];
}

/**
 * Narrows a selection to the nodes that are broken, and adds the groups' instances that have no Node. Dead ones go
 * first, since their StatefulSets' pods cannot move until they have gone.
 */
export function selectBroken(
  request: CycleRequest,
  selected: Selected[],
  groups: Group[],
  hosts: Diagnosis[],
  now: number,
): BrokenTargets {
  const chosen = new Set(selected.map(({ instanceId }) => instanceId));
  // An instance without a Node has no labels. It is meant only if the request takes in its whole group.
  const isWhole = (group: Group) => {
    const nodes = hosts.flatMap((host) => (host.group === group.name ? (host.node ?? []) : []));
    const takesAll = !request.nodeNames && nodes.every(({ labels }) => selects(request.selector ?? {}, labels));
    return takesAll && roleOf(group, nodes) !== 'bastion';
  };
  const whole = groups.filter(isWhole).map(({ name }) => name);
  const broken = hosts
    .filter((host) => isBroken(host, now))
    .filter(({ node, instanceId = '', group = '' }) => (node ? chosen.has(instanceId) : whole.includes(group)))
    .sort((a, b) => Number(b.symptom?.dead) - Number(a.symptom?.dead) || a.startedAt - b.startedAt);

  const result: BrokenTargets = { targets: [], optedOut: [] };
  for (const { name, instanceId = '', group = '', zone = '', node, symptom, optOut } of broken) {
    const protection = node && request.drain.doNotDisrupt === 'Await' ? protectionOf(node.annotations) : undefined;
    const why = optOut ?? (protection && `it is annotated ${protection}`);
    if (why) result.optedOut.push({ name, why });
    else if (symptom) {
      const broken = { symptom: describeSymptom(symptom, now), dead: symptom.dead };
      result.targets.push({ instanceId, name, group, zone, unhealthy: node?.ready ? undefined : true, broken });
    }
  }
  return result;
}
