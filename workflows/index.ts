export { coordinator } from './coordinator';
export { cycleNodes } from './cycle-nodes';
export {
  freezeCluster,
  getNodeGroups,
  lineUpGroups,
  listGroups,
  planCycle,
  startRetirement,
  unfreezeCluster,
} from './errands';
export { checkFleet } from './fleet/check';
export * from './hooks';
export * from './operations';
export { retireNode } from './retire-node';
