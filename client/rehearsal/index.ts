// What the command line needs of the model to rehearse a cycle. It loads the schemas.

export { type Departure, estimateAtRealSpeed } from '../../model/rehearsal/estimate';
export { readSnapshot, writeSnapshot } from '../../model/rehearsal/file';
export { describeOmission, type Omission, omitted } from '../../model/rehearsal/omissions';
export { forRehearsal } from '../../model/rehearsal/request';
export { type Snapshot, SNAPSHOT_LIMITS, workloadKey } from '../../model/rehearsal/snapshot';
export { blockersOf, looksToConfirm, type Wait, waitsOf } from '../../model/rehearsal/stall';
