import { formatLedgerTag, ledgerTagOf } from '../../../model/cycle/ledger-tag';
import { explainResize } from '../../../model/cycle/resizes';

const AT = 'At 2026-03-01T10:00:00Z';
const set = (how, to) => ({
  description: 'Launching a new EC2 instance: i-new',
  cause: `${AT} ${how} changing the desired capacity from 8 to ${to}.  ${AT} an instance was started.`,
});
const BY_AUTOSCALER = 'a user request explicitly set group desired capacity';
const BY_TERRAFORM = 'a user request update of AutoScalingGroup constraints to min: 0, max: 9, desired: 9';
const named = (id) => ({
  description: `Terminating EC2 instance: ${id}`,
  cause: `${AT} instance ${id} was taken out of service in response to a user request, shrinking the capacity from 8 to 7.`,
});
const scaledIn = { ...set(BY_TERRAFORM, 7), description: 'Terminating EC2 instance: i-old' };

test.each([
  ['the autoscaler removes a node by name', 7, { left: ['i-old'] }, [named('i-old')], 'relative'],
  ['a node has left, and no activity shows yet', 7, { left: ['i-old'] }, [], undefined],
  ['Terraform lowers it, and AWS has taken a node', 7, { left: ['i-old'] }, [scaledIn], 'absolute'],
  ['it is lowered, and AWS has taken none yet', 7, {}, [], 'absolute'],
  ['it is lowered after a decrement of ours', 7, { forgotten: ['i-ours'] }, [named('i-ours')], 'absolute'],
  [
    'the autoscaler removes an instance that no read has shown',
    7,
    {},
    [set(BY_AUTOSCALER, 8), named('i-new')],
    'relative',
  ],
  ['the autoscaler raises it', 9, {}, [set(BY_AUTOSCALER, 9)], 'relative'],
  ['Terraform raises it', 9, {}, [set(BY_TERRAFORM, 9)], 'absolute'],
  ['it is raised, and nothing has launched yet', 9, {}, [], undefined],
  ['a node leaves Standby', 9, {}, [{ description: 'Moving EC2 instance out of Standby: i-1', cause: '' }], 'relative'],
])('a change of desired capacity from 8, when %s', (_, desired, seen, activities, kind) => {
  const ledger = { size: { desired: 8 }, spares: [], decremented: ['i-ours'] };
  expect(explainResize(ledger, { size: { desired }, left: [], forgotten: [], fresh: [], ...seen }, activities)).toBe(
    kind,
  );
});

test.each([
  ['between two launches of ours is its own', 7, 'relative'],
  ['just before the first of them is its own', 8, 'relative'],
  ['before the last read explains nothing', 9, undefined],
])("the autoscaler's raise from 8 to 9 that came %s", (_, launchedFrom, kind) => {
  const ledger = { size: { desired: launchedFrom + 2, launchedFrom }, spares: [] };
  const view = { size: { desired: launchedFrom + 3 }, left: [], forgotten: [], fresh: [] };
  expect(explainResize(ledger, view, [set(BY_AUTOSCALER, 9)])).toBe(kind);
});

describe("the ledger's tag", () => {
  const read = (text) => ledgerTagOf({ tags: { 'noderoll.dev/ledger': text } });

  test('of the first release, which has no version, still opens', () => {
    const released =
      '{"surplus":1,"desired":7,"at":5,"suspended":true,"max":[6,8],"resize":{"serial":3,"from":7,"to":8}}';
    expect(read(released)).toMatchObject({ ...JSON.parse(released), sentAt: 5 });
  });

  test('fits in the 256 characters of a tag at the largest sizes', () => {
    const [at, size] = [Date.now(), 10_000];
    const changes = {
      surplus: 500,
      desired: size,
      at,
      max: [size, size, size],
      suspended: true,
      terminateSuspended: true,
    };
    const intent = { resize: { serial: 999_999, from: size, to: size }, sentAt: at };
    expect(formatLedgerTag(changes, intent).length).toBeLessThanOrEqual(256);
    expect(read(formatLedgerTag(changes, intent))).toEqual({ ...changes, ...intent });
  });
});
