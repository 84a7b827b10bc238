import { deflateSync, inflateSync, strFromU8, strToU8 } from 'fflate';
import { toggled } from '../../model/runtime/holds';
import type { CycleState } from './state';

/** The first release had one flag for every pause but the freeze. */
type Carried = Omit<CycleState, 'holds'> & Partial<Pick<CycleState, 'holds'>> & { version?: 2; pauseWanted?: boolean };

/** Thousands of targets repeat their keys, groups and zones. Deflated, they take far less room in a payload. */
export function pack(state: CycleState): Uint8Array {
  // During an upgrade a worker of the first release may get the next run.
  const carried: Carried = { ...state, version: 2, pauseWanted: state.holds.some((owner) => owner !== 'freeze') };
  return deflateSync(strToU8(JSON.stringify(carried)));
}

export const unpack = (packed: Uint8Array) => upgrade(JSON.parse(strFromU8(inflateSync(packed))) as Carried);

/** A worker of the first release passes on fields that it does not know, so `pauseWanted` has the last word. */
function upgrade({ version, pauseWanted = false, holds = [], ...state }: Carried): CycleState {
  const owner = version === 2 && holds.includes('gate') ? 'gate' : 'person';
  const others = pauseWanted ? toggled(holds, owner, true) : [];
  return { ...state, holds: state.ending ? [] : toggled(others, 'freeze', Boolean(state.freeze)) };
}
