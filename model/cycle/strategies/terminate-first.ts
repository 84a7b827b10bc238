import type { ReplacementStrategy } from './strategy';

/** Drains and terminates a node. Its group then replaces it, unasked. */
export const terminateFirst: ReplacementStrategy = {
  replacesFirst: false,
  usesSurplus: false,
  provideReplacements: () => Promise.resolve(),
  canStart: ({ inGroup }) => inGroup,
};
