import { until } from '../../../sandbox/until';
import { settleAttributes } from '../../../worker/search-attributes';

test('a worker goes on while the visibility store is down, and sets attributes once it is back', async () => {
  const countWorkflowExecutions = jest.fn().mockRejectedValue(Object.assign(new Error('no store'), { code: 14 }));
  const [settings, log, stop] = [{ searchAttributes: true }, { warn: jest.fn() }, new AbortController()];
  const context = { clients: { settings }, log, stop: stop.signal };
  const timeout = jest.spyOn(AbortSignal, 'timeout').mockReturnValue(AbortSignal.abort());

  await settleAttributes(context, { workflowService: { countWorkflowExecutions } }, 'default');
  timeout.mockRestore();
  await until('it has said so', () => log.warn.mock.calls.length > 0);
  expect(settings.searchAttributes).toBe(false);

  countWorkflowExecutions.mockResolvedValue({});
  await until('the attributes are usable', () => settings.searchAttributes);
  expect(log.warn).toHaveBeenCalledTimes(1);
});
