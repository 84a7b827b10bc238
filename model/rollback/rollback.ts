import type { Amount, CycleRequest } from '../cycle/request';
import { gateOptionsOf } from '../gates/options';
import { query } from '../messages';
import { count } from '../runtime/text';
import { attributed, fieldOf } from '../status/interventions';
import type { Attribution } from '../status/status';
import type { TemplateChange, WantedVersions } from './choose';
import { describePin, type Pin } from './pin';

/** What `cycleNodes` and `planCycle` take in place of a manifest, to roll a cycle back. */
export interface RollbackInput extends Attribution {
  kind: 'Rollback';
  /** The id of the cycle. */
  cycle: string;
  /** Tells it from a later cycle of the same id. Default: the latest. */
  startedAt?: string;
  to?: WantedVersions;
}

export const isRollback = (manifest: unknown): manifest is RollbackInput => fieldOf(manifest, 'kind') === 'Rollback';

/** What makes a cycle a rollback. Its status and its plan show this. */
export interface Rollback extends Attribution {
  /** The id of the cycle that is rolled back, and when that started. */
  of: string;
  startedAt: string;
  pins: Pin[];
}

export const announceRollback = ({ of, pins, ...who }: Rollback) =>
  `${attributed(`${of} is being rolled back`, who)}. That pins ${pins.map(describePin).join('; ')}`;

/** The last words of a rollback that has succeeded. */
export function describeRollback({ pins }: Rollback, replaced: number): string {
  const nodes = replaced > 0 ? `Replaced ${count(replaced, 'node')}` : 'No node was left to replace';
  return `Pinned ${pins.map(describePin).join('; ')}. ${nodes}`;
}

/** How a group's good nodes looked before the cycle. The nodes that a rollback finds there are no guide. */
export interface Baseline {
  lastingTaints: string[];
  failingDaemonSets?: string[];
}

/** What a cycle knows that its rollback needs. */
export interface CycleRecord {
  startedAt: string;
  /** Unset if it has not read its request. */
  request?: CycleRequest;
  /** Its window, with shares worked out. */
  width: number;
  surge: number;
  /** `launches` is what it last saw the group launch, in words. The first release recorded no `change`. */
  groups: (Baseline & { name: string; launches?: string; change?: TemplateChange })[];
  rollbackId?: string;
}

/** Temporal answers it also for a cycle that has ended. */
export const cycleRecord = query<CycleRecord>('cycleRecord');

/**
 * A rollback drains as its cycle did, and as many nodes at a time. It names each field that it keeps: whatever chose the
 * cycle's nodes or held it back, such as its gates and its maintenance windows, must not reach it.
 */
export function requestForRollback(
  of: CycleRequest,
  window: { width: Amount; surge: Amount },
): Omit<CycleRequest, 'name' | 'groups'> {
  const { strategy, order, failureTolerance, expectedTaints, timeouts, healthChecks, preTerminationChecks } = of;
  return {
    ...{ strategy, order, failureTolerance, expectedTaints, timeouts, healthChecks, preTerminationChecks },
    ...gateOptionsOf(of),
    concurrency: window.width,
    maxSurge: of.maxSurge === undefined ? undefined : window.surge,
    clusterBudget: of.clusterBudget,
    terminationGracePeriodMs: of.terminationGracePeriodMs,
    drain: { ...of.drain, deleteUnready: true },
    skipMissingNamedNodes: false,
    skipInitialHealthChecks: true,
  };
}
