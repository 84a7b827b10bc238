import { createHash } from 'node:crypto';

const LONGEST = 64;

/** A name for a role or a rule that belongs to a queue. A queue's own name can be too long for either. */
export function nameFor(queue: string, suffix: string): string {
  const name = `${queue}-${suffix}`;
  if (name.length <= LONGEST) return name;
  const digest = createHash('sha256').update(name).digest('hex').slice(0, 8);
  return `${queue.slice(0, LONGEST - suffix.length - digest.length - 2)}-${digest}-${suffix}`;
}
