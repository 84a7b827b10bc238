import { Account } from '../../../workflows/migrate/account';

/** A migration of nodes that have all begun, with so many ready spares. */
function migration({ nodes, spares, ratio = 1 }) {
  const selected = Array.from({ length: nodes }, (_, at) => ({
    ...{ instanceId: `old-${at}`, name: `old-${at}`, zone: 'a', begun: true, state: { is: 'retiring' } },
  }));
  const free = Array.from({ length: spares }, (_, at) => ({ instanceId: `new-${at}`, zone: 'a' }));
  const destination = { ledger: { group: 'to', surplus: spares, spares: free, others: [], size: {} } };
  const request = { migration: { to: 'to', ratio } };
  const notes = [];
  const cycle = {
    ...{ selected, request, state: { request, migration: { kept: 0, sizes: { a: 0 } } } },
    ...{ stillInGroup: new Set(selected.map(({ instanceId }) => instanceId)), groupOf: () => destination },
    note: (text) => notes.push(text),
  };
  const account = Account.of(cycle);
  const permit = (...targets) => account.providedFor(targets).map((move) => account.keep(move)).length;
  return { account, cycle, selected, notes, permit, surplus: () => destination.ledger.surplus };
}

test('a node is permitted only with its instances, which then stop being surplus', () => {
  const { selected, permit, surplus } = migration({ nodes: 2, spares: 3, ratio: 2 });
  expect([permit(...selected), surplus()]).toEqual([1, 1]);
});

test('a node that stays after its permit makes its instance surplus again', () => {
  const { account, selected, permit, surplus } = migration({ nodes: 1, spares: 1 });
  permit(selected[0]);
  selected[0].state = { is: 'waiting' };
  account.update();
  expect([account.moved, surplus(), account.destination.ledger.others]).toEqual([0, 1, []]);
});

test('but not if a node that has gone counts on that instance', () => {
  const { account, selected, permit, surplus } = migration({ nodes: 2, spares: 1, ratio: 0.5 });
  permit(...selected);
  [selected[0].state, selected[1].state] = [{ is: 'failed' }, { is: 'done' }];
  account.update();
  expect([account.moved, surplus(), account.shortfall()]).toEqual([1, 0, []]);
});

test.each([
  [1, []],
  [0, ['to has 1 instance too few for the nodes that have gone']],
])('a node that somebody takes in mid-drain has moved, with %d spares', (spares, shortfall) => {
  const { account, cycle, notes, surplus } = migration({ nodes: 1, spares });
  cycle.stillInGroup.clear();
  account.update();
  account.update();
  expect([account.moved, surplus(), account.shortfall(), notes.length]).toEqual([1, 0, shortfall, 1]);
});
