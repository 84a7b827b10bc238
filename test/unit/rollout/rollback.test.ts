import { TerminatedFailure, WorkflowFailedError } from '@temporalio/client';
import { UnreachableError } from '../../../client/errors';
import { planRollbacks } from '../../../client/rollout/rollback';
import { describe as describeRun } from '../../../client/status/find';
import { askWorker } from '../../../client/status/status';

jest.mock('../../../client/status/find');
jest.mock('../../../client/status/status', () => ({
  askWorker: jest.fn(),
  isOpen: () => false,
  whyUnanswered: (_, error) => error,
}));

test('a terminated rollout that no worker can answer for is not taken to have changed nothing', async () => {
  describeRun.mockResolvedValue({ type: 'rollOut', workflowId: 'rollout/june', startTime: new Date() });
  askWorker.mockRejectedValue(new UnreachableError('no worker'));
  const link = { call: () => Promise.reject(new WorkflowFailedError('failed', new TerminatedFailure('by hand'))) };

  await expect(planRollbacks(link, 'june')).rejects.toThrow('No worker can tell how far rollout/june got');
});
