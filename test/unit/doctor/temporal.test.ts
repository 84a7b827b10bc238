import { checkTemporal } from '../../../client/doctor/temporal';
import { AccessError, TemporalUnreachableError } from '../../../client/errors';

function check(serverVersion, count = async () => ({})) {
  const client = { workflowService: { getSystemInfo: async () => ({ serverVersion }) }, workflow: { count } };
  return checkTemporal({ settings: { address: 'temporal:7233', namespace: 'ops' }, call: (work) => work(client) });
}

test.each([
  ['1.9.2', 'fault'],
  ['1.27.4', 'fault'],
  ['1.28.0', 'ok'],
  ['1.100.0-rc.1', 'ok'],
  ['2.0.0', 'ok'],
  ['', 'ok'],
])('a server of version %j is a check of result %s', async (version, result) => {
  expect(await check(version)).toMatchObject([{ result }, { result: 'ok' }]);
});

test('a visibility store that is down is a warning, and hides no other check', async () => {
  const down = () => Promise.reject(new TemporalUnreachableError('temporal:7233', 'no store'));
  expect(await check('1.31.0', down)).toMatchObject([
    { result: 'ok' },
    { result: 'warning', message: expect.stringContaining('visibility store') },
  ]);
});

test('a namespace that is missing or forbidden is an error', async () => {
  await expect(check('1.31.0', () => Promise.reject(new AccessError('no')))).rejects.toThrow(AccessError);
});
