import type { GroupChanges } from '../../model/cycle/ledger-tag';
import type { Approval, GateFailure, GateStatus } from '../../model/gates/health';
import type { Baseline } from '../../model/gates/new-nodes';
import type { Clock } from '../../model/runtime/clock';
import type { Holdable } from '../../model/runtime/holds';
import type { Freeze } from '../../model/coordinator/freeze';
import type { Ledger, Spare } from '../../model/cycle/ledger';
import type { Amendment } from '../../model/messages';
import type { NodeReport, Workload } from '../../model/retirement/reports';
import type { Amount, CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import type { TemplateChange } from '../../model/rollback/choose';
import type { Intervention } from '../../model/status/status';
import type { Opening } from '../../model/schedule/maintenance-windows';
import type { Zoned } from '../../model/cycle/zones';
import type { WaitReason } from '../../model/status/wait-reasons';
import type { MigrationState } from '../migrate/account';
import type { Review } from '../../activities/broken/review';

// All of this is carried across continue-as-new, so it is plain JSON, and its fields keep their spelling. Unless it says otherwise, a `since` is a reading
// of the cycle's clock, which stands still during a pause.

export interface CycleState extends Holdable {
  startedAt: number;
  /** `null` once the coordinator has said that there is none. */
  freeze?: Freeze | null;
  /** The id of the cycle that it is still waiting for. */
  after?: string;
  /** How its maintenance windows stood when last consulted. */
  opening?: Opening;
  /** The instances that it has of the cluster's budget. */
  claimed?: string[];
  /** Set while that budget keeps a node from starting. These times are by the wall clock. */
  shortage?: { figures?: { limit: number; out: number }; since: number; askAgainAt: number };
  /** In a cycle of broken nodes: what the last look found, and when the next is due by the wall clock. */
  brokenNodes?: Omit<Review, 'recovered'> & { readAgainAt: number };
  /** Unset until the manifest has been read. `set` changes its concurrency and its node timeout. */
  request?: CycleRequest;
  /** What `set` asked for before that. */
  earlyChanges?: RequestChange[];
  groupNames: string[];
  groups: GroupState[];
  targets: Target[];
  slots: SlotState[];
  /** When the cycle had been prepared, and could start its first node. Unset until then. */
  openedAt?: number;
  /** The step under way, counted from 0. `flying` means that its nodes have not all finished. */
  canary?: { step?: number } & ({ is: 'flying' } | { is: 'soaking'; since: number } | { is: 'awaiting-approval' });
  approvals?: Approval[];
  /** Unset in a cycle that has no health gates. */
  health?: HealthState;
  /** A change of launch template that nobody has agreed to yet, in words. */
  templateChange?: string;
  migration?: MigrationState;
  /** How many pods had a node at the start, for each workload that lacked room then. No more are awaited. */
  placedPods?: Record<string, number>;
  /** Set once the cycle has stopped replacing nodes, for whatever reason. */
  ending?: Ending;
  /** The cycle that rolls this one back. */
  rollbackId?: string;
  /** Numbers the termination permits, resizes and launches. */
  serial: number;
  notes: string[];
  interventions: Intervention[];
}

export interface HealthState {
  gates: GateStatus[];
  /** When they were last read, as far as the cycle has heard, by the wall clock. */
  readAt?: number;
  /** The checkpoint that waits for a reading of its own, and the last that has had a good one. */
  awaited?: string;
  passed?: string;
  /** It runs on the cycle's clock, and stands still while a gate holds the cycle. Soaks are measured on it. */
  clock: Clock;
  /** The replacements, by instance id: since when each has counted as ready, by the wall clock. */
  newNodes: Record<string, number>;
  baseline?: Baseline;
  failure?: GateFailure;
}

export interface RequestChange {
  concurrency?: Amount;
  nodeMs?: number;
}

export interface Ending {
  phase: 'Successful' | 'Failed' | 'Aborted';
  message: string;
  invalid?: boolean;
}

export interface GroupState {
  ledger: Ledger;
  lastingTaints: string[];
  failingDaemonSets?: string[];
  imbalance: number;
  /** The group's launch template and its version, in words. Unset if that could not be read. */
  launches?: string;
  /** What a rollback would undo. Unset in a cycle that the first release began. */
  change?: TemplateChange;
  hasWarmPool?: boolean;
  poolIsClean?: boolean;
  /** Stale spares whose retirement has been started. */
  discarded?: string[];
  /** How many zones it has. Unset in a cycle that the first release began. */
  zones?: number;
  /** Set while replacements are launched in chosen zones. */
  zonal?: ZonalLaunches;
  /** Otherwise: how many launches it has taken, beyond the surge, to get a replacement into some node's zone. */
  further?: number;
  changes: Pick<GroupChanges, 'max' | 'min' | 'suspended' | 'terminateSuspended'>;
  /** The surplus that the group's tag shows. Unset if the tag has to be written again. */
  recorded?: number;
  /** What somebody has done to the group, or to our tags on it. */
  lost?: 'tags' | 'group';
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

export interface ZonalLaunches {
  /** A launch has been seen to raise desired capacity. */
  raisesDesired?: boolean;
  failure?: { problem: string; since: number; retryAt: number };
}

export const changesOf = ({ ledger, changes }: GroupState): GroupChanges => ({
  surplus: ledger.surplus,
  desired: ledger.size.desired,
  at: Date.now(),
  ...changes,
});

export interface Target extends Selected, Zoned {
  // eslint-disable-next-line @typescript-eslint/related-getter-setter-pairs -- The setter is meant to take less.
  get state(): TargetState;
  /** Only `Cycle.retire` makes a target retire, because the cycle keeps an index of those that do. */
  set state(state: Exclude<TargetState, Retiring>);
  /** It has had a slot, unlike one that left by itself. */
  begun?: boolean;
  /** The instance that has taken its place. Unset in what the first release recorded. */
  replacedBy?: string;
  /** Set once it counts as migrated: the instances that the destination keeps for it, until it has gone. */
  kept?: Spare[];
  /** It is outside its group, by our doing. */
  detached?: boolean;
  /** It is not an old node, but an extra instance that is being given back. */
  extra?: boolean;
}

export type TargetState =
  | { is: 'waiting' }
  | Retiring
  | { is: 'done' }
  | /** `spared`: it has recovered, so the cycle has not failed for leaving it. */ {
      is: 'skipped' | 'failed';
      why: string;
      spared?: true;
    };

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
  /** The latest termination permit. Carried state spells it so. */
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
  reasons?: WaitReason[];
}
