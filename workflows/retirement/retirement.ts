import { proxySinks, workflowInfo } from '@temporalio/workflow';
import type { Hosted } from '../../activities/etcd/gate';
import type { Isolated } from '../../activities/isolate';
import type { Registration } from '../../model/aws';
import {
  type Cause,
  goalOf,
  type HeldCause,
  type HookCause,
  isPaused,
  isVoluntary,
  mergeCause,
  type Orders,
  ordersFrom,
  timeoutOf,
} from '../../model/causes';
import { formatDuration, SECOND } from '../../model/duration';
import type { EventSinks, NodeEvent } from '../../model/events';
import { earliest } from '../../model/lists';
import type { Release } from '../../model/messages';
import type { InstanceRef, NodeEnd, Progress, SizeEffect } from '../../model/reports';
import type { HookResult, Settings } from '../../model/settings';
import type { Intervention, Step } from '../../model/status';

const SHARED_READING_MS = 10 * SECOND;

const { events } = proxySinks<EventSinks>();

/** A cause that has ended, and how. */
export interface Farewell {
  cause: Cause;
  outcome: NodeEnd['outcome'];
  message: string;
}

/** How far a retirement has come with the quorums that its node has members of. */
export interface EtcdVisit {
  /** Set once it has passed. It only grows: a member that has been evicted is no longer found on the node. */
  hosted?: Hosted;
  rejoinBy?: number;
}

/** The state of one run of `retireNode`. */
export class Retirement {
  causes: HeldCause[] = [];
  readonly farewells: Farewell[] = [];
  readonly notes: string[] = [];
  readonly interventions: Intervention[] = [];

  /** What the node held when it was first cordoned. */
  stock?: Isolated;
  /** When it last was. From then on its labels keep controllers from registering it anywhere. */
  cordonedAt?: number;
  etcd?: EtcdVisit;
  /** Whether there may be something to undo. True at first, for an earlier run may have been terminated outright. */
  marked = true;
  keepCordon = false;
  deregistered: Registration[] = [];
  registeredAgainAt = 0;
  /** What a restore cannot take back, and so has to mention. */
  readonly irreversible = new Set<string>();
  readonly triggered = new Set<string>();
  readonly checked = new Set<string>();
  /** Set once the instance is on its way out. From then on nothing pauses, aborts or times out. */
  taken?: { at: number; sizeEffect: SizeEffect; result: HookResult };
  /** A call to terminate is under way, and cannot be called back. */
  terminating = false;
  /** Amendments that came during that call. */
  readonly deferred: (() => void)[] = [];
  readonly completedHooks = new Set<string>();
  /** Set when AWS' deadline came before the node was empty. */
  failure?: string;
  /** The cycle's leave to terminate, and the serial of the last one that was answered. */
  leave?: Release;
  answered = 0;
  /** Every activity has stopped, because every cause is paused. */
  holding = false;
  /** Each increase sends the report again, to learn whether the cycle is still there. */
  rollCalls = 0;

  step: Step = 'Cordoning';
  since = Date.now();
  /** What each running activity waits for, by its type. */
  readonly waits = new Map<string, Progress & { step?: Step }>();
  /** The agenda with which the steps under way began. */
  pursued?: string;
  epoch = '';
  private epochs = 0;
  /** How often the instance has come back from the warm pool, only to leave again. */
  private returns = 0;

  constructor(
    readonly instance: InstanceRef,
    readonly settings: Settings,
  ) {}

  get name(): string {
    return this.instance.nodeName ?? this.instance.instanceId;
  }

  get orders(): Orders | undefined {
    return ordersFrom(this.causes);
  }

  get active(): HeldCause[] {
    return this.causes.filter((held) => !isPaused(held));
  }

  get pendingHooks(): HookCause[] {
    return this.causes.flatMap(({ cause }) =>
      cause.kind === 'hook' && !this.completedHooks.has(cause.id) ? cause : [],
    );
  }

  /** A reading of the load balancers from after this time will do. Nodes that leave together can then share one. */
  get leavingSince(): number {
    const fired = earliest(this.pendingHooks.map(({ firedAt }) => firedAt));
    const asked = Math.max(Date.now() - SHARED_READING_MS, this.cordonedAt ?? Date.now());
    return Math.max(fired ?? asked, this.registeredAgainAt);
  }

  get committed(): boolean {
    return this.taken !== undefined || this.terminating;
  }

  get timesOutAt(): number | undefined {
    return this.committed || this.orders?.imposed ? undefined : earliest(this.causes.map(timeoutOf));
  }

  /** Everything that the steps under way depend on. When it changes, they start over. */
  get agenda(): string {
    const ids = this.active.map(({ cause }) => cause.id);
    return JSON.stringify([this.orders, ids, this.returns, earliest(this.causes.map(timeoutOf))]);
  }

  get hasOtherOrders(): boolean {
    return this.agenda !== this.pursued;
  }

  join(cause: Cause): void {
    const isSuperseded = ({ cause: old }: HeldCause) =>
      old.kind === 'cycle' && cause.kind === 'cycle' && old.id === cause.id && old.startedAt !== cause.startedAt;
    this.causes = this.causes.filter((each) => !isSuperseded(each));
    const held = this.causes.find((each) => each.cause.id === cause.id);
    if (cause.kind === 'hook') {
      // A new token is a new action: the instance went to the warm pool, came back, and is leaving again.
      const token = held?.cause.kind === 'hook' ? held.cause.hook.token : undefined;
      if (held && token && cause.hook.token && token !== cause.hook.token) {
        this.completedHooks.delete(cause.id);
        this.taken = this.failure = this.stock = undefined;
        this.returns += 1;
        held.cause = cause;
      }
      if (!held)
        this.announce('LifecycleHookReceived', `Hook ${cause.hook.name} of ${cause.hook.group} holds the instance`);
    }
    if (held) held.cause = mergeCause(held.cause, cause);
    else this.causes.push({ cause, joinedAt: Date.now(), clock: { pausedMs: 0 } });
  }

  end(which: (held: HeldCause) => boolean, outcome: Farewell['outcome'], message: string): void {
    this.farewells.push(...this.causes.filter(which).map(({ cause }) => ({ cause, outcome, message })));
    this.causes = this.causes.filter((held) => !which(held));
  }

  /** Ends the causes that wanted no more than this. What they leave behind is a plain cordon. */
  reach(goal: 'cordon' | 'drain', message: string, outcome: Farewell['outcome'] = 'done'): void {
    const satisfied = (held: HeldCause) => !isPaused(held) && goalOf(held.cause) === goal;
    this.keepCordon ||= this.causes.some(satisfied);
    this.end(satisfied, outcome, message);
  }

  /** Ends the voluntary causes whose time is up, saying what they were waiting for. */
  expire(waitingFor: string[]): void {
    if (this.timesOutAt === undefined) return;
    for (const held of this.causes.filter(isVoluntary)) {
      if (Date.now() < (timeoutOf(held) ?? Infinity)) continue;
      const why = waitingFor.length > 0 ? waitingFor.join('; ') : this.step;
      const message = `${this.name} timed out after ${formatDuration(held.cause.timeoutMs)}: ${why}`;
      this.announce('NodeDrainFailed', message);
      this.end((each) => each === held, 'failed', message);
    }
  }

  enter(step: Step): void {
    if (step !== this.step) this.since = Date.now();
    this.step = step;
    this.waits.clear();
  }

  nextEpoch(): string {
    return (this.epoch = `${workflowInfo().runId}/${++this.epochs}`);
  }

  note(text: string): void {
    if (!this.notes.includes(text)) this.notes.push(text);
  }

  announce(reason: NodeEvent['reason'], message: string): void {
    const { instanceId, nodeName } = this.instance;
    const node = nodeName === undefined ? undefined : { name: nodeName, uid: this.stock?.node?.uid };
    events.record({ reason, message, instanceId, node });
  }
}
