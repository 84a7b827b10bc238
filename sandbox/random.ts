import { createHash } from 'node:crypto';

/** The same seed and purpose always give the same draws. */
export class Random {
  private draws = 0;

  constructor(
    private readonly seed: number,
    private readonly purpose: string,
  ) {}

  /** From `least` to `most`, both included. */
  between(least: number, most: number): number {
    const digest = createHash('sha256').update(`${this.seed} ${this.purpose} ${this.draws++}`).digest();
    return least + (digest.readUInt32BE() % (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }
}
