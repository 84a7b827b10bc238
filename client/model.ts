// The part of the model that the library's users need. Nothing here loads Temporal's SDK or a schema.

export type { Check } from '../model/doctor/checks';
export { formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../model/runtime/duration';
export { describeFreeze, type Freeze, type FreezeOutcome } from '../model/coordinator/freeze';
export type { Approval, GateFailure, GateFailureAction, GateStatus, HealthGate, Reading } from '../model/gates/health';
export { describeVerdict, isHolding } from '../model/gates/readings';
export type { CycleStep } from '../model/gates/steps';
export { CLUSTER_NAME, cycleId, retirementId, taskQueueOf } from '../model/runtime/ids';
export type { GroupReport, InstanceReport, Inventory, Role } from '../model/schedule/inventory';
export type { Entry } from '../model/schedule/group-order';
export type { Migration } from '../model/migrate/migration';
export type * from '../model/plan/plan';
export { refusesToStart } from '../model/plan/plan';
export type { Brake } from '../model/broken/brakes';
export { DEFAULT_KEEP_FOR } from '../model/broken/kept';
export type { Blocker, Rehearsal } from '../model/rehearsal/report';
export type { Leftover, RepairOutcome } from '../model/repair/repair';
export type { Origin } from '../model/rollback/origins';
export { describePin, explainPin, type Pin, type PinState, type Unpinning } from '../model/rollback/pin';
export type { Rollback } from '../model/rollback/rollback';
export { describeStage, nodesOf } from '../model/rollout/details';
export { type ClusterPlan, launchesIn, type PlannedStage, type RolloutPlan } from '../model/rollout/plan';
export { rolloutId } from '../model/rollout/rollout';
export type { ClusterStatus, RolloutCycle, RolloutPhase, RolloutStatus, StageStatus } from '../model/rollout/status';
export { describeRolloutWait, remediesForRollout, type RolloutWait } from '../model/rollout/waits';
export { isAmount } from '../model/cycle/request';
export type {
  Amount,
  CycleRequest,
  DrainPolicy,
  HealthCheck,
  PreTerminationCheck,
  Strategy,
  Timeouts,
} from '../model/cycle/request';
export type { CheckReport, ScheduleSpec, Verdict } from '../model/schedule/schedule';
export { type LabelSelector, selects } from '../model/clients/label-selector';
export { hasEnded, isHeldUp } from '../model/status/status';
export type {
  Attribution,
  CyclePhase,
  CycleStatus,
  EndPhase,
  Intervention,
  NodePhase,
  NodeStatus,
  ReplacementStatus,
  RetirementStatus,
  Status,
  Step,
} from '../model/status/status';
export { wasIgnored } from '../model/status/interventions';
export { reasonsOf } from '../model/status/progress';
export type { UnhealthyPod, WaitReason } from '../model/status/wait-reasons';
export { explain, type Explanation, remediesFor, type Remedy } from '../model/status/wait-words';
export type { InstanceRecord, Replacement } from '../model/report/record';
export { count, escapeMarkdown, some } from '../model/runtime/text';
export { type NodeTimeline, type Report, type Span, totalsOf, type Use } from '../model/report/timeline';
