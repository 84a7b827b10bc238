import { workflowInfo } from '@temporalio/workflow';
import { letGo } from '../../model/messages';
import { coordinatorId } from '../../model/runtime/ids';
import type { Settings } from '../../model/settings';
import { sendSignal } from '../runtime/signals';

/** Gives back all that this workflow has of the coordinator, or only its drain slot. */
export async function releaseLocks({ cluster }: Settings, only?: 'slot'): Promise<void> {
  await sendSignal(coordinatorId(cluster), letGo, { holder: workflowInfo().workflowId, only });
}
