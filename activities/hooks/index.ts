import { awaitLaunch } from './launch';
import { awaitTurn, drainIfPresent } from './replace';

export const hookWork = { awaitLaunch, awaitTurn, drainIfPresent };
