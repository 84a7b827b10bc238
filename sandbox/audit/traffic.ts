import type { AwsEvents } from '../aws';
import type { Systems } from '../systems';
import { isNamedIn, nameOf, type Member, type Members } from './members';
import type { Allowances, Violation } from './types';

/** Counts the requests that load balancers send to a node that cannot serve them. */
export class TrafficWatch {
  private readonly dropped = new Map<Member, number>();
  /** The balancers that sent to each node while it ran. One that goes down in a balancer is another check's finding. */
  private readonly senders = new Map<Member, Set<string>>();

  constructor(
    private readonly systems: Systems,
    private readonly members: Members,
  ) {}

  requestDropped({ balancer, instanceId }: AwsEvents['request-dropped'][0]): void {
    const member = this.members.get(instanceId);
    if (!member) return;
    this.dropped.set(member, (this.dropped.get(member) ?? 0) + 1);
    if (this.systems.aws.instance(instanceId).state === 'running')
      this.senders.set(member, (this.senders.get(member) ?? new Set<string>()).add(balancer));
  }

  report(): Record<string, number> {
    return Object.fromEntries([...this.dropped].map(([member, count]) => [nameOf(member), count]));
  }

  violations({ stillServing }: Allowances): Violation[] {
    return [...this.senders]
      .filter(([member]) => !isNamedIn(stillServing, member))
      .map(([member, balancers]) => ({
        check: 'traffic',
        subject: nameOf(member),
        message: `${nameOf(member)} could not serve ${this.dropped.get(member) ?? 0} requests from ${[...balancers].join(', ')}`,
      }));
  }
}
