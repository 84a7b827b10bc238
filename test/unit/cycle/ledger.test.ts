import fc from 'fast-check';
import { compare, openLedger, owed, paired, reconcile, resized, terminated } from '../../../model/cycle/ledger';

/** A group of four old instances, and a cycle that has raised it by two. */
function surging() {
  let serial = 0;
  const member = (instanceId) => ({ instanceId, zone: 'a', state: 'InService' });
  const old = ['o1', 'o2', 'o3', 'o4'];
  const group = { name: 'g', min: 0, max: 99, desired: 4, members: old.map(member) };
  const simulation = {
    group,
    ledger: resized(openLedger(group, old, 'Surge'), 2),
    launch() {
      while (group.members.length < group.desired) group.members.push(member(`n${++serial}`));
    },
    remove(instanceId, decrement) {
      group.members = group.members.filter((each) => each.instanceId !== instanceId);
      if (decrement) group.desired -= 1;
    },
    look(seen = group) {
      const view = compare(simulation.ledger, seen);
      simulation.ledger = reconcile(simulation.ledger, {
        ...view,
        fresh: view.fresh.map((each) => ({ ...each, checksPassed: 0 })),
      });
      return simulation.ledger;
    },
  };
  group.desired = 6;
  return simulation;
}

const spares = (ledger) => ledger.spares.map(({ instanceId }) => instanceId);

test("adopts as many new instances as it is owed, and leaves the autoscaler's alone", () => {
  const simulation = surging();
  simulation.group.desired += 1;
  simulation.launch();
  expect(spares(simulation.look())).toEqual(['n1', 'n2']);
  expect(simulation.ledger).toMatchObject({ surplus: 2, others: ['n3'] });
});

test.each([
  ['a replacement is removed with a decrement', (simulation) => simulation.remove('n1', true), 1],
  ['a replacement dies, and is launched again', (simulation) => simulation.remove('n1', false), 2],
  ['a waiting target is removed with a decrement', (simulation) => simulation.remove('o4', true), 2],
  ['a waiting target dies', (simulation) => simulation.remove('o4', false), 2],
])('keeps count when %s', (_, change, surplus) => {
  const simulation = surging();
  simulation.launch();
  simulation.look();
  change(simulation);
  expect(simulation.look().surplus).toBe(surplus);
});

test('writes off capacity that was taken back before it launched', () => {
  const simulation = surging();
  simulation.group.desired = 5;
  expect(simulation.look().surplus).toBe(1);
});

test('a stale read that still lists a terminated target costs no surplus', () => {
  const simulation = surging();
  simulation.launch();
  simulation.ledger = terminated(paired(simulation.look(), 'o1', 'n1'), 'o1', 'kept');
  expect(simulation.look().surplus).toBe(2);
  expect(owed(simulation.ledger)).toBe(1);
});

test('an instance that comes back from a warm pool counts as a replacement, and none is remembered for ever', () => {
  const simulation = surging();
  simulation.launch();
  simulation.ledger = paired(simulation.look(), 'o1', 'n1');
  simulation.remove('n1', true);
  expect(simulation.look().others).toEqual([]);

  simulation.remove('o1', false);
  simulation.ledger = terminated(simulation.ledger, 'o1', 'kept');
  simulation.group.members.push({ instanceId: 'n1', zone: 'a', state: 'InService' });
  expect(spares(simulation.look())).toEqual(['n2', 'n1']);
  expect(simulation.ledger.surplus).toBe(2);
});

test('an instance that the group launched above desired capacity costs no surplus', () => {
  const simulation = surging();
  simulation.launch();
  simulation.group.members.push({ instanceId: 'early', zone: 'a', state: 'InService' });
  simulation.ledger = terminated(paired(simulation.look(), 'o1', 'n1'), 'o1', 'kept');
  simulation.remove('o1', false);
  expect(simulation.look().surplus).toBe(2);
  expect(spares(simulation.ledger)).toEqual(['n2', 'early']);
});

test("whatever the autoscaler adds and whichever instances die, desired capacity less the surplus is the autoscaler's", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('launch', 'add', 'die', 'pair', 'end', 'end-shrinking'), fc.nat(9)), {
    maxLength: 40,
  });
  fc.assert(
    fc.property(steps, (script) => {
      const simulation = surging();
      let theirs = 4;
      for (const [step, pick] of script) {
        const { old, retiring, spares: free } = simulation.ledger;
        const waiting = old.find((id) => !retiring.includes(id));
        if (step === 'launch') simulation.launch();
        if (step === 'add') [theirs, simulation.group.desired] = [theirs + 1, simulation.group.desired + 1];
        if (step === 'die') simulation.remove(simulation.group.members[pick]?.instanceId, false);
        if (step === 'pair' && waiting && free[0])
          simulation.ledger = paired(simulation.ledger, waiting, free[0].instanceId);
        if (step.startsWith('end') && retiring[0]) {
          simulation.remove(retiring[0], step === 'end-shrinking');
          simulation.ledger = terminated(simulation.ledger, retiring[0], step === 'end' ? 'kept' : 'lowered');
        }
        expect(simulation.group.desired - simulation.look().surplus).toBe(theirs);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});
