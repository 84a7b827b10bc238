import { deserialize, serialize } from 'node:v8';
import type { Account } from './account';

type State = Pick<Account, 'groups' | 'machines' | 'templates' | 'volumes'>;

/** The recent past of Auto Scaling and EC2, from which stale reads are answered. */
export class History {
  /** Oldest first. `until` is the last moment at which the account was seen in that state. */
  private snapshots: { until: number; bytes: Buffer; state?: State }[] = [];

  constructor(private readonly account: Account) {}

  get lastRecorded(): number {
    return this.snapshots.at(-1)?.until ?? 0;
  }

  clear(): void {
    this.snapshots = [];
  }

  record(keepMs: number): void {
    const { groups, machines, templates, volumes } = this.account;
    const bytes = serialize({ groups, machines, templates, volumes } satisfies State);
    const until = Date.now();
    const same = this.snapshots.at(-1)?.bytes.equals(bytes) ? this.snapshots.pop() : undefined;
    this.snapshots = [...this.snapshots.filter((each) => until - each.until <= keepMs), { ...same, until, bytes }];
  }

  /** The account as it was up to this long ago, and never longer. Reads therefore always catch up, as AWS's do. */
  ago(ms: number): Account {
    const snapshot = ms > 0 && this.snapshots.find(({ until }) => Date.now() - until <= ms);
    return snapshot ? { ...this.account, ...(snapshot.state ??= deserialize(snapshot.bytes) as State) } : this.account;
  }
}
