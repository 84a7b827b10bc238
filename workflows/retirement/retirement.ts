import { proxySinks, workflowInfo } from '@temporalio/workflow';
import { type Cause, type HookCause, isVoluntary, type VoluntaryCause } from '../../model/retirement/causes';
import { isPaused, isStoppable, type JoinedCause, timeoutOf } from '../../model/retirement/joined-cause';
import { type Orders, ordersFrom } from '../../model/retirement/orders';
import type { InstanceRef } from '../../model/retirement/reports';
import { type Departure, departureOf, nextStage, permitOf, type StageEvent } from '../../model/retirement/stage';
import { earliest, unique } from '../../model/runtime/lists';
import type { Settings } from '../../model/settings';
import type { EventSinks, NodeEvent } from '../../model/status/events';
import type { Progress } from '../../model/status/progress';
import type { Step } from '../../model/status/status';
import type { Done, EndedCause, RetirementState } from './state';

const { events } = proxySinks<EventSinks>();

/** One run of `retireNode`: its state, the questions that the steps ask of it, and the only methods that change it. */
export class Retirement {
  readonly endedCauses: EndedCause[] = [];
  /** What each running activity waits for, by its type. */
  readonly waits = new Map<string, Progress & { step?: Step }>();
  /** Commands that came during the call to terminate. Whether they can still apply depends on how that ends. */
  readonly deferred: (() => void)[] = [];
  private epochs = 0;
  private attempted?: string;
  private stopped = false;
  private probes = 0;

  constructor(
    readonly instance: InstanceRef,
    readonly settings: Settings,
    private readonly current: RetirementState,
  ) {}

  get state(): Readonly<RetirementState> {
    return this.current;
  }

  get name(): string {
    return this.instance.nodeName ?? this.instance.instanceId;
  }

  get done(): Readonly<Done> {
    return this.current.done;
  }

  get causes(): readonly JoinedCause[] {
    return this.current.causes;
  }

  get orders(): Orders | undefined {
    return ordersFrom(this.causes);
  }

  /** The causes that are not paused. */
  get active(): Cause[] {
    return this.causes.filter((each) => !isPaused(each)).map(({ cause }) => cause);
  }

  get requests(): VoluntaryCause[] {
    return this.active.filter(isVoluntary);
  }

  get pendingHooks(): HookCause[] {
    const { hooksCompleted } = this.done;
    return this.causes.flatMap(({ cause }) =>
      cause.kind === 'hook' && !hooksCompleted.includes(cause.id) ? cause : [],
    );
  }

  get departure(): Departure | undefined {
    return departureOf(this.current.stage);
  }

  /** The instance has been sent on its way, or may have been. */
  get committed(): boolean {
    return this.departure !== undefined || this.current.stage.is === 'terminating';
  }

  /** No pause or abort can keep the node in service. */
  get imposed(): boolean {
    if (this.causes.length === 0) return false;
    return this.departure !== undefined || this.orders?.imposed === true || !this.causes.some(isStoppable);
  }

  get timesOutAt(): number | undefined {
    return this.committed || this.orders?.imposed ? undefined : earliest(this.causes.map(this.timeoutOf));
  }

  readonly timeoutOf = (joined: JoinedCause) => timeoutOf(joined, this.settings.livenessIntervalMs);

  /** Everything that the steps depend on. The cordon moves the timeouts, but is no reason to start over. */
  get fingerprint(): string {
    const timeouts = this.causes.map((each) => this.timeoutOf({ ...each, cordonedAt: each.joinedAt }));
    return JSON.stringify([this.orders, this.active.map(({ id }) => id), this.current.restarts, earliest(timeouts)]);
  }

  get mustStartOver(): boolean {
    return this.fingerprint !== this.attempted;
  }

  /** Every activity has stopped, because every cause is paused. */
  get paused(): boolean {
    return this.stopped;
  }

  /** Each increase sends the report again, to learn whether the cycle is still there. */
  get livenessProbes(): number {
    return this.probes;
  }

  /** A drain stops when the Node's mark shows another epoch than its own. */
  get epoch(): string {
    return `${workflowInfo().runId}/${this.epochs}`;
  }

  nextEpoch(): string {
    this.epochs += 1;
    return this.epoch;
  }

  beginAttempt(): void {
    this.attempted = this.fingerprint;
  }

  setPaused(paused: boolean): void {
    this.stopped = paused;
  }

  probeLiveness(): void {
    this.probes += 1;
  }

  advance(event: StageEvent): void {
    const { current } = this;
    const offered = event.is === 'permitted' ? event.permit : permitOf(current.stage);
    current.stage = nextStage(current.stage, event);
    if (offered && !permitOf(current.stage)) current.answered = offered.serial;
  }

  /** Answers a permit without using it. */
  decline(serial: number): void {
    this.current.answered = serial;
  }

  record(done: Partial<Done>): void {
    this.current.done = { ...this.done, ...done };
  }

  /** Adds to one of the lists of what has been done. */
  recordOne(list: 'triggersSent' | 'checksPassed' | 'irreversible' | 'hooksCompleted', entry: string): void {
    this.record({ [list]: unique([...this.done[list], entry]) });
  }

  addCause(joined: Omit<JoinedCause, 'serial'>): void {
    this.current.causes = [...this.causes, { ...joined, serial: ++this.current.joins }];
  }

  replaceCause(next: JoinedCause): void {
    this.current.causes = this.causes.map((each) => (each.serial === next.serial ? next : each));
  }

  /** Removes causes. With an `end`, whoever gave them is told of it. */
  removeCauses(which: (joined: JoinedCause) => boolean, end?: Omit<EndedCause, 'cause'>): void {
    const removed = this.causes.filter(which);
    this.current.causes = this.causes.filter((each) => !removed.includes(each));
    if (end) this.endedCauses.push(...removed.map(({ cause }) => ({ cause, ...end })));
  }

  startOver(): void {
    this.current.restarts += 1;
  }

  enter(step: Step): void {
    if (step !== this.current.step) this.current.since = Date.now();
    this.current.step = step;
    this.waits.clear();
  }

  note(text: string): void {
    this.current.notes = unique([...this.current.notes, text]);
  }

  /** Records a Kubernetes event on the Node. */
  emitEvent(reason: NodeEvent['reason'], message: string): void {
    const { instanceId, nodeName } = this.instance;
    const node = nodeName === undefined ? undefined : { name: nodeName, uid: this.done.atCordon?.node?.uid };
    events.record({ reason, message, instanceId, node });
  }
}
