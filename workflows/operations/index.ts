export { examine } from './doctor';
export { notifyOfCycle } from './notify';
export { listLeftovers, repairCluster } from './repair';
