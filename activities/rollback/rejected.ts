import { type Group, isLive, type Member } from '../../model/clients/aws';
import type { Pod } from '../../model/clients/kubernetes';
import { SELECTED_BY } from '../../model/retirement/marks';
import { isFinished } from '../../model/retirement/pods';
import { originOf } from '../../model/rollback/origins';
import { isRejected, type Pin } from '../../model/rollback/pin';
import { isRollbackId } from '../../model/runtime/ids';
import type { Task } from '../runtime/task';
import { originsOf } from './origins';

/** The group's live instances that run a version that these pins reject. */
export async function rejectedIn(task: Task, group: Group, pins: Pin[]): Promise<Member[]> {
  const own = pins.filter((pin) => pin.group === group.name);
  const members = own.length > 0 ? group.members.filter(isLive) : [];
  const lacksNumber = (member: Member) => originOf(member, undefined).version === undefined;
  const ofEc2 = await originsOf(task, members.filter(lacksNumber));
  return members.filter((member) => isRejected(own, ofEc2.get(member.instanceId) ?? originOf(member, undefined)));
}

/** Counts the unready pods on the nodes that a rollback has yet to replace. It must not wait for those to come back. */
export async function brokenByRejectedNodes({ cluster, workflowId }: Task): Promise<(pods: Pod[]) => number> {
  if (!isRollbackId(workflowId)) return () => 0;
  const nodes = await cluster.nodes.view();
  const isOnRejected = ({ nodeName = '' }: Pod) => nodes.at(nodeName)[0]?.annotations[SELECTED_BY] === workflowId;
  return (pods) => pods.filter((pod) => !pod.ready && !pod.deletion && !isFinished(pod) && isOnRejected(pod)).length;
}
