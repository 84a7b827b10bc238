import { type Group, liveIdsOf } from '../../model/clients/aws';
import type { Node, Pod } from '../../model/clients/kubernetes';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { imbalanceOf, mostFurtherLaunches, sizesByZone, whyNotByZone } from '../../model/cycle/zones';
import { allot, type Move } from '../../model/migrate/allotment';
import { guessedNode, homelessAmong, likeIn, toBeEvicted } from '../../model/migrate/destination';
import { aftermath, differences, homelessFindings, type Sides, sizeAfter } from '../../model/migrate/findings';
import { instancesFor, nodesAhead } from '../../model/migrate/migration';
import { windowOf } from '../../model/plan/estimate';
import type { Plan, PlannedGroup, PlannedLaunches } from '../../model/plan/plan';
import type { Work } from '../../model/plan/model-drain';
import { whyDenied } from '../cycle/launch-plan';
import { hasPodsTiedToZone } from '../cycle/zones';
import type { Task } from '../runtime/task';

export interface MigrationPlan {
  /** In the order in which they would go. */
  targets: Selected[];
  findings: Plan['findings'];
  /** For the model of the drains. */
  work: Pick<Work, 'replacementsOf' | 'isExplained'>;
  /** What takes the place of a plain cycle's figures. */
  figures: Pick<Plan, 'migration' | 'groups' | 'peakExtraInstances'>;
}

/** What a migration's plan has beside a cycle's. `nodes` are all of the cluster's. */
export async function planMigration(task: Task, request: CycleRequest, sides: Sides, nodes: Node[]) {
  const { destination: to, targets, ratio } = sides;
  const moves = allot(
    { ratio, moved: 0, kept: 0, sizes: sizesByZone(to), spares: [] },
    { begun: [], waiting: targets, most: Infinity, inOrder: request.order === 'ZoneByZone' },
  );
  const zonesFor = new Map(moves.map(({ node, launches }) => [node.name, launches]));
  const tied = await tiedToOtherZones(task, moves, to);
  for (const { name, zone } of tied) zonesFor.set(name, [zone, ...(zonesFor.get(name) ?? []).slice(1)]);

  const pods = await task.cluster.pods.view();
  const podsOn = ({ name }: Node) => toBeEvicted(pods.at(name), request.drain, Date.now());
  const old = nodes.filter(({ name }) => zonesFor.has(name));
  const staying = nodes.filter(({ name }) => !zonesFor.has(name));
  const sample = newestNodeOf(to, nodes);
  const modelFor = (node: Node) => sample ?? guessedNode(to, node);
  const homeless = old.flatMap((node) =>
    homelessAmong(podsOn(node), node.zone ?? '', modelFor(node), to.zones, staying),
  );
  const explained = new Set(homeless.map(({ pod }) => pod.owner?.uid));

  const launches = await planLaunches(task, to, tied.length);
  const ahead = Math.min(targets.length, nodesAhead(windowOf(request, targets.length).surge, ratio));
  return {
    targets: moves.map(({ node }) => node),
    findings: [
      ...homelessFindings(homeless, to.name),
      ...differences(sides, old, old.flatMap(podsOn), sample),
      ...aftermath(sides),
    ],
    work: {
      replacementsOf: (node: Node) =>
        (zonesFor.get(node.name) ?? []).map((zone, at) => likeIn(zone, modelFor(node), `${node.name} (${at + 1})`)),
      isExplained: ({ owner }: Pod) => explained.has(owner?.uid),
    },
    figures: {
      migration: request.migration,
      groups: sizeChanges(sides, launches),
      peakExtraInstances: instancesFor(ahead, ratio) + launches.further,
    },
  } satisfies MigrationPlan;
}

/** The nodes that get no instance in their own zone, and would be given one if their pods found no room there. */
async function tiedToOtherZones(task: Task, moves: Move<Selected>[], to: Group): Promise<Selected[]> {
  const tied: Selected[] = [];
  for (const { node, launches } of moves) {
    const isAway = to.zones.includes(node.zone) && !launches.includes(node.zone);
    if (isAway && (await hasPodsTiedToZone(task, [node]))) tied.push(node);
  }
  return tied;
}

function newestNodeOf({ members }: Group, nodes: Node[]): Node | undefined {
  const ids = new Set<string | undefined>(liveIdsOf({ members }));
  return nodes.filter((node) => ids.has(node.instanceId) && node.ready).sort((a, b) => b.createdAt - a.createdAt)[0];
}

async function planLaunches(task: Task, to: Group, tied: number): Promise<PlannedLaunches> {
  const whyNot = whyNotByZone(to, []) ?? (await whyDenied(task, to));
  const zones = Math.min(tied, to.zones.length);
  if (whyNot === undefined) return { by: 'LaunchInstances', further: zones };
  const most = mostFurtherLaunches(to.zones.length, imbalanceOf(sizesByZone(to)));
  return { by: 'SetDesiredCapacity', whyNot, further: tied > 0 ? most : 0 };
}

function sizeChanges({ sources, destination: to, targets, ratio }: Sides, launches: PlannedLaunches): PlannedGroup[] {
  const plain = ({ name, desired, max, min }: Group) => ({
    name,
    desired,
    peakDesired: desired,
    max,
    peakMax: max,
    min,
  });
  const desired = to.desired + instancesFor(targets.length, ratio);
  const peakDesired = desired + launches.further;
  return [
    ...sources.map((group) => ({ ...plain(group), after: sizeAfter(group, targets) })),
    { ...plain(to), peakDesired, launches, after: { desired, min: to.min } },
  ];
}
