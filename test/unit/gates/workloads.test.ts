import { awaitedWorkloads } from '../../../model/gates/workloads';
import { pod } from '../fixtures';

describe('the workload gate', () => {
  const slot = (nodeName) => ({
    instanceId: nodeName,
    nodeName,
    workloads: [{ uid: 'rs', title: 'web', ready: 6, readyHere: 2 }],
  });
  const [mine, other] = [slot('mine'), slot('other')];
  const waits = (nodeNames, replicas = 6) =>
    awaitedWorkloads(mine, [mine, other], {
      podsOf: () => nodeNames.map((nodeName) => pod('p', { nodeName })),
      replicasOf: () => replicas,
    });

  test("does not wait for another slot's evictions", () => expect(waits(['x', 'x', 'x', 'x'])).toEqual([]));
  test('gets no credit for pods that another slot has yet to evict', () => {
    expect(waits(['x', 'x', 'other', 'other'])).toMatchObject([{ workload: 'web', needed: 6, ready: 4 }]);
  });
  test('wants no more than the workload now does', () => expect(waits(['x', 'other', 'other'], 3)).toEqual([]));
});
