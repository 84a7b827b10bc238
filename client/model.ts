// The part of the model that the library's users need. Nothing here loads Temporal's SDK or a schema.

export type { Check } from '../model/diagnosis';
export { formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../model/duration';
export { describeFreeze, type Freeze, type FreezeOutcome } from '../model/freeze';
export { cycleId, retirementId, taskQueueOf } from '../model/ids';
export type { GroupReport, InstanceReport, Inventory, Role } from '../model/inventory';
export type { Entry } from '../model/lineup';
export type * from '../model/plan';
export type { Leftover, RepairOutcome } from '../model/repair';
export { isAmount } from '../model/request';
export type {
  Amount,
  CycleRequest,
  DrainPolicy,
  HealthCheck,
  PreTerminationCheck,
  Strategy,
  Timeouts,
} from '../model/request';
export type { CheckReport, ScheduleSpec, Verdict } from '../model/schedule';
export { type LabelSelector, selects } from '../model/selector';
export { hasEnded } from '../model/status';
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
} from '../model/status';
export { count, some } from '../model/text';
export { type NodeTimeline, type Report, type Span, totalsOf, type Use } from '../model/timeline';
