import type { ReplacementStrategy } from './strategy';

/** Adds an instance to the group for each node, and then terminates the node through the group. */
export const surge: ReplacementStrategy = {
  replacesFirst: true,
  usesSurplus: true,
  provideReplacements: (capacity) => capacity.addSurplus(),
  canStart: ({ inGroup }) => inGroup,
};
