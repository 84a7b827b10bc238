const SLOWEST = 0.5;

/**
 * A token bucket that halves its rate when AWS throttles, and regains it as calls succeed. The kinds of call that wait
 * take turns, so that hundreds of one kind cannot hold up another. The SDK's adaptive retry mode has no such turns, and
 * no limit until AWS has throttled, by when the account's other users have been throttled too.
 */
export class RateLimiter {
  private rate: number;
  private tokens: number;
  private filledAt = Date.now();
  /** In the order of their turns. */
  private readonly queues = new Map<string, Set<() => void>>();
  private timer?: NodeJS.Timeout;

  /** `fullRate` is in calls a second. `burst` calls may go at once after a rest. */
  constructor(
    private readonly fullRate: number,
    private readonly burst = 20,
  ) {
    this.rate = fullRate;
    this.tokens = burst;
  }

  /** Resolves with false if its turn has not come in time. It has then used up nothing, and holds up nobody. */
  take(kind: string, patienceMs?: number): Promise<boolean> {
    const queue = this.queues.get(kind) ?? new Set();
    this.queues.set(kind, queue);
    return new Promise((resolve) => {
      const leave = (granted: boolean) => {
        clearTimeout(expiry);
        queue.delete(grant);
        resolve(granted);
      };
      const grant = () => leave(true);
      const expiry = patienceMs === undefined ? undefined : setTimeout(leave, patienceMs, false);
      queue.add(grant);
      this.dispense();
    });
  }

  throttled(): void {
    this.rate = Math.max(SLOWEST, this.rate / 2);
    this.tokens = 0;
  }

  succeeded(): void {
    this.rate = Math.min(this.fullRate, this.rate + this.fullRate / 20);
  }

  private dispense(): void {
    const now = Date.now();
    this.tokens = Math.min(this.burst, this.tokens + ((now - this.filledAt) * this.rate) / 1000);
    this.filledAt = now;
    for (const [kind, queue] of this.queues) {
      if (this.tokens < 1) break;
      const [grant] = queue;
      if (grant) this.tokens -= 1;
      grant?.();
      // To the back of the line, where this loop comes upon it again.
      this.queues.delete(kind);
      if (queue.size > 0) this.queues.set(kind, queue);
    }
    clearTimeout(this.timer);
    if (this.queues.size === 0) return;
    this.timer = setTimeout(() => this.dispense(), ((1 - this.tokens) * 1000) / this.rate);
  }
}
