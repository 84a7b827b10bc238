import { detach } from './detach';
import { migrate } from './migrate';
import type { ReplacementStrategy } from './strategy';
import { surge } from './surge';
import { terminateFirst } from './terminate-first';

/** Every strategy, by the name that a request gives it. */
const STRATEGIES = {
  Surge: surge,
  Detach: detach,
  TerminateFirst: terminateFirst,
  Migrate: migrate,
};

export type Strategy = keyof typeof STRATEGIES;

export const STRATEGY_NAMES = Object.keys(STRATEGIES) as [Strategy, ...Strategy[]];

export const DEFAULT_STRATEGY: Strategy = 'Surge';
/** Whatever the cycle's strategy, healing retires extra instances with a decrement, as this one does. */
export const HEALING_STRATEGY: Strategy = 'Surge';

export const strategyOf = ({ strategy }: { strategy: Strategy }): ReplacementStrategy => STRATEGIES[strategy];
