import { retireDead } from './check';
import { detachToKeep, expireKept, markKept, settleKept } from './keep';
import { recordBrake } from './log';
import { awaitPowerOff, releasePods } from './release';
import { confirmBroken, reviewBroken } from './review';

export const brokenNodeWork = {
  ...{ reviewBroken, confirmBroken, recordBrake, retireDead, awaitPowerOff, releasePods },
  ...{ detachToKeep, settleKept, markKept, expireKept },
};
