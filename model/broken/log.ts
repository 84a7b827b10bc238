import { query, signal, update } from '../messages';
import { HOUR } from '../runtime/duration';

export const REMEMBERED_MS = 7 * 24 * HOUR;
const MOST_ENTRIES = 1000;
/** A brake that nobody has seen for this long has lifted meanwhile. */
const BRAKE_LASTS_MS = HOUR;

/** A broken node that has had its turn. */
export interface Replaced {
  instanceId: string;
  name: string;
  group: string;
  /** What the group launched then. */
  launches?: string;
  startedAt: number;
  brokeAt: number;
  /** When its replacement was first wanted. */
  askedAt: number;
  at: number;
}

/** What the pace and the brakes have to remember, for a whole cluster. It is carried across continue-as-new. */
export interface BrokenNodeLog {
  version: 1;
  replaced: Replaced[];
  /** By group: when a brake was last seen, and when it was first found to have lifted. */
  braked: { group: string; seenAt: number; liftedAt?: number }[];
  lastTurnAt?: number;
}

export interface TurnRequest extends Omit<Replaced, 'at'> {
  paceMs: number;
  ignoreBrakes?: boolean;
}

export const brokenNodeLogId = (cluster: string) => `broken/${cluster}`;
/** Answers with the time before which the node has to wait; `null` means that it may go. */
export const takeTurn = update<number | null, [TurnRequest]>('takeTurn');
export const brakeSeen = signal<[{ groups: string[] }]>('brakeSeen');
export const replacedLately = query<Replaced[]>('replacedLately');

export const emptyLog = (): BrokenNodeLog => ({ version: 1, replaced: [], braked: [] });

export function withBrake(log: BrokenNodeLog, groups: string[], now: number): BrokenNodeLog {
  const others = log.braked.filter(({ group }) => !groups.includes(group));
  return { ...log, braked: [...others, ...groups.map((group) => ({ group, seenAt: now }))] };
}

export function pruned(log: BrokenNodeLog, now: number): BrokenNodeLog {
  return {
    ...log,
    replaced: log.replaced.filter(({ at }) => now - at < REMEMBERED_MS).slice(-MOST_ENTRIES),
    braked: log.braked.filter(({ seenAt }) => now - seenAt < REMEMBERED_MS),
  };
}

/**
 * Gives a node its turn, if the pace allows. Whoever asks has just found no brake on the node's group. A turn holds
 * until the next brake, so the nodes that a brake has stopped midway queue again, and do not all go when it lifts.
 */
export function withTurn(
  before: BrokenNodeLog,
  { paceMs, ignoreBrakes, ...node }: TurnRequest,
  now: number,
): { log: BrokenNodeLog; notBefore?: number } {
  const brake = before.braked.find(({ group }) => group === node.group);
  const own = before.replaced.find(({ instanceId }) => instanceId === node.instanceId);
  if (own && own.askedAt === node.askedAt && own.at > (brake?.seenAt ?? 0)) return { log: before };

  const others = before.replaced.filter((each) => each !== own);
  if (ignoreBrakes) {
    // A person has taken the group in hand, so its broken replacements no longer count against it.
    const replaced = [...others.filter(({ group }) => group !== node.group), { ...node, at: now }];
    return { log: { ...before, replaced, lastTurnAt: now } };
  }
  const liftedAt = brake && (brake.liftedAt ?? Math.min(now, brake.seenAt + BRAKE_LASTS_MS));
  const log = { ...before, braked: before.braked.map((each) => (each === brake ? { ...each, liftedAt } : each)) };
  const notBefore = Math.max(before.lastTurnAt ?? -Infinity, liftedAt ?? -Infinity) + paceMs;
  if (now < notBefore) return { log, notBefore };
  return { log: { ...log, replaced: [...others, { ...node, at: now }], lastTurnAt: now } };
}
