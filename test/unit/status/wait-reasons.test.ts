import { budgetsAwaited, combined, reasonOfOne, reasonsOf, waiting } from '../../../model/status/progress';
import { describeWait, remediesFor } from '../../../model/status/wait-words';

const budget = { kind: 'budget', pod: 'shop/a', more: 0, budget: 'shop/web', needed: 1, healthy: 1, expected: 2 };
const stopping = { kind: 'pods-stopping', pod: 'shop/b', more: 0 };

test('a wait is blocked if it may need a person, unless pods are still stopping', () => {
  expect([waiting(), waiting(budget), waiting(budget, stopping)].map(({ blocked }) => blocked)).toEqual([
    false,
    true,
    false,
  ]);
  expect(combined([waiting(stopping), waiting({ kind: 'check', message: '503' })]).blocked).toBe(true);
});

test('a budget names the pod that it lacks, and why that is not healthy', () => {
  const unhealthy = [{ pod: 'shop/c', state: 'not Ready', why: 'CrashLoopBackOff' }];
  expect(describeWait({ ...budget, unhealthy })).toBe(
    'shop/a: budget shop/web needs 1 healthy pod and has 1 of 2, so it allows no eviction; shop/c is not Ready: CrashLoopBackOff',
  );
});

test('force is offered only if it would do against all that blocks', () => {
  const offersForce = (...reasons) => remediesFor(reasons).some(({ action }) => action === 'force');
  expect([offersForce(budget, stopping), offersForce(budget, { kind: 'etcd', problem: 'down' })]).toEqual([
    true,
    false,
  ]);
});

describe('what a worker of the first release reports', () => {
  test('is read into values', () => {
    const waitingFor = [
      'shop/a and 2 more: budget shop/web needs 5 healthy pods and has 4',
      'shop/b: eviction refused: budget shop/db needs 1 healthy pod and has 1',
    ];
    expect(reasonsOf({ waitingFor })).toEqual([
      { kind: 'budget', pod: 'shop/a', more: 2, budget: 'shop/web', needed: 5, healthy: 4 },
      { kind: 'text', text: waitingFor[1] },
    ]);
    expect(reasonOfOne({ waitingFor: 'it came stale from the warm pool, and is being replaced' })).toEqual({
      kind: 'stale-replacement',
    });
  });

  test("is also how that release's report finds today's budgets", () => {
    expect(budgetsAwaited({ waitingFor: waiting(budget).waitingFor })).toEqual(['shop/web']);
  });
});
