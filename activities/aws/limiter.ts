const BURST = 20;
const SLOWEST = 0.5;

/** A token bucket that halves its rate when AWS throttles, and regains it as calls succeed. */
export class RateLimiter {
  private rate: number;
  private tokens = BURST;
  private filledAt = Date.now();
  private readonly urgent: (() => void)[] = [];
  private readonly ordinary: (() => void)[] = [];
  private timer?: NodeJS.Timeout;

  /** @param fullRate calls a second */
  constructor(private readonly fullRate: number) {
    this.rate = fullRate;
  }

  /** An urgent call goes before all ordinary ones that wait. */
  take(urgent = false): Promise<void> {
    return new Promise((resolve) => {
      (urgent ? this.urgent : this.ordinary).push(resolve);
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
    while (this.tokens >= 1) {
      const next = this.urgent.shift() ?? this.ordinary.shift();
      if (!next) return;
      this.tokens -= 1;
      next();
    }
    clearTimeout(this.timer);
    if (this.urgent.length + this.ordinary.length === 0) return;
    this.timer = setTimeout(() => this.dispense(), ((1 - this.tokens) * 1000) / this.rate);
  }
}
