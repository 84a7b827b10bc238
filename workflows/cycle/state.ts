import { deflateSync, inflateSync, strFromU8, strToU8 } from 'fflate';
import type { GroupChanges } from '../../activities/resize';
import type { Clock } from '../../model/clock';
import type { Freeze } from '../../model/freeze';
import type { Ledger } from '../../model/ledger';
import type { Amendment } from '../../model/messages';
import type { NodeReport, Workload } from '../../model/reports';
import type { CycleRequest } from '../../model/request';
import type { Selected } from '../../model/selection';
import type { Intervention } from '../../model/status';
import type { Opening } from '../../model/windows';
import type { Zoned } from '../../model/zones';

// All of this is carried across continue-as-new, so it is plain JSON. Unless it says otherwise, a `since` is a reading
// of the cycle's clock, which stands still during a pause.

export interface CycleState {
  startedAt: number;
  /** It stands still while `pauseWanted` or `freeze` is set. */
  clock: Clock;
  pauseWanted?: boolean;
  /** `null` once the coordinator has said that there is none. */
  freeze?: Freeze | null;
  /** The id of the cycle that it is still waiting for. */
  after?: string;
  /** How its maintenance windows stood when last consulted. */
  opening?: Opening;
  /** The instances that it has of the cluster's budget. */
  claimed?: string[];
  /** Set while that budget keeps a node from starting. These times are by the wall clock. */
  shortage?: { why: string; since: number; askAgainAt: number };
  /** Unset until the manifest has been read. `set` changes its concurrency and its node timeout. */
  request?: CycleRequest;
  groupNames: string[];
  groups: GroupState[];
  targets: Target[];
  slots: SlotState[];
  /** When the window first opened. Unset while the cycle is being prepared. */
  openedAt?: number;
  canary?: { is: 'flying' } | { is: 'soaking'; since: number } | { is: 'awaiting-approval' };
  /** Set once the cycle has stopped replacing nodes, for whatever reason. */
  ending?: Ending;
  /** Numbers the releases and resizes. */
  serial: number;
  notes: string[];
  interventions: Intervention[];
}

export interface Ending {
  phase: 'Successful' | 'Failed' | 'Aborted';
  message: string;
  invalid?: boolean;
}

export interface GroupState {
  ledger: Ledger;
  lastingTaints: string[];
  imbalance: number;
  /** What the group launches. Unset if that could not be read. */
  launches?: string;
  hasWarmPool?: boolean;
  poolIsClean?: boolean;
  /** Stale spares whose retirement has been started. */
  discarded?: string[];
  changes: Pick<GroupChanges, 'max' | 'suspended'>;
  /** The surplus that the group's tag shows. */
  recorded: number;
  /** How many replacements have been used, by zone. */
  landed: Record<string, number>;
  /** How many more instances each zone has than at the start, as last counted with no launch outstanding. */
  growth?: Record<string, number>;
  /** Spares that are shielded from scale-down. */
  shielded: string[];
  /** Since when a launch has been awaited, with none arriving. */
  launchAwaitedSince?: number;
  /** For each spare that does not count yet: since when, and since when it has been failing a health check. */
  unready: Record<string, { since: number; checkingSince?: number }>;
}

export interface Target extends Selected, Zoned {
  state: TargetState;
  /** It has had a slot, unlike one that left by itself. */
  begun?: boolean;
  /** It is outside its group, by our doing. */
  detached?: boolean;
  /** It is not an old node, but an extra instance that is being given back. */
  extra?: boolean;
}

export type TargetState = { is: 'waiting' } | Retiring | { is: 'done' } | { is: 'skipped' | 'failed'; why: string };

export interface Retiring {
  is: 'retiring';
  replacement?: { instanceId: string; zone: string };
  /** Its zone needs no further launch, so it should be among those terminated with a decrement. */
  closing?: boolean;
  /** What its retirement has been told; unset until the cause has joined. */
  told?: Omit<Amendment, 'cause'>;
  /** Set by `skip`: why. */
  skipped?: string;
  /** Set by `force`. */
  deadline?: number;
  report?: Omit<NodeReport, 'workloads'>;
  /** When it last reported something new while blocked, by the wall clock. */
  blockedSince?: number;
  /** The latest leave to terminate. */
  released?: { serial: number; shrink: boolean };
  /** Its termination is in the ledger. */
  booked?: boolean;
}

export interface SlotState {
  instanceId: string;
  nodeName: string;
  workloads: Workload[];
  /** Set when only the workloads are left to wait for. */
  since?: number;
  waitingFor?: string[];
}

/** Thousands of targets repeat their keys, groups and zones. Deflated, they take far less room in a payload. */
export const pack = (state: CycleState): Uint8Array => deflateSync(strToU8(JSON.stringify(state)));

export const unpack = (packed: Uint8Array) => JSON.parse(strFromU8(inflateSync(packed))) as CycleState;
