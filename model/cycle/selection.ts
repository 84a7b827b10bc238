import { registrationBlockers } from '../balancers/serving';
import { type Group, isLive } from '../clients/aws';
import type { Node } from '../clients/kubernetes';
import { eksWarning, isKarpenters } from '../schedule/inventory';
import { groupBy } from '../runtime/lists';
import { ambiguityOf, nodeFinder } from '../runtime/names';
import { isAllowed, isOurs } from './ownership';
import type { Finding } from '../plan/plan';
import type { CycleRequest } from './request';
import { selects } from '../clients/label-selector';
import type { Settings } from '../settings';
import { whyTooLarge } from './payload-limits';
import { some } from '../runtime/text';

/** A node that a cycle is to replace. */
export interface Selected {
  instanceId: string;
  name: string;
  group: string;
  zone: string;
  /** NotReady when it was selected. */
  unhealthy?: boolean;
  /** Set in a cycle of broken nodes: what was wrong with it then. */
  broken?: { symptom: string; dead: boolean };
}

export interface Selection {
  /** In the order in which they go. */
  targets: Selected[];
  /** Reasons not to start at all. */
  refusals: string[];
  findings: Finding[];
  /** Live instances of the groups that are not Nodes. */
  unjoined: string[];
}

/** The nodes that a request's selector and names allow, whatever their group. */
export function nodesAskedFor({ selector, nodeNames }: CycleRequest, nodes: Node[]): Node[] {
  const named = nodeNames && new Set(nodeNames.flatMap(nodeFinder(nodes)));
  return nodes.filter((node) => (!selector || selects(selector, node.labels)) && (!named || named.has(node)));
}

/** With `stale`, only those instances are targets, and it is no fault if that leaves none. */
export function selectTargets(
  request: CycleRequest,
  groups: Group[],
  nodes: Node[],
  settings: Settings,
  stale?: ReadonlySet<string>,
): Selection {
  const members = new Map(
    groups.flatMap((group) => group.members.map((member) => [member.instanceId, member] as const)),
  );
  const joined = new Set(nodes.map(({ instanceId }) => instanceId));
  const asked = nodesAskedFor(request, nodes);
  const destination = request.migration?.to;
  const candidates = asked.flatMap((node) => {
    const member = members.get(node.instanceId ?? '');
    return member && isLive(member) && member.group !== destination ? [{ node, member }] : [];
  });
  const due = candidates.filter(({ member }) => stale?.has(member.instanceId) ?? true);
  const selection: Selection = {
    targets: inOrder(due, request).map(({ node, member: { instanceId, group, zone } }) => ({
      instanceId,
      name: node.name,
      group,
      zone,
      unhealthy: node.ready ? undefined : true,
    })),
    refusals: groups.flatMap((group) => refusalOf(group, joined, settings) ?? []),
    findings: [],
    unjoined: [...members.values()].filter((m) => isLive(m) && !joined.has(m.instanceId)).map((m) => m.instanceId),
  };
  const warn = (kind: string, message: string) => selection.findings.push({ severity: 'warning', kind, message });

  for (const message of request.warnings ?? []) warn('request', message);

  const isMeant = (node: Node) =>
    request.groups.length === 0 || request.nodeNames !== undefined || members.has(node.instanceId ?? '');
  const karpenters = asked.filter((node) => isKarpenters(node) && isMeant(node)).map(({ name }) => name);
  if (karpenters.length > 0) {
    const mend = 'Change the NodePool, or delete the NodeClaim.';
    return {
      ...selection,
      refusals: [`${some(karpenters)}: Karpenter replaces its own nodes, and would undo a cycle's work. ${mend}`],
    };
  }
  for (const message of groups.flatMap((group) => eksWarning(group) ?? [])) warn('eks-managed', message);

  const chosen = new Set(candidates.map(({ node }) => node.name));
  const nodesNamed = nodeFinder(nodes);
  selection.refusals.push(...(request.nodeNames ?? []).flatMap((name) => ambiguityOf(name, nodesNamed(name)) ?? []));
  const missing = request.nodeNames?.filter((name) => !nodesNamed(name).some((node) => chosen.has(node.name))) ?? [];
  const sources = groups.filter(({ name }) => name !== destination);
  const where = sources.length > 0 ? some(sources.map(({ name }) => name)) : 'any Auto Scaling group';
  if (missing.length > 0) {
    const problem = `${some(missing)}: no such node in service in ${where}${request.selector ? ' matches the selector' : ''}`;
    if (request.skipMissingNamedNodes) warn('missing-node', `${problem}; skipped`);
    else selection.refusals.push(`${problem}. Correct the name, or set skipMissingNamedNodes.`);
  } else if (chosen.size === 0 && selection.unjoined.length === 0) {
    selection.refusals.push(`No node is selected in ${where}. Check the group and the selector.`);
  }
  const outside = asked.filter(({ name }) => !chosen.has(name)).map(({ name }) => name);
  if (request.groups.length === 0 && !request.nodeNames && outside.length > 0) {
    warn('outside-groups', `${some(outside)}: selected, but not in service in any Auto Scaling group; left alone`);
  }
  const tooLarge = whyTooLarge(selection.targets);
  if (tooLarge) selection.refusals.push(tooLarge);
  const launching = groups.filter(({ name }) => name === (destination ?? name));
  for (const { name } of launching.filter(({ suspended }) => suspended.includes('Launch'))) {
    const message = `Launch is suspended on ${name}, so no replacement can come. Resume it: aws autoscaling resume-processes`;
    selection.findings.push({ severity: 'blocker', kind: 'launch-suspended', message });
  }
  selection.findings.push(...registrationBlockers(launching));
  return selection;
}

function refusalOf(group: Group, joined: Set<string | undefined>, settings: Settings): string | undefined {
  if (!isAllowed(group.name, settings))
    return `The worker is limited to ${some(settings.groups)}; ${group.name} is not among them.`;
  if (group.isWeighted) {
    const mend = 'Use `noderoll retire NODE`, or an instance refresh with a noderoll hook.';
    return `${group.name} weights its instances, so a cycle cannot tell how many replacements it gets. ${mend}`;
  }
  if (isOurs(group, settings) || group.members.some(({ instanceId }) => joined.has(instanceId))) return undefined;
  return `${group.name} has no Node of cluster ${settings.cluster}, nor its tag. Check the name and the worker's kubeconfig.`;
}

/** Unhealthy first; then oldest first, taking turns among the zones or finishing each before the next. */
function inOrder<T extends { node: Node; member: { zone: string } }>(candidates: T[], { order }: CycleRequest): T[] {
  const byAge = [...candidates].sort(
    (a, b) => a.node.createdAt - b.node.createdAt || a.node.name.localeCompare(b.node.name),
  );
  const zones = [
    ...groupBy(
      byAge.filter(({ node }) => node.ready),
      ({ member }) => member.zone,
    ).values(),
  ];
  const turns = Math.max(0, ...zones.map((zone) => zone.length));
  const healthy =
    order === 'ZoneByZone'
      ? zones.flat()
      : Array.from({ length: turns }, (_, turn) => zones.flatMap((zone) => zone[turn] ?? [])).flat();
  return [...byAge.filter(({ node }) => !node.ready), ...healthy];
}
