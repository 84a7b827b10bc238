import type { ReplacementStrategy } from './strategy';

/** Takes a node out of its group, which then replaces it. No size is edited. */
export const detach: ReplacementStrategy = {
  replacesFirst: true,
  usesSurplus: false,
  provideReplacements: (capacity) => capacity.detachNext(),
  canStart: ({ detached }) => detached,
};
