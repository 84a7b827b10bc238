import { isolated, restored, shielded, unshielded } from '../../../model/retirement/marks';
import { node } from '../fixtures';

describe('marks', () => {
  const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
  const apply = (
    before,
    { annotations = {}, labels = {}, taints = before.taints, unschedulable = before.unschedulable } = {},
  ) => {
    const merge = (base, patch) =>
      Object.fromEntries(Object.entries({ ...base, ...patch }).filter(([, value]) => value !== null));
    return {
      ...before,
      annotations: merge(before.annotations, annotations),
      labels: merge(before.labels, labels),
      taints,
      unschedulable,
    };
  };

  test.each([
    ['a plain node', {}],
    [
      "somebody's cordon, label and taint",
      { unschedulable: true, labels: { [EXCLUDED]: 'theirs' }, taints: [{ key: 'x', effect: 'NoSchedule' }] },
    ],
  ])('isolating twice and restoring leaves %s as it was', (_, fields) => {
    const isolate = (each, epoch) => apply(each, isolated(each, { workflow: 'w', epoch, leaveBalancers: true }));
    const marked = isolate(isolate(node(fields), '1'), '2');
    expect(marked.unschedulable).toBe(true);
    expect(apply(marked, restored(marked, false))).toEqual(node(fields));
  });

  test("somebody's scale-down annotation is neither taken over nor removed", () => {
    const theirs = node({ annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' } });
    expect([shielded(theirs, 'c'), unshielded(theirs, 'c')]).toEqual([undefined, undefined]);
  });
});
