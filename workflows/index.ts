export { coordinator } from './coordinator/coordinator';
export { cycleNodes } from './cycle/cycle-nodes';
export { examine } from './doctor/examine';
export { expireKeptInstance } from './broken/kept';
export { brokenNodeLog } from './broken/log';
export { admitNode } from './intake/admit-node';
export { awaitMaintenance } from './intake/await-maintenance';
export { replaceNode } from './intake/replace-node';
export { notifyOfCycle } from './notify/notify-of-cycle';
export { notifyOfStall } from './notify/notify-of-stall';
export { listLeftovers, repairCluster } from './repair/repair-cluster';
export { retireNode } from './retirement/retire-node';
export { announceCluster, rollOut } from './rollout';
export { checkFleet } from './schedule/check-fleet';
export {
  freezeCluster,
  getNodeGroups,
  lineUpGroups,
  listGroups,
  planCycle,
  startRetirement,
  unfreezeCluster,
  unpinGroup,
} from './short-workflows';
