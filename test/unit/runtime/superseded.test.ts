import { asyncLocalStorage } from '@temporalio/activity';
import { Balancers } from '../../../activities/clients/aws/balancers';
import { createAwsClients } from '../../../activities/clients/aws/clients';
import { Transport } from '../../../activities/clients/kubernetes/transport';
import { Batcher } from '../../../activities/runtime/batcher';
import { asActivity } from '../../../activities/runtime/task';
import { MINUTE, SECOND } from '../../../model/runtime/duration';

jest.mock('../../../activities/clients/kubernetes/credentials', () => ({
  Credentials: class {
    get = async () => ({ server: 'not a URL', options: {} });
  },
}));

afterEach(() => jest.restoreAllMocks());

/** Starts one attempt of an activity. `cancel` is word of it from Temporal. */
function attempt(work) {
  const controller = new AbortController();
  const context = {
    info: { attempt: 1, heartbeatTimeoutMs: 6 * SECOND },
    cancellationSignal: controller.signal,
    cancellationDetails: undefined,
    heartbeat: () => undefined,
  };
  const cancel = (details) => {
    context.cancellationDetails = details;
    controller.abort(new Error('Cancelled'));
  };
  const activity = asActivity({ settings: { idleHeartbeatMs: MINUTE } }, () => work(cancel));
  return asyncLocalStorage.run(context, activity);
}

/** The clock jumps, and no timer has yet run. */
const freeze = () => void jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 7 * SECOND);

/** The real clients, with `send` in the place of the network. Its argument is the call's parameters. */
function awsWith(send) {
  const aws = createAwsClients({ region: 'us-east-1', rate: 10 });
  const handle = async ({ body }) => {
    await send(new URLSearchParams(body));
    return { response: { statusCode: 200, headers: {}, body: new Uint8Array() } };
  };
  for (const client of Object.values(aws)) client.config.requestHandler.handle = handle;
  return aws;
}

const suspend = ({ autoScaling }) => autoScaling.suspendProcesses({ AutoScalingGroupName: 'workers' });

/** How often a write reaches AWS, if `meanwhile` happens while its first try fails. */
async function triesOf(meanwhile) {
  let tries = 0;
  const failOnce = (cancel) => {
    if (++tries > 1) return;
    meanwhile(cancel);
    throw new Error('InternalFailure');
  };
  await attempt((cancel) => suspend(awsWith(() => failOnce(cancel)))).catch(() => undefined);
  return tries;
}

test.each([
  ['its worker has been frozen', freeze],
  ['Temporal has timed it out', (cancel) => cancel({ timedOut: true })],
  ['Temporal no longer knows it', (cancel) => cancel({ notFound: true })],
])('an attempt does not repeat a failed write once %s', async (_, meanwhile) => {
  expect(await triesOf(meanwhile)).toBe(1);
});

test.each([
  ['nothing has happened', () => undefined],
  ['its workflow waits for it to stop', (cancel) => cancel({ cancelRequested: true })],
])('an attempt repeats a failed write if %s', async (_, meanwhile) => {
  expect(await triesOf(meanwhile)).toBe(2);
});

test('an attempt that freezes while its write is being signed does not send it', async () => {
  const send = jest.fn();
  const aws = awsWith(send);
  const signing = jest.fn((next, args) => (freeze(), next(args)));
  aws.autoScaling.middlewareStack.add((next) => (args) => signing(next, args), { step: 'finalizeRequest' });
  await expect(attempt(() => suspend(aws))).rejects.toThrow(/stalled/);
  expect([signing.mock.calls.length, send.mock.calls.length]).toEqual([1, 0]);
});

test('an attempt that wakes from a freeze sends no write to Kubernetes', async () => {
  const write = () => (freeze(), new Transport().send('PATCH', '/api/v1/nodes/a', {}));
  await expect(attempt(write)).rejects.toThrow(/stalled/);
});

test('a call that is shared does not fail with the attempt that asked first', async () => {
  const batcher = new Batcher();
  const ask = () => batcher.ask('', null, () => suspend(awsWith(() => undefined)).then(() => 'written'));
  const first = attempt((cancel) => (cancel({ notFound: true }), ask()));
  expect(await attempt(ask)).toBe('written');
  await first;
});

test('a shared deregistration leaves out the instance of a superseded attempt', async () => {
  const removed = [];
  const idsIn = (parameters) => [...parameters.values()].filter((value) => value.startsWith('i-'));
  const balancers = new Balancers(awsWith((parameters) => removed.push(...idsIn(parameters))));
  const place = { type: 'target-group', arn: 'arn', port: 80 };
  await Promise.allSettled([
    attempt(() => balancers.deregister('i-current', place)),
    attempt((cancel) => Promise.all([balancers.deregister('i-superseded', place), cancel({ notFound: true })])),
  ]);
  expect(removed).toEqual(['i-current']);
});
