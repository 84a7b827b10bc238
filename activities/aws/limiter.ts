const BURST = 20;
const SLOWEST = 0.5;

/**
 * A token bucket that halves its rate when AWS throttles, and regains it as calls succeed. The kinds of call that wait
 * take turns, so that hundreds of one kind cannot hold up another.
 */
export class RateLimiter {
  private rate: number;
  private tokens = BURST;
  private filledAt = Date.now();
  /** In the order of their turns. */
  private readonly queues = new Map<string, (() => void)[]>();
  private timer?: NodeJS.Timeout;

  /** @param fullRate calls a second */
  constructor(private readonly fullRate: number) {
    this.rate = fullRate;
  }

  take(kind: string): Promise<void> {
    return new Promise((resolve) => {
      this.queues.set(kind, [...(this.queues.get(kind) ?? []), resolve]);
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
    this.tokens = Math.min(BURST, this.tokens + ((now - this.filledAt) * this.rate) / 1000);
    this.filledAt = now;
    for (const [kind, queue] of this.queues) {
      if (this.tokens < 1) break;
      this.tokens -= 1;
      queue.shift()?.();
      // To the back of the line, where this loop comes upon it again.
      this.queues.delete(kind);
      if (queue.length > 0) this.queues.set(kind, queue);
    }
    clearTimeout(this.timer);
    if (this.queues.size === 0) return;
    this.timer = setTimeout(() => this.dispense(), ((1 - this.tokens) * 1000) / this.rate);
  }
}
