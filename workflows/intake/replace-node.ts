import {
  ApplicationFailure,
  ChildWorkflowCancellationType,
  executeChild,
  ParentClosePolicy,
  setHandler,
  sleep,
  TemporalFailure,
} from '@temporalio/workflow';
import { describeCause } from '../../model/retirement/causes';
import { cycleId } from '../../model/runtime/ids';
import { type Fallback, warn } from '../../model/intake/interruptions';
import type { InstanceRef } from '../../model/retirement/reports';
import type { Settings } from '../../model/settings';
import { reasonOf } from '../../model/runtime/text';
import { act, observe, readSettings } from '../runtime/activities';
import type { cycleNodes } from '../cycle/cycle-nodes';
import { conditionBy, interruptible, wasCancelled } from '../runtime/cancellation';
import { releaseLocks } from '../coordinator/locks';
import { showProgress, showWait } from './waiting';

const ATTEMPTS = 5;

type Instance = Required<InstanceRef>;
type Outcome = { is: 'gone' } | { is: 'still-there'; why: string };

/** Replaces a node that AWS has warned of, capacity first. If that is not done when the event is near, it drains it. */
export async function replaceNode(instance: Instance, first: Fallback): Promise<string> {
  let fallback = first;
  setHandler(warn, (next) => {
    if ((next.drainAt ?? Infinity) < (fallback.drainAt ?? Infinity)) fallback = next;
  });
  showProgress(() => fallback.drainAt);
  const settings = await readSettings();

  const untilDrainIsDue = async () => {
    for (let seen = fallback; await conditionBy(() => fallback !== seen, seen.drainAt);) seen = fallback;
  };
  let isDrainDue = false;
  const drainDue = untilDrainIsDue().then(() => (isDrainDue = true));
  drainDue.catch(() => undefined);

  const outcome = (await interruptible(() => replace(instance, settings), { when: () => isDrainDue }))?.value;
  if (outcome?.is === 'gone') return `${instance.nodeName} has left`;
  if (outcome) {
    const message = `${instance.nodeName} was not replaced: ${outcome.why}`;
    if (fallback.drainAt === undefined) throw ApplicationFailure.nonRetryable(message, 'ReplacementFailed');
    showWait(`${message}. It will be drained`, fallback.drainAt);
    await drainDue;
  }
  const drained = await act(`Drain ${instance.nodeName}`).drainIfPresent(instance, fallback.cause);
  return `${instance.nodeName} ${drained ? `is being drained for its ${describeCause(fallback.cause)}` : 'has left'}`;
}

async function replace(instance: Instance, settings: Settings): Promise<Outcome> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await cycleWhenGroupIsFree(instance, settings);
    } catch (error) {
      if (wasCancelled(error) || !(error instanceof TemporalFailure)) throw error;
      const why = reasonOf(error.cause ?? error);
      if (attempt === ATTEMPTS) return { is: 'still-there', why };
      const pause = settings.livenessIntervalMs * 4 ** (attempt - 1);
      showWait(`to try again after: ${why}`, Date.now() + pause);
      await sleep(pause);
    }
  }
}

async function cycleWhenGroupIsFree(instance: Instance, settings: Settings): Promise<Outcome> {
  const { cluster } = settings;
  const name = `replace-${instance.instanceId}`;
  const manifest = {
    apiVersion: 'noderoll.dev/v1',
    kind: 'CycleNodeRequest',
    metadata: { name },
    spec: { nodeGroupName: instance.group, nodeNames: [instance.nodeName] },
  };
  try {
    if ((await observe(`Wait until ${instance.group} is free`).awaitTurn(instance)) === 'gone') return { is: 'gone' };
    showWait(cycleId(cluster, name), undefined);
    // The cycle outlives this workflow: when the event is near, the drain joins it and does not undo it.
    const { phase, message, nodes } = await executeChild<typeof cycleNodes>('cycleNodes', {
      workflowId: cycleId(cluster, name),
      args: [manifest],
      staticSummary: `Replace ${instance.instanceId} before AWS interrupts it`,
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
    });
    const replaced = phase === 'Successful' && nodes.every((node) => node.phase !== 'Skipped');
    return replaced ? { is: 'gone' } : { is: 'still-there', why: message };
  } finally {
    await releaseLocks(settings);
  }
}
