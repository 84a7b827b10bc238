import { deflateSync, inflateSync, strFromU8, strToU8 } from 'fflate';
import { pack, unpack } from '../../../workflows/cycle/carried-state';

const packed = (state) => deflateSync(strToU8(JSON.stringify(state)));
const freeze = { since: '2026-01-01T00:00:00Z' };

test.each([
  [{}, []],
  [{ pauseWanted: true }, ['person']],
  [{ pauseWanted: false, freeze }, ['freeze']],
  [{ pauseWanted: true, freeze }, ['person', 'freeze']],
  [{ freeze, ending: { phase: 'Aborted' } }, []],
])('what the first release carried as %j has the holds %j', (released, holds) => {
  expect(unpack(packed(released)).holds).toEqual(holds);
});

test.each([[[]], [['gate']], [['person', 'gate']], [['person']]])('the holds %j are carried', (holds) => {
  expect(unpack(pack({ holds, serial: 7 }))).toEqual({ holds, serial: 7 });
});

test('a resume that a worker of the first release saw stands', () => {
  const asItReadsIt = JSON.parse(strFromU8(inflateSync(pack({ holds: ['person'] }))));
  expect(asItReadsIt.pauseWanted).toBe(true);
  expect(unpack(packed({ ...asItReadsIt, pauseWanted: false })).holds).toEqual([]);
});
