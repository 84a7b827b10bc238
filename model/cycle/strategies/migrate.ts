import type { ReplacementStrategy } from './strategy';

/** Launches the replacements in another group, and terminates each node with a decrement. */
export const migrate: ReplacementStrategy = {
  replacesFirst: true,
  usesSurplus: false,
  changesGroup: true,
  provideReplacements: (capacity) => capacity.growDestination(),
  canStart: ({ inGroup }) => inGroup,
};
