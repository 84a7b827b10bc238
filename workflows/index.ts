export { coordinator } from './coordinator';
export { cycleNodes } from './cycle-nodes';
export { planCycle, startRetirement } from './errands';
export * from './hooks';
export { retireNode } from './retire-node';
