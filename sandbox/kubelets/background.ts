import { setTimeout as sleep } from 'node:timers/promises';
import { KubeError } from '../kubernetes/client';

const RETRY_MS = 200;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type Cancel = () => void;

/** Runs the kubelets' work, which nobody awaits: it outlasts an absent API server, and all of it ends with `close`. */
export class Background {
  private readonly timers = new Set<NodeJS.Timeout>();
  private closed = false;

  constructor(private readonly log: (line: string) => void) {}

  /** Runs `step` after a delay, which may be Infinity. */
  after(ms: number, step: () => void): Cancel {
    if (this.closed || ms > LONGEST_TIMER_MS) return () => undefined;
    const timer = setTimeout(() => {
      this.timers.delete(timer);
      step();
    }, ms);
    this.timers.add(timer);
    return () => {
      this.timers.delete(timer);
      clearTimeout(timer);
    };
  }

  /** Repeats `attempt` until the API server has accepted or refused it. It never rejects: a refusal is logged. */
  async persist(what: string, attempt: () => Promise<unknown>): Promise<void> {
    while (!this.closed) {
      try {
        await attempt();
        return;
      } catch (error) {
        if (!isTransient(error)) {
          this.refused(what, error as Error);
          return;
        }
      }
      await sleep(RETRY_MS);
    }
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers) clearTimeout(timer);
  }

  /** After `close` the log's folder may have gone. */
  private refused(what: string, error: Error): void {
    if (!this.closed) this.log(`Could not ${what}: ${error.message}`);
  }
}

function isTransient(error: unknown): boolean {
  return !(error instanceof KubeError) || error.status === 429 || error.status >= 500;
}
