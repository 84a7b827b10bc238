import fc from 'fast-check';
import { compare, openLedger, owed, paired, reconcile, resized, terminated } from '../../model/ledger';

/** A group of four old instances, and a cycle that has raised it by two. */
function surging() {
  let serial = 0;
  const member = (instanceId) => ({ instanceId, zone: 'a', state: 'InService' });
  const old = ['o1', 'o2', 'o3', 'o4'];
  const group = { name: 'g', min: 0, max: 99, desired: 4, members: old.map(member) };
  const world = {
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
      const view = compare(world.ledger, seen);
      world.ledger = reconcile(world.ledger, {
        ...view,
        fresh: view.fresh.map((each) => ({ ...each, checksPassed: 0 })),
      });
      return world.ledger;
    },
  };
  group.desired = 6;
  return world;
}

const spares = (ledger) => ledger.spares.map(({ instanceId }) => instanceId);

test("adopts as many new instances as it is owed, and leaves the autoscaler's alone", () => {
  const world = surging();
  world.group.desired += 1;
  world.launch();
  expect(spares(world.look())).toEqual(['n1', 'n2']);
  expect(world.ledger).toMatchObject({ surplus: 2, others: ['n3'] });
});

test.each([
  ['a replacement is removed with a decrement', (world) => world.remove('n1', true), 1],
  ['a replacement dies, and is launched again', (world) => world.remove('n1', false), 2],
  ['a waiting target is removed with a decrement', (world) => world.remove('o4', true), 2],
  ['a waiting target dies', (world) => world.remove('o4', false), 2],
])('keeps count when %s', (_, change, surplus) => {
  const world = surging();
  world.launch();
  world.look();
  change(world);
  expect(world.look().surplus).toBe(surplus);
});

test('writes off capacity that was taken back before it launched', () => {
  const world = surging();
  world.group.desired = 5;
  expect(world.look().surplus).toBe(1);
});

test('a stale read that still lists a terminated target costs no surplus', () => {
  const world = surging();
  world.launch();
  world.ledger = terminated(paired(world.look(), 'o1', 'n1'), 'o1', 'kept');
  expect(world.look().surplus).toBe(2);
  expect(owed(world.ledger)).toBe(1);
});

test("whatever the autoscaler adds and whichever instances die, desired capacity less the surplus is the autoscaler's", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('launch', 'add', 'die', 'pair', 'end', 'end-shrinking'), fc.nat(9)), {
    maxLength: 40,
  });
  fc.assert(
    fc.property(steps, (script) => {
      const world = surging();
      let theirs = 4;
      for (const [step, pick] of script) {
        const { old, retiring, spares: free } = world.ledger;
        const waiting = old.find((id) => !retiring.includes(id));
        if (step === 'launch') world.launch();
        if (step === 'add') [theirs, world.group.desired] = [theirs + 1, world.group.desired + 1];
        if (step === 'die') world.remove(world.group.members[pick]?.instanceId, false);
        if (step === 'pair' && waiting && free[0]) world.ledger = paired(world.ledger, waiting, free[0].instanceId);
        if (step.startsWith('end') && retiring[0]) {
          world.remove(retiring[0], step === 'end-shrinking');
          world.ledger = terminated(world.ledger, retiring[0], step === 'end' ? 'kept' : 'lowered');
        }
        expect(world.group.desired - world.look().surplus).toBe(theirs);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});
