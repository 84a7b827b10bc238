import { workflowInfo } from '@temporalio/workflow';
import { readClock } from '../../model/runtime/clock';
import { type HoldOwner, toggled, withHolds } from '../../model/runtime/holds';
import { windowOf } from '../../model/plan/estimate';
import type { Freeze } from '../../model/coordinator/freeze';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { strategyOf } from '../../model/cycle/strategies';
import type { ReplacementStrategy } from '../../model/cycle/strategies/strategy';
import type { Settings } from '../../model/settings';
import type { Progress } from '../../model/status/progress';
import { startLimitOf } from '../gates';
import type { CycleState, Ending, GroupState, RequestChange, Retiring, Target } from './state';

const MOST_NOTES = 100;

export type InFlight = Omit<Target, 'state'> & { readonly state: Retiring };

/** A cycle's state, and the questions that its steps ask of it. */
export class Cycle {
  readonly id = workflowInfo().workflowId;
  /** Something has happened that the main loop has to act on. */
  woken = false;
  /** Counts every change, for the display. */
  revision = 0;
  /** What the activity under way waits for, if it has said. */
  progress?: Progress;
  /** The instances whose retirements are being joined just now. */
  readonly joining = new Set<string>();

  /** The nodes that it set out to replace. */
  readonly selected: Target[] = [];
  // Every signal asks for these, and a replay must not walk thousands of targets for each.
  private readonly byName = new Map<string, Target>();
  private readonly retiring = new Set<Target>();

  constructor(
    readonly state: CycleState,
    readonly settings: Settings,
  ) {
    for (const target of state.targets) this.index(target);
  }

  static begin(settings: Settings): Cycle {
    const lists = { holds: [], groupNames: [], groups: [], targets: [], slots: [], notes: [], interventions: [] };
    return new Cycle({ ...lists, startedAt: Date.now(), clock: { pausedMs: 0 }, serial: 0 }, settings);
  }

  get request(): CycleRequest {
    if (!this.state.request) throw new Error('The request has not been read yet');
    return this.state.request;
  }

  get strategy(): ReplacementStrategy {
    return strategyOf(this.request);
  }

  get now(): number {
    return readClock(this.state.clock, Date.now());
  }

  get paused(): boolean {
    return this.state.holds.length > 0;
  }

  /** It may begin something new. */
  get advancing(): boolean {
    return !this.paused && !this.state.ending;
  }

  get waiting(): Target[] {
    return this.state.targets.filter(({ state }) => state.is === 'waiting');
  }

  get inFlight(): InFlight[] {
    for (const target of this.retiring) if (target.state.is !== 'retiring') this.retiring.delete(target);
    return [...this.retiring] as InFlight[];
  }

  /** The targets that their groups still count. */
  get stillInGroup(): Set<string> {
    return new Set(this.state.groups.flatMap(({ ledger }) => ledger.old));
  }

  get window(): { width: number; surge: number } {
    return windowOf(this.request, this.selected.length);
  }

  /** Among how many nodes the room in a payload is shared. */
  get payloadShares(): number {
    return Math.max(Math.min(this.window.width, this.state.targets.length), this.inFlight.length, 1);
  }

  /** How many waiting targets are outside their groups already. */
  get detachedCount(): number {
    return this.waiting.filter(({ detached }) => detached).length;
  }

  get windowIsEmpty(): boolean {
    return this.inFlight.length + this.state.slots.length === 0;
  }

  /** How many more nodes the gates let it begin. */
  get startLimit(): number {
    return startLimitOf(this);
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

  /** Adds targets, each as waiting. */
  add(nodes: (Selected & Pick<Target, 'extra'>)[]): Target[] {
    const targets = nodes.map((node): Target => ({ ...node, state: { is: 'waiting' } }));
    for (const target of targets) {
      this.state.targets.push(target);
      this.index(target);
    }
    return targets;
  }

  private index(target: Target): void {
    this.byName.set(target.name, target).set(target.instanceId, target);
    if (!target.extra) this.selected.push(target);
    if (target.state.is === 'retiring') this.retiring.add(target);
  }

  /** The one way for a target to come to be in flight: `Target` lets no other code assign that state. */
  retire(target: Target, details: Omit<Retiring, 'is'> = {}): void {
    Object.assign(target, { state: { ...details, is: 'retiring' } });
    this.retiring.add(target);
  }

  /** Applies a `set`, or keeps it until the manifest has been read. */
  changeRequest(change: RequestChange): void {
    const { request } = this.state;
    if (!request) return void (this.state.earlyChanges ??= []).push(change);
    request.concurrency = change.concurrency ?? request.concurrency;
    request.timeouts.nodeMs = change.nodeMs ?? request.timeouts.nodeMs;
    // A person who extends the timeout for a node means the wait for its workloads too.
    request.timeouts.workloadsMs = Math.max(request.timeouts.workloadsMs, change.nodeMs ?? 0);
  }

  /** Places or lifts one owner's hold. Healing cannot be paused. */
  setHold(owner: HoldOwner, placed: boolean): void {
    const { state } = this;
    Object.assign(state, withHolds(state, state.ending ? [] : toggled(state.holds, owner, placed), Date.now()));
    this.wake();
  }

  setFreeze(freeze: Freeze | null): void {
    this.state.freeze = freeze;
    this.setHold('freeze', freeze !== null);
  }

  /** The first reason to end stands. */
  end(phase: Ending['phase'], message: string): void {
    this.state.ending ??= { phase, message };
    this.setHold('person', false);
  }

  note(...texts: string[]): void {
    const { notes } = this.state;
    for (const text of texts) if (!notes.includes(text) && notes.length < MOST_NOTES) notes.push(text);
  }

  wake(): void {
    this.woken = true;
    this.revision += 1;
  }
}
