import { isRead } from './read-lag';
import type { AwsCall } from './types';

type Bucket = [name: string, size: number, refillPerSecond: number];

/** AWS's token buckets, which all callers of the account share. */
export class RateLimits {
  /** How many times faster than AWS's the buckets refill. Infinity means that nothing is throttled. */
  speedup = Infinity;
  private readonly levels = new Map<string, { tokens: number; at: number }>();

  /** Takes a token from each of the call's buckets, unless one is empty. */
  admits(call: AwsCall): boolean {
    if (this.speedup === Infinity) return true;
    const at = Date.now();
    const levels = bucketsOf(call).map(([name, size, refill]) => {
      const last = this.levels.get(name) ?? { tokens: size, at };
      return { name, tokens: Math.min(size, last.tokens + ((at - last.at) / 1000) * refill * this.speedup) };
    });
    if (levels.some(({ tokens }) => tokens < 1)) return false;
    for (const { name, tokens } of levels) this.levels.set(name, { tokens: tokens - 1, at });
    return true;
  }
}

/** The figures of EC2 and of the load balancers are published. Those of Auto Scaling are a guess. */
function bucketsOf({ service, action, params }: AwsCall): Bucket[] {
  const name = `${service} ${action}`;
  switch (service) {
    case 'autoscaling':
      return [[service, 40, 4]];
    case 'ec2':
      if (!isRead(action)) return [[name, 100, action.endsWith('Tags') ? 10 : 5]];
      return [Object.keys(params).length === 0 ? [`${name} unfiltered`, 50, 10] : [name, 100, 20]];
    case 'elb':
    case 'elbv2':
      return [[service, 40, 10], ...(/^(Register|Deregister)/.test(action) ? [registrations(service)] : [])];
    default:
      return [];
  }
}

function registrations(service: string): Bucket {
  return [`${service} registrations`, 20, 4];
}
