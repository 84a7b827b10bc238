import { Batcher, type BatcherOptions } from './batcher';

/** Keeps the latest answer to each question, for those who need one no older than some moment. */
export class Readings<Answer> {
  private readonly latest = new Map<string, { begunAt: number; answer: Promise<Answer> }>();
  private readonly reads: Batcher<null, Answer>;

  constructor(options?: BatcherOptions) {
    this.reads = new Batcher(options);
  }

  /** An answer whose call began after `time`. */
  since(key: string, time: number, read: () => Promise<Answer>): Promise<Answer> {
    const latest = this.latest.get(key);
    if (latest && latest.begunAt > time) return latest.answer;
    return this.reads.ask(key, null, () => {
      const answer = read();
      this.latest.set(key, { begunAt: Date.now(), answer });
      answer.catch(() => this.latest.delete(key));
      return answer;
    });
  }

  keepOnly(keys: string[]): void {
    const wanted = new Set(keys);
    for (const key of this.latest.keys()) if (!wanted.has(key)) this.latest.delete(key);
  }
}
