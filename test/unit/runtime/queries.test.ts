import { queryIfChanged } from '../../../activities/runtime/queries';

test('a workflow is queried again only when its history has grown, it runs anew, or it did not answer', async () => {
  const run = { runId: 'first', historyLength: 5 };
  let queries = 0;
  const query = jest.fn(async () => ++queries).mockRejectedValueOnce(new Error('no worker'));
  const temporal = { workflow: { getHandle: () => ({ describe: async () => run, query }) } };
  const ask = (name = 'status') => queryIfChanged(temporal, 'id', { name });

  await expect(ask()).rejects.toThrow('no worker');
  expect([await ask(), await ask(), await ask('other')]).toEqual([1, 1, 2]);
  run.historyLength += 1;
  expect([await ask(), await ask()]).toEqual([3, 3]);
  run.runId = 'second';
  expect(await ask()).toBe(4);
});
