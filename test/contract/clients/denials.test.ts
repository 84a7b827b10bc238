import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAwsClients } from '../../../activities/clients/aws/clients';
import { checkIam } from '../../../worker/doctor/aws';

const UNTRUSTED = 'Not authorized to perform sts:AssumeRoleWithWebIdentity';
const NO_TEMPLATE = 'You are not authorized to use launch template: lt-1';
const original = { ...process.env };
const dir = mkdtempSync(join(tmpdir(), 'noderoll-denials-'));
let message;
const server = createServer((_, reply) =>
  reply
    .writeHead(403)
    .end(`<ErrorResponse><Error><Code>AccessDenied</Code><Message>${message}</Message></Error></ErrorResponse>`),
);

beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterEach(() => void (process.env = { ...original }));
afterAll(() => {
  server.close();
  server.closeAllConnections();
  rmSync(dir, { recursive: true });
});

/** Returns a call that raises a maximum, at a server that denies everything with these words. */
function deniedWith(words) {
  message = words;
  process.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${server.address().port}`;
  const { autoScaling } = createAwsClients({ region: 'us-east-1', rate: 100 });
  return () => autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: 'workers', MaxSize: 9 });
}

const examine = (probe, ...actions) =>
  checkIam(Object.fromEntries(actions.map((action) => [`autoscaling:${action}`, probe])), () => 'fault');
const amiss = (checks) => checks.filter(({ result }) => result === 'fault' || result === 'warning');

test("a role that does not trust the service account is reported in AWS' words, and once", async () => {
  delete process.env.AWS_ACCESS_KEY_ID;
  delete process.env.AWS_SECRET_ACCESS_KEY;
  process.env.AWS_ROLE_ARN = 'arn:aws:iam::111122223333:role/noderoll';
  writeFileSync((process.env.AWS_WEB_IDENTITY_TOKEN_FILE = join(dir, 'token')), 'dummy');
  const call = deniedWith(UNTRUSTED);

  const error = await call().catch((thrown) => thrown);
  expect(error.message).toContain(UNTRUSTED);
  expect(error.message).toContain('trust policy');
  expect(error.message).not.toContain('UpdateAutoScalingGroup');
  expect(amiss(await examine(call, 'UpdateAutoScalingGroup', 'SetDesiredCapacity'))).toMatchObject([
    { result: 'fault', message: expect.stringContaining(UNTRUSTED), mend: expect.stringContaining('trust policy') },
  ]);
});

test('a launch template that may not be used names iam:PassRole', async () => {
  const call = deniedWith(NO_TEMPLATE);
  await expect(call()).rejects.toThrow(new RegExp(`${NO_TEMPLATE}.*iam:PassRole`));
  expect(amiss(await examine(call, 'UpdateAutoScalingGroup'))).toMatchObject([
    { message: expect.stringContaining(NO_TEMPLATE), mend: expect.stringContaining('iam:PassRole') },
  ]);
});

test('a denial of an action behind the call names that action', async () => {
  const call = deniedWith('User: arn:aws:iam::1:user/a is not authorized to perform: ec2:CreateFleet on resource: *');
  await expect(call()).rejects.toThrow('AWS denied ec2:CreateFleet, which autoscaling:UpdateAutoScalingGroup needs');
});
