// Reading and checking requests. Nothing here loads Temporal's SDK.

export {
  type CycleNodeRequestManifest,
  type CycleOptions,
  InputError,
  LIMITS,
  type Manifest,
  manifestFrom,
  type NodeGroupManifest,
  parseSelector,
  type Problem,
  readAnyManifests,
  readRequestsAndRollouts,
  type RolloutManifest,
  type ScheduleManifest,
  type ScheduleOptions,
  toSchedule,
  withOverrides,
  withOwnNodeGroups,
} from '../model/input';
export { type CycleInput, validate, type ValidRequest } from './cycle/requests';
