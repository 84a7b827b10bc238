import { type Account, delayOf, groupNameOf } from './account';
import { History } from './history';
import { longest } from './timings';
import type { AwsCall, ServiceName, Undo } from './types';

/** The lag of a `stale-read` fault. */
const FAULT_LAG_MS = 1000;
/** A rule can ask for any lag, so this much of the past is kept while there is one. */
const RULE_LAG_MS = 60_000;
const RECORD_EVERY_MS = 100;
const IDLE_RECORD_EVERY_MS = 250;

type Rule = (call: AwsCall) => number | undefined;

/** Decides how old a state each call sees. Every call draws its own lag, so a later read can be older than an earlier. */
export class ReadLag {
  private readonly history: History;
  private readonly rules = new Set<Rule>();

  constructor(
    private readonly account: Account,
    private readonly expectsFault: () => boolean,
  ) {
    this.history = new History(account);
    account.clock.every(RECORD_EVERY_MS, () => {
      if (this.longestLag() > 0) this.record();
    });
  }

  addRule(rule: Rule): Undo {
    if (this.longestLag() === 0) this.history.clear();
    this.rules.add(rule);
    this.record();
    return () => void this.rules.delete(rule);
  }

  /** Even without lag a little is kept, for a fault that is injected after the write. */
  beforeWrite(): void {
    if (this.longestLag() > 0 || Date.now() - this.history.lastRecorded >= IDLE_RECORD_EVERY_MS) this.record();
  }

  seenBy(call: AwsCall, struckByFault: boolean): Account {
    return this.history.ago(struckByFault ? FAULT_LAG_MS : this.lagOf(call));
  }

  private lagOf(call: AwsCall): number {
    const { account } = this;
    const ruled = [...this.rules].map((rule) => rule(call)).findLast((lag) => lag !== undefined);
    if (ruled !== undefined) return ruled;
    const group = groupNameOf(account, call);
    if (call.service === 'autoscaling' && account.switches.get('autoScalingReads', group) === 'current') return 0;
    // Most reads are fresh or nearly so, which is what makes the old ones a surprise.
    return Math.min(delayOf(account, 'readLagMs', group), delayOf(account, 'readLagMs', group));
  }

  private longestLag(): number {
    return Math.max(
      this.rules.size > 0 ? RULE_LAG_MS : 0,
      this.expectsFault() ? FAULT_LAG_MS : 0,
      ...this.account.timings.everywhere('readLagMs').map(longest),
    );
  }

  private record(): void {
    this.history.record(Math.max(this.longestLag(), FAULT_LAG_MS));
  }
}

export function isEventuallyConsistent(service: ServiceName): boolean {
  return service === 'autoscaling' || service === 'ec2';
}

export function isRead(action: string): boolean {
  return action.startsWith('Describe');
}
