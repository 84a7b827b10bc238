import { act, observe } from '../../runtime/activities';
import type { RetirementStep } from './step';

export const runPreTerminationChecks: RetirementStep = {
  atDeadline: 'is-shortened',
  awaits: 'its pre-termination checks',

  async run(run, { orders, dead }) {
    const node = run.done.atCordon?.node;
    if (!node || orders.imposed || dead) return;
    for (const cause of run.requests) {
      for (const [index, check] of cause.checks.entries()) {
        const key = `${cause.id}/${run.instance.instanceId}/${index}`;
        if (run.done.checksPassed.includes(key)) continue;
        run.enter('Checking');
        if (!run.done.triggersSent.includes(key)) {
          run.recordOne('irreversible', `A pre-termination trigger was sent for ${run.name}`);
          await act(`Send pre-termination trigger ${index + 1}`).sendTrigger(check, node, key);
          run.recordOne('triggersSent', key);
        }
        await observe(`Wait for pre-termination check ${index + 1}`).awaitHealthCheck(check.healthCheck, node);
        run.recordOne('checksPassed', key);
      }
    }
  },
};
