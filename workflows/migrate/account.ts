import { allot, isReady, type Move, readyMoves } from '../../model/migrate/allotment';
import { instancesFor, nodesAhead } from '../../model/migrate/migration';
import type { SurveyedMigration } from '../../activities/migrate/review';
import { sum } from '../../model/runtime/lists';
import { count } from '../../model/runtime/text';
import type { Cycle } from '../cycle/cycle';
import type { GroupState, Target } from '../cycle/state';

/** Carried across continue-as-new. `sizes` is kept up to date, and leaves out the spares. */
export interface MigrationState extends SurveyedMigration {
  /** How many instances the destination keeps for the nodes that have moved. */
  kept: number;
}

/**
 * A migration's account. What it launches in the destination is surplus, which healing gives back like any other, until
 * the node that it is for is about to be terminated. From then on the node has moved, and the destination keeps it.
 */
export class Account {
  readonly destination: GroupState;

  private constructor(
    private readonly cycle: Cycle,
    readonly state: MigrationState,
    to: string,
    private readonly ratio: number,
  ) {
    this.destination = cycle.groupOf({ group: to });
  }

  /** `undefined` unless the cycle is a migration that has been prepared. */
  static of(cycle: Cycle): Account | undefined {
    const { migration: state, request } = cycle.state;
    return state && request?.migration && new Account(cycle, state, request.migration.to, request.migration.ratio);
  }

  get moved(): number {
    return this.cycle.selected.filter(({ kept }) => kept).length;
  }

  /** The nodes that are being retired, and have not moved yet. */
  get begun(): Target[] {
    return this.cycle.selected.filter(({ begun, kept, state }) => begun && !kept && state.is === 'retiring');
  }

  /** The nodes that have begun, and then those that are next, as far as the surge and the gates allow. */
  moves(): Move<Target>[] {
    const { cycle, begun } = this;
    const present = cycle.stillInGroup;
    const waiting = cycle.waiting.filter(({ instanceId }) => present.has(instanceId));
    const most = Math.min(nodesAhead(cycle.window.surge, this.ratio) - begun.length, cycle.startLimit);
    return this.allot(begun, waiting, most);
  }

  /** Those of these nodes that have begun for which ready instances are there. */
  providedFor(targets: Target[]): Move<Target>[] {
    return readyMoves(this.allot(targets));
  }

  keep({ node, spares }: Pick<Move<Target>, 'node' | 'spares'>): void {
    const { destination, state } = this;
    const { ledger } = destination;
    node.kept = spares;
    node.replacedBy = spares[0]?.instanceId;
    state.kept += spares.length;
    this.countZones(spares, 1);
    destination.ledger = {
      ...ledger,
      surplus: Math.max(0, ledger.surplus - spares.length),
      spares: ledger.spares.filter((spare) => !spares.includes(spare)),
      others: [...ledger.others, ...spares.map(({ instanceId }) => instanceId)],
    };
  }

  /** Follows the nodes that left without a permit, and those that had one and stay after all. */
  update(): void {
    const { cycle } = this;
    this.readZones();
    const present = cycle.stillInGroup;
    for (const target of cycle.selected.filter(({ begun }) => begun)) {
      const { is } = target.state;
      const hasLeft = is === 'done' || (is === 'retiring' && !present.has(target.instanceId));
      if (hasLeft && !target.kept) this.keepForDeparted(target);
      else if (is !== 'done' && is !== 'retiring' && target.kept) this.takeBack(target);
      // Thousands of nodes must not each carry their instances along.
      if (is === 'done') target.kept = [];
    }
  }

  /** An autoscaler likes to remove a node that has been drained. Its pods are in the destination by then. */
  private keepForDeparted(node: Target): void {
    const spares = this.allot([node]).flatMap((move) => move.spares);
    this.keep({ node, spares: spares.filter(isReady) });
    const { group } = this.destination.ledger;
    this.cycle.note(`Somebody else took ${node.name} while it was being moved. ${group} keeps what was ready for it`);
  }

  private takeBack(node: Target): void {
    const { destination, state } = this;
    const { ledger } = destination;
    const { kept = [] } = node;
    node.kept = undefined;
    // With a ratio below 1, a node that has moved since may count on them.
    const excess = kept.slice(0, Math.max(0, state.kept - instancesFor(this.moved, this.ratio)));
    const spares = excess.filter(({ instanceId }) => ledger.others.includes(instanceId));
    state.kept -= excess.length;
    this.countZones(spares, -1);
    destination.ledger = {
      ...ledger,
      surplus: ledger.surplus + spares.length,
      spares: [...ledger.spares, ...spares],
      others: ledger.others.filter((id) => !spares.some(({ instanceId }) => instanceId === id)),
    };
  }

  /** What a person should know once the migration is over. */
  shortfall(): string[] {
    const missing = instancesFor(this.moved, this.ratio) - this.state.kept;
    const { group } = this.destination.ledger;
    return missing > 0 ? [`${group} has ${count(missing, 'instance')} too few for the nodes that have gone`] : [];
  }

  private allot(begun: Target[], waiting: Target[] = [], most = 0): Move<Target>[] {
    const { ratio, moved, state, destination, cycle } = this;
    const balance = { ratio, moved, kept: state.kept, sizes: state.sizes, spares: destination.ledger.spares };
    return allot(balance, { begun, waiting, most, inOrder: cycle.request.order === 'ZoneByZone' });
  }

  /** Only a current read counts the zones, and a launch outdates that. */
  private readZones(): void {
    const { size, spares } = this.destination.ledger;
    if (!size.byZone || sum(Object.values(size.byZone)) !== size.live) return;
    this.state.sizes = { ...size.byZone };
    this.countZones(spares, -1);
  }

  private countZones(instances: { zone: string }[], by: number): void {
    const { sizes } = this.state;
    for (const { zone } of instances) if (zone in sizes) sizes[zone] = (sizes[zone] ?? 0) + by;
  }
}
