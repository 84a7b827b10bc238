import { ActivityFailure, ApplicationFailure, proxySinks, sleep } from '@temporalio/workflow';
import type { LaunchOutcome } from '../../activities/intake/launch';
import { SECOND } from '../../model/runtime/duration';
import type { EventSinks, NodeEvent } from '../../model/status/events';
import type { Launch } from '../../model/intake/hooks';
import { reasonOf } from '../../model/runtime/text';
import { act, observe } from '../runtime/activities';
import { interruptible, wasCancelled } from '../runtime/cancellation';
import { showProgress, showWait } from './waiting';

const { events } = proxySinks<EventSinks>();

/** Holds a launch hook until the instance's node can take pods. The workers keep the hook alive meanwhile. */
export async function admitNode(launch: Launch): Promise<string> {
  const { action } = launch;
  const announce = (reason: NodeEvent['reason'], message: string) => {
    events.record({ reason, message, instanceId: action.instanceId });
    return message;
  };
  showProgress(() => launch.deadline);
  announce('LifecycleHookReceived', `Hook ${action.name} of ${action.group} holds the new instance`);

  // An instance on its way into the warm pool is not meant to become a Node yet.
  const outcome: LaunchOutcome = launch.toWarmPool ? { is: 'ready' } : await awaitNode(launch);
  if (outcome.is === 'gone') return `${action.instanceId} has left its group`;

  const result = outcome.is === 'ready' ? 'CONTINUE' : 'ABANDON';
  await act(`Complete the lifecycle hook with ${result}`).completeHooks({ hooks: [action], result });
  if (outcome.is === 'ready') return announce('LifecycleHookProcessed', `Completed ${action.name} with ${result}`);
  const message = announce('LifecycleHookFailed', `Abandoned the launch of ${action.instanceId}: ${outcome.why}`);
  throw ApplicationFailure.nonRetryable(message, 'LaunchFailed');
}

async function awaitNode(launch: Launch): Promise<LaunchOutcome> {
  const look = () => observe('Wait for the node to be Ready').awaitLaunch(launch);
  // A refused check is the settings' fault and not the instance's, so it is no reason to abandon the launch early.
  const lookUntilDeadline = async (): Promise<LaunchOutcome> => {
    for (let pause = 5 * SECOND; ; pause *= 2) {
      try {
        return await look();
      } catch (error) {
        if (wasCancelled(error) || !(error instanceof ActivityFailure)) throw error;
        if (Date.now() >= launch.deadline) return { is: 'late', why: reasonOf(error) };
        showWait(reasonOf(error), launch.deadline);
        await sleep(Math.min(pause, launch.deadline - Date.now()));
      }
    }
  };
  const seen = await interruptible(lookUntilDeadline, { at: launch.expiresAt });
  return seen?.value ?? { is: 'late', why: "the cluster could not be read before the hook's limit" };
}
