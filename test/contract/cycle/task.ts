import { rateLimitMiddleware } from '../../../activities/clients/aws/clients';
import { Fleet } from '../../../activities/clients/aws/fleet';
import { sleep } from '../../../activities/runtime/time';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import { clientsFor } from '../moto/clients';

/** An attempt of an activity, whose AWS clients call this simulator. */
export function taskFor({ endpoint }, fields = {}) {
  const { scaling: autoScaling, ec2 } = clientsFor(endpoint);
  const aws = { autoScaling, ec2 };
  autoScaling.middlewareStack.add(rateLimitMiddleware('autoscaling', { rate: 200 }), { step: 'initialize' });
  return {
    ...{ aws, fleet: new Fleet(aws), workflowId: 'cycle/test/roll', attempt: 1, scheduledAt: Date.now() },
    settings: { ...DEFAULT_SETTINGS, cluster: 'test', groups: ['workers'], pollIntervalMs: 50, settleMs: 200 },
    signal: new AbortController().signal,
    report: () => undefined,
    nextPoll: () => sleep(50),
    ...fields,
  };
}
