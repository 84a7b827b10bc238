import { difference } from 'es-toolkit/array/difference';
import type { ScalingActivity } from '../clients/aws';
import { decrementsFor, desiredChangesIn, increments, launchedIn, removes } from '../clients/scaling-activities';
import type { GroupView, Ledger } from './ledger';

type View = Pick<GroupView, 'size' | 'left' | 'forgotten' | 'byOthers'> & { fresh: { instanceId: string }[] };

const idsOf = (instances: { instanceId: string }[]) => instances.map(({ instanceId }) => instanceId);

/**
 * How somebody else has changed desired capacity since the ledger was brought up to date; `undefined` while the
 * activities do not say yet.
 *
 * An autoscaler adds to the number that it finds, and removes instances by name, so the surplus is still in the result.
 * Terraform, CloudFormation and a scheduled action set the size that they want, which has no surplus in it.
 */
export function explainResize(
  ledger: Ledger,
  view: View,
  activities: ScalingActivity[],
): 'relative' | 'absolute' | undefined {
  const removed = new Set([
    ...view.left,
    ...(view.byOthers?.departed ?? []),
    ...difference(idsOf(ledger.spares), idsOf(view.fresh)),
    ...difference(view.forgotten, ledger.decremented ?? []),
  ]);
  const isNamed = (id: string) => activities.some((activity) => decrementsFor(activity, id));
  const named = [...removed].filter(isNamed);
  const expected = ledger.size.desired - named.length;
  if (view.size.desired === expected) return 'relative';
  if (view.size.desired < expected) {
    // An instance may have come and gone between two reads.
    const unseen = launchedIn(activities).filter(
      (id) => !removed.has(id) && !ledger.decremented?.includes(id) && isNamed(id),
    );
    if (view.size.desired >= expected - unseen.length) return 'relative';
    return [...removed].every((id) => activities.some((activity) => removes(activity, id))) ? 'absolute' : undefined;
  }
  // A raise just before or between our launches need not reach above the size that those come to.
  const { launchedFrom = Infinity } = ledger.size;
  const raises = desiredChangesIn(activities).filter(
    ({ from, to }) =>
      (to > from && to > expected) || (from >= launchedFrom && to - from === view.size.desired - expected),
  );
  if (raises.some(({ byUpdate }) => byUpdate)) return 'absolute';
  return raises.length > 0 || activities.some(increments) ? 'relative' : undefined;
}
