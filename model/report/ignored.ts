import { wasIgnored } from '../status/interventions';
import type { Intervention } from '../status/status';
import type { Report } from './timeline';

type Sent = Report['interventions'];

/**
 * A history shows every command that was sent, and only the workflow's log says which it ignored. The log keeps the
 * latest entries, each timed a moment after its signal, so the two are matched from the end.
 */
export function withIgnored(sent: Sent, logged: readonly Intervention[]): Sent {
  const unmatched = [...sent];
  const entries = new Map<Sent[number], Intervention>();
  for (const entry of logged.toReversed()) {
    const at = unmatched.findLastIndex((each) => each.action === entry.action && each.at <= entry.at);
    for (const command of at < 0 ? [] : unmatched.splice(at, 1)) entries.set(command, entry);
  }
  return sent.map((command) => {
    const entry = entries.get(command);
    return entry && wasIgnored(entry) ? { ...command, detail: entry.detail, ignored: true } : command;
  });
}
