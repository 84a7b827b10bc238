import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { noopMetricMeter } from '@temporalio/common';
import { DefaultLogger } from '@temporalio/worker';
import { compileWorkerOptions } from '@temporalio/worker/lib/worker-options';
import { readConfig } from '../../../worker/config';
import { TUNING } from '../../../worker/tuning';

const dir = mkdtempSync(join(tmpdir(), 'noderoll-config-'));
afterAll(() => rmSync(dir, { recursive: true }));

function file(text) {
  writeFileSync(join(dir, 'settings.yaml'), text);
  return join(dir, 'settings.yaml');
}

test('a flag comes before a variable, and a variable before the file', () => {
  const config = file('cluster: file\npollInterval: 3s\nawsRate: 7\ngroups: [a, b]\ndeleteBeforeDeadline: false');
  expect(
    readConfig({ config, cluster: 'flag' }, { NODEROLL_CLUSTER: 'env', NODEROLL_POLL_INTERVAL: '1m' }),
  ).toMatchObject({
    ...{
      cluster: 'flag',
      pollIntervalMs: 60_000,
      awsRate: 7,
      groups: ['a', 'b'],
      deleteBeforeDeadline: false,
      settleMs: 5000,
    },
  });
});

test('lists every fault at once, each with its source and its mend', () => {
  const config = file('polInterval: 3s');
  expect(() => readConfig({ config, deregister: 'never' }, { NODEROLL_SETTLE: '5' })).toThrow(
    expect.objectContaining({
      problems: [
        expect.stringContaining('"polInterval". Did you mean pollInterval?'),
        'NODEROLL_SETTLE must be a duration such as 30s, not "5"',
        '--deregister must be one of auto, alongside, before, off, not "never"',
        expect.stringContaining('pass --cluster'),
      ],
    }),
  );
});

test('the SDK lets a worker that was frozen in mid-task live, by an option that it does not document', () => {
  const options = compileWorkerOptions({ taskQueue: 'q', ...TUNING }, new DefaultLogger(), noopMetricMeter);
  expect(options.isolateExecutionTimeoutMs).toBe(2 ** 32 - 1);
});
