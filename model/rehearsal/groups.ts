import { minBy } from 'es-toolkit/array/minBy';
import { type Group, isLive } from '../clients/aws';
import type { Labels } from '../clients/label-selector';
import { CYCLE_TAG } from '../cycle/ownership';
import { isLasting } from '../cycle/readiness';
import { isControlPlaneNode } from '../etcd/control-plane';
import { InputError } from '../input/errors';
import { templateLabels, templateTaints } from '../migrate/destination';
import { EXCLUSION_LABELS } from '../retirement/marks';
import { instanceOfProviderId } from '../runtime/ids';
import { groupBy, unique } from '../runtime/lists';
import { quantity } from '../runtime/quantity';
import { isKarpenters } from '../schedule/inventory';
import * as allowed from './allowlist';
import type { ObjectOf } from './objects';
import { type Omission, omitted } from './omissions';
import type { Item, Snapshot } from './snapshot';

type Node = Item<'nodes'>;
export type Machines = Pick<Snapshot, 'region' | 'groups' | 'nodes' | 'notModelled'>;

/** A group as AWS describes it. `stale` is unset if its launch template could not be read. */
export interface ReadGroup {
  group: Group;
  stale?: ReadonlySet<string>;
}

/** The labels by which EKS, eksctl, kOps and many a hand-made group name a node's group. The first that is found counts. */
export const GROUP_LABELS = [
  'eks.amazonaws.com/nodegroup',
  'alpha.eksctl.io/nodegroup-name',
  'kops.k8s.io/instancegroup',
  'role',
];

const DEFAULT_REGION = 'us-east-1';

/** The region of the cluster's EC2 instances. */
export function regionOf(nodes: ObjectOf<'Node'>[]): string | undefined {
  return nodes.map((node) => /^[a-z]{2,}(-[a-z]+)+?-\d+/.exec(zoneOf(node) ?? '')?.[0]).find(Boolean);
}

function zoneOf({ spec, metadata }: ObjectOf<'Node'>): string | undefined {
  const zone = /^aws:\/\/\/([^/]+)\//.exec(spec?.providerID ?? '')?.[1];
  return allowed.zoneName.safeParse(zone ?? metadata.labels?.['topology.kubernetes.io/zone']).data;
}

function toNode(node: ObjectOf<'Node'>, region: string): Node {
  const { metadata, spec, status } = node;
  return {
    name: metadata.name,
    instanceId: instanceOfProviderId(spec?.providerID),
    zone: zoneOf(node) ?? `${region}a`,
    createdAt: metadata.creationTimestamp,
    unschedulable: spec?.unschedulable,
    labels: metadata.labels ?? {},
    annotations: metadata.annotations,
    // No workflow of the copy would take ours off again.
    taints: spec?.taints?.filter(({ key }) => !key.startsWith('noderoll.dev/')),
    allocatable: status.allocatable,
    conditions: status.conditions,
  };
}

export function machinesFromAws(objects: ObjectOf<'Node'>[], read: ReadGroup[]): Machines {
  const region = regionOf(objects) ?? DEFAULT_REGION;
  const members = new Map(
    read.flatMap(({ group, stale }) =>
      group.members.filter(isLive).map(({ instanceId, zone }) => {
        return [instanceId, { group: group.name, zone, stale: stale?.has(instanceId) ?? true }] as const;
      }),
    ),
  );
  const nodes = objects
    .map((each) => toNode(each, region))
    .map((node): Node => ({ ...node, ...members.get(node.instanceId ?? '') }));
  const groups = read.map(({ group }): Item<'groups'> => {
    const own = nodes.filter((node) => node.group === group.name);
    const isLaunchConfiguration = group.sources.some(({ kind }) => kind === 'configuration');
    return {
      name: group.name,
      min: Math.min(group.min, own.length),
      max: Math.max(group.max, own.length),
      zones: unique([...group.zones, ...own.map(({ zone }) => zone)]),
      suspended: group.suspended.length > 0 ? group.suspended : undefined,
      choosesZones: group.hasWarmPool || group.mixesMarkets === true || isLaunchConfiguration || undefined,
      weighted: group.isWeighted || undefined,
      newNodes: own.length > 0 ? newNodesLike(own) : guessedNodes(group, nodes),
    };
  });
  const joined = new Set(nodes.map(({ instanceId }) => instanceId));
  const namesOf = (matches: (each: ReadGroup) => unknown) => read.filter(matches).map(({ group }) => group.name);
  const notModelled = [
    omitted(
      'unjoined',
      [...members.keys()].filter((id) => !joined.has(id)),
    ),
    omitted(
      'drift-unknown',
      namesOf(({ stale }) => !stale),
    ),
    omitted(
      'balancers',
      namesOf(({ group }) => group.targetGroups.length + group.classicBalancers.length),
    ),
    omitted(
      'other-cycle',
      namesOf(({ group }) => group.tags[CYCLE_TAG]),
    ),
    omitted(
      'empty-groups',
      namesOf(({ group }) => !nodes.some((node) => node.group === group.name)),
    ),
  ].flat();
  return { region, groups, nodes, notModelled: [...notModelled, ...omissionsOf(nodes)] };
}

/** For objects that kubectl printed, which say nothing of AWS. */
export function machinesFromLabels(objects: ObjectOf<'Node'>[], source: string, label?: string): Machines {
  const region = regionOf(objects) ?? DEFAULT_REGION;
  const keys = label === undefined ? GROUP_LABELS : [label];
  const nodes = objects.map((each): Node => {
    const node = toNode(each, region);
    const group = isKarpenters(node) ? undefined : keys.map((key) => node.labels[key]).find(Boolean);
    return group === undefined ? node : { ...node, group, stale: true };
  });
  const groups = [...groupBy(nodes, ({ group }) => group)].flatMap(([name, own]) =>
    name === undefined
      ? []
      : { name, min: 0, max: own.length, zones: unique(own.map(({ zone }) => zone)), newNodes: newNodesLike(own) },
  );
  if (groups.length === 0) {
    const message = `no node has the label ${keys.join(' or ')}. Name the label that tells a node's group with --group-label`;
    throw new InputError([{ message }], source);
  }
  const guessed = omitted(
    'groups-from-labels',
    groups.map(({ name }) => name),
  );
  return { region, groups, nodes, notModelled: [...guessed, ...omissionsOf(nodes)] };
}

const sizeOf = ({ allocatable }: Node) => quantity(allocatable.cpu) * quantity(allocatable.memory);
const isReady = ({ conditions }: Node) => conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** The nodes that say most about new ones: those that are up to date, and failing that those that work. */
function witnessesAmong(nodes: Node[]): Node[] {
  const ready = nodes.filter(isReady);
  return [ready.filter(({ stale }) => !stale), ready].find(({ length }) => length > 0) ?? nodes;
}

/** A label or a taint that only some of them have was put there by hand, or by something that has come and gone. */
function newNodesLike(nodes: Node[]): Item<'groups'>['newNodes'] {
  const witnesses = witnessesAmong(nodes);
  const { name, labels = {}, taints = [], allocatable = {} } = minBy(witnesses, sizeOf) ?? {};
  const isShared = ([key, value]: [string, string]) =>
    value !== name && !EXCLUSION_LABELS.includes(key) && witnesses.every((node) => key in node.labels);
  return {
    labels: Object.fromEntries(Object.entries(labels).filter(isShared)),
    taints: taints.filter(
      ({ key }) => isLasting(key) && witnesses.every((node) => node.taints?.some((taint) => taint.key === key)),
    ),
    allocatable,
  };
}

function guessedNodes(group: Group, nodes: Node[]): Item<'groups'>['newNodes'] {
  const { labels, allocatable } = newNodesLike(nodes);
  const own: Labels = allowed.labels.safeParse(templateLabels(group)).data ?? {};
  const taints = templateTaints(group).flatMap((taint) => allowed.taint.safeParse(taint).data ?? []);
  return { labels: { ...labels, ...own }, taints, allocatable };
}

function omissionsOf(nodes: Node[]): Omission[] {
  const groups = [...groupBy(nodes, ({ group }) => group)];
  const namesOf = (matches: (own: Node[]) => boolean) =>
    groups.flatMap(([name, own]) => (name !== undefined && matches(own) ? name : []));
  // Instances of one type report a little more or less memory.
  const isMixed = (own: Node[]) => Math.max(...own.map(sizeOf)) > 1.1 * Math.min(...own.map(sizeOf));
  return [
    ...omitted(
      'mixed-sizes',
      namesOf((own) => isMixed(witnessesAmong(own))),
    ),
    ...omitted(
      'etcd',
      namesOf((own) => own.some(isControlPlaneNode)),
    ),
  ];
}
