import { ApplicationFailure } from '@temporalio/workflow';
import { formatDuration } from '../../model/runtime/duration';
import { some } from '../../model/runtime/text';
import type { Retirement } from '../retirement/retirement';
import { act, observe } from '../runtime/activities';

/** Waits until EC2 says that the machine is off, and only then frees the pods and volumes that were left on it. */
export async function releaseWhenOff(run: Retirement): Promise<void> {
  const { instanceId, nodeName } = run.instance;
  const { leaveTimeoutMs } = run.settings;
  const until = (run.departure?.at ?? Date.now()) + leaveTimeoutMs;
  if (!(await act('Wait until the machine is off').awaitPowerOff(instanceId, until))) {
    const problem = `${instanceId} still runs after ${formatDuration(leaveTimeoutMs)}, so its pods cannot be moved`;
    throw ApplicationFailure.nonRetryable(`${problem}. Stop or terminate it`, 'StillRunning');
  }
  run.waits.delete('awaitPowerOff');
  if (nodeName === undefined || !(await act(`Free the pods of ${nodeName}`).releasePods(run.instance))) return;
  // Without the Node and its taint, Kubernetes would wait six minutes more before it detached them.
  const attached = await observe('Wait for volumes to detach').waitForVolumes(nodeName);
  run.waits.delete('waitForVolumes');
  if (attached.length > 0) run.note(`Volume ${some(attached)} was still attached to ${run.name} at the time limit`);
}

/** Ends the retirement of an instance that has been detached for inspection. Returns false if it is terminating after all. */
export async function leaveForInspection(run: Retirement, until: string): Promise<boolean> {
  const { instance } = run;
  const dead = run.done.broken === 'dead';
  const kept = await act(`Set ${instance.instanceId} aside`).settleKept({ ...instance, dead });
  if (kept.is === 'terminating') run.note(`${run.name} could not be stopped, and so was terminated: ${kept.why}`);
  if (kept.is === 'terminating' || kept.is === 'gone') return false;
  if (kept.is === 'stopping') await releaseWhenOff(run);
  await act(`Mark ${run.name} as kept`).markKept({ ...instance, until });
  const how = kept.is === 'stopping' ? 'stopped' : 'running';
  run.note(`${instance.instanceId} is kept for inspection, ${how}, until ${until}`);
  return true;
}
