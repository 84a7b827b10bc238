import { workflowInfo } from '@temporalio/workflow';
import { readClock, setPaused } from '../../model/clock';
import { windowOf } from '../../model/estimate';
import type { Freeze } from '../../model/freeze';
import type { CycleRequest } from '../../model/request';
import type { Settings } from '../../model/settings';
import type { CycleState, Ending, GroupState, Retiring, Target } from './state';

const MOST_NOTES = 100;

export type InFlight = Target & { state: Retiring };

/** A cycle's state, and the questions that its steps ask of it. */
export class Cycle {
  readonly id = workflowInfo().workflowId;
  /** Something has happened that the main loop has to act on. */
  stirred = false;
  /** Counts every change, for the display. */
  revision = 0;
  /** What the activity under way waits for, if it has said. */
  waitingFor: string[] = [];
  /** A `set` that came before the manifest was read. */
  readonly early: (() => void)[] = [];

  /** The nodes that it set out to replace. */
  readonly selected: Target[] = [];
  // Every signal asks for these, and a replay must not walk thousands of targets for each.
  private readonly byName = new Map<string, Target>();
  private readonly flying = new Set<Target>();

  constructor(
    readonly state: CycleState,
    readonly settings: Settings,
  ) {
    this.add(state.targets.splice(0));
  }

  static begin(settings: Settings): Cycle {
    const lists = { groupNames: [], groups: [], targets: [], slots: [], notes: [], interventions: [] };
    return new Cycle({ ...lists, startedAt: Date.now(), clock: { pausedMs: 0 }, serial: 0 }, settings);
  }

  get request(): CycleRequest {
    if (!this.state.request) throw new Error('The request has not been read yet');
    return this.state.request;
  }

  get now(): number {
    return readClock(this.state.clock, Date.now());
  }

  get paused(): boolean {
    return this.state.clock.pausedAt !== undefined;
  }

  /** It may begin something new. */
  get advancing(): boolean {
    return !this.paused && !this.state.ending;
  }

  get waiting(): Target[] {
    return this.state.targets.filter(({ state }) => state.is === 'waiting');
  }

  get inFlight(): InFlight[] {
    for (const target of this.flying) if (target.state.is !== 'retiring') this.flying.delete(target);
    return [...this.flying] as InFlight[];
  }

  /** The targets that their groups still count. */
  get stillInGroup(): Set<string> {
    return new Set(this.state.groups.flatMap(({ ledger }) => ledger.old));
  }

  get window(): { width: number; surge: number } {
    return windowOf(this.request, this.selected.length);
  }

  /** Among how many nodes the room in a payload is shared. */
  get load(): number {
    return Math.max(Math.min(this.window.width, this.state.targets.length), this.inFlight.length, 1);
  }

  /** Its maintenance window is open, if it has one. */
  get isOpen(): boolean {
    const { opening } = this.state;
    return !opening || (opening.open && Date.now() < opening.until);
  }

  /** How many more nodes may be begun. One that is detached has begun already, as far as a window goes. */
  get allowance(): number {
    const byWindow = this.isOpen ? Infinity : this.waiting.filter(({ detached }) => detached).length;
    return Math.min(byWindow, this.canaryAllowance);
  }

  /** How many more nodes may be begun before the canary has to prove itself. */
  get canaryAllowance(): number {
    const { canary } = this.state;
    if (!canary) return Infinity;
    const begun = this.selected.filter(
      (each) => each.begun && (each.state.is === 'retiring' || each.state.is === 'done'),
    ).length;
    return canary.is === 'flying' ? Math.max(0, (this.request.canary?.nodes ?? 0) - begun) : 0;
  }

  /** A node timeout that was cut short to end the cycle must not make healing fail too, and leave the surplus behind. */
  timeoutFor({ extra }: Pick<Target, 'extra'>): number {
    const { nodeMs, workloadsMs } = this.request.timeouts;
    return extra ? Math.max(nodeMs, workloadsMs) : nodeMs;
  }

  groupOf({ group }: { group: string }): GroupState {
    const found = this.state.groups.find(({ ledger }) => ledger.group === group);
    if (!found) throw new Error(`${group} is not one of the cycle's groups`);
    return found;
  }

  find(node: string | undefined): Target | undefined {
    return node === undefined ? undefined : this.byName.get(node);
  }

  add(targets: Target[]): void {
    for (const target of targets) {
      this.state.targets.push(target);
      this.byName.set(target.name, target).set(target.instanceId, target);
      if (!target.extra) this.selected.push(target);
      if (target.state.is === 'retiring') this.flying.add(target);
    }
  }

  /** The one way for a waiting target to come to be in flight. */
  retire(target: Target, details: Pick<Retiring, 'replacement' | 'closing'> = {}): void {
    target.state = { is: 'retiring', ...details };
    this.flying.add(target);
  }

  setPaused(paused: boolean): void {
    const { state } = this;
    state.pauseWanted = paused;
    // Healing cannot be paused.
    state.clock = setPaused(state.clock, (paused || Boolean(state.freeze)) && !state.ending, Date.now());
    this.stir();
  }

  /** A freeze and a pause hold the cycle alike, and neither ends the other. */
  setFreeze(freeze: Freeze | null): void {
    this.state.freeze = freeze;
    this.setPaused(this.state.pauseWanted ?? false);
  }

  /** The first reason to end stands. */
  end(phase: Ending['phase'], message: string): void {
    this.state.ending ??= { phase, message };
    this.setPaused(false);
  }

  note(...texts: string[]): void {
    const { notes } = this.state;
    for (const text of texts) if (!notes.includes(text) && notes.length < MOST_NOTES) notes.push(text);
  }

  stir(): void {
    this.stirred = true;
    this.revision += 1;
  }
}
