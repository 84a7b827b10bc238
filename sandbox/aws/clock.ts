/** Every timer of the simulator, so that closing it stops them all. */
export class Clock {
  private readonly timers = new Set<NodeJS.Timeout>();
  private stopped = false;

  /** Returns a function that cancels it. */
  after(ms: number, act: () => void): () => void {
    if (this.stopped) return () => undefined;
    const cancel = () => {
      clearTimeout(timer);
      this.timers.delete(timer);
    };
    const timer = setTimeout(() => {
      cancel();
      act();
    }, ms);
    this.timers.add(timer);
    return cancel;
  }

  every(ms: number, act: () => void): void {
    this.after(ms, () => {
      this.every(ms, act);
      act();
    });
  }

  /** It never resolves if the clock is stopped meanwhile. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  stop(): void {
    this.stopped = true;
    for (const timer of this.timers) clearTimeout(timer);
    this.timers.clear();
  }
}
