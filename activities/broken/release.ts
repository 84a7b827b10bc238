import type { Machine } from '../../model/clients/aws';
import { outOfService } from '../../model/broken/kept';
import { belongsToNode } from '../../model/retirement/pods';
import type { InstanceRef } from '../../model/retirement/reports';
import { waiting } from '../../model/status/progress';
import { deletePod } from '../retirement/evict';
import { isTakenOver } from '../retirement/instance';
import type { Task } from '../runtime/task';
import { inParallel } from '../runtime/time';

// Kubernetes keeps a silent kubelet's pods, and their volumes, since they may still be running. Only EC2 can say that
// they are not.

/** EC2 forgets an instance about an hour after its end. One that is only shutting down may still write to its disks. */
const isOff = (machine: Machine | undefined) => !machine || /^(stopped|terminated)$/.test(machine.state);

/** Returns false if the machine still runs at the time `until`. */
export async function awaitPowerOff(task: Task, instanceId: string, until: number): Promise<boolean> {
  for (;;) {
    const [member, machine] = await Promise.all([task.fleet.member(instanceId), task.fleet.machine(instanceId)]);
    // A group that reuses instances would bring the broken one back from its warm pool.
    if (member?.state.startsWith('Warmed:') && /^(running|stopped)$/.test(machine?.state ?? '')) {
      task.signal.throwIfAborted();
      await task.aws.ec2.terminateInstances({ InstanceIds: [instanceId] });
    } else if (isOff(machine)) return true;
    if (Date.now() >= until) return false;
    task.report(waiting({ kind: 'power-off', instanceId, state: machine?.state ?? 'unknown' }));
    await task.nextPoll();
  }
}

/** For a machine that is off: lets its pods be made again elsewhere, and their volumes follow. Returns whether there were any. */
export async function releasePods(task: Task, instance: InstanceRef): Promise<boolean> {
  const { cluster, signal } = task;
  const { nodeName } = instance;
  if (nodeName === undefined) return false;
  // Before the checks below, so that no pod of a later Node of the same name is among them.
  const pods = (await cluster.listPodsOn(nodeName)).filter((pod) => !belongsToNode(pod));
  const node = await cluster.nodeOf(instance);
  if (node ? await isTakenOver(task, node) : await cluster.isNameTaken(instance)) return false;
  const hasVolumes = (await cluster.attachments.view()).at(nodeName).length > 0;
  if (pods.length === 0 && !hasVolumes) return false;
  if (node) await cluster.editNode(node, outOfService, signal);
  await inParallel(pods, 16, (pod) => deletePod(task, pod, 0));
  return true;
}
