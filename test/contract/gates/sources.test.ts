import { createHash, createHmac } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAwsClients } from '../../../activities/clients/aws/clients';
import { Sources } from '../../../activities/clients/http/sources';
import { readHealthGates } from '../../../activities/gates/health';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import { startAws } from '../../../sandbox/aws';
import { until } from '../../../sandbox/until';
import { checkGateSources } from '../../../worker/doctor/gate-sources';
import { startMonitoring } from '../../support/monitoring';
import { createAuthority, startServer } from '../checks/servers';

const dir = mkdtempSync(join(tmpdir(), 'noderoll-sources-'));
const ONE = JSON.stringify({ status: 'success', data: { resultType: 'scalar', result: [0, '1'] } });
const NODES = {
  'i-new': { name: 'ip-10-0-0-1.ec2.internal', address: '10.0.0.1' },
  'i-old': { name: 'ip-10-0-0-2.ec2.internal', address: '10.0.0.2' },
  'i-odd': { name: 'a"} or vector(9) #|.*\\' },
};
let monitoring, simulator, aws;
const servers = [];

beforeAll(async () => {
  [monitoring, simulator] = await Promise.all([startMonitoring(), startAws()]);
  process.env.AWS_ENDPOINT_URL = simulator.endpoint;
  aws = createAwsClients({ region: 'us-east-1', rate: 100 });
  monitoring.series
    .set('errors{node="ip-10-0-0-1.ec2.internal",peer="10.0.0.1:9100"}', 0.3)
    .set('errors{node="ip-10-0-0-2.ec2.internal",peer="10.0.0.2:9100"}', 0.1)
    .set('errors{node="ip-10-0-0-1-ec2-internal",peer="10.0.0.11:9100"}', 7)
    .set('errors{node="a\\"} or vector(9) #|.*\\\\"}', 0.5);
  const isScraped = async () => (await read(query('errors', { max: 9 }))).verdict === 'pass';
  await until('Prometheus has scraped', isScraped, { timeoutMs: 120_000, intervalMs: 200 });
}, 600_000);

afterAll(async () => {
  await Promise.all([monitoring?.close(), simulator?.close(), ...servers.map((server) => server.close())]);
  rmSync(dir, { recursive: true });
});

function clientsWith({ source = undefined, env = {}, settings = {} } = {}) {
  const sources = {
    prometheus: { type: 'prometheus', url: monitoring.prometheus.url, ...source },
    alertmanager: { type: 'alertmanager', url: monitoring.alertmanager.url },
  };
  return {
    aws,
    sources: new Sources(sources, env, aws),
    settings: { ...DEFAULT_SETTINGS, gateTimeoutMs: 60_000, alertmanagerWarmUpMs: 1, ...settings },
    cluster: { nodes: { view: async () => ({ at: (id) => [NODES[id]] }) } },
    signal: new AbortController().signal,
  };
}

async function read(gate, { subject = {}, ...options } = {}) {
  const nodes = { newNodes: { 'i-new': 1 }, oldNodes: ['i-old'], hasMovedPods: true, ...subject };
  const { readings } = await readHealthGates(clientsWith(options), { gates: [gate], ...nodes });
  return readings[0];
}

const query = (text, fields = { max: 1 }) => ({ kind: 'prometheus', query: text, ...fields });
const reading = (verdict, detail) => ({ verdict, detail: expect.stringMatching(detail) });

describe('a real Prometheus', () => {
  const [onNew, onOld] = ['sum(errors{node=~"{{ .NewNodes }}"})', 'sum(errors{node=~"{{.OldNodes}}"})'];

  test.each([
    ['scalar(vector(0.5))', {}, 'pass', /^0.5 is at most 1$/],
    ['errors', {}, 'fail', /^7 for .*node="ip-10-0-0-1-ec2-internal".* above the maximum of 1 \(1 of 4 series/],
    ['vector(0.5)', { min: 0.9 }, 'fail', /below the minimum of 0.9/],
    ['vector(1) / 0', {}, 'fail', /^\+Inf is above/],
    ['misspelt', {}, 'cannot-tell', /no data/],
    ['misspelt', { noData: 'Fail' }, 'fail', /no data/],
    ['vector(0) / 0', {}, 'cannot-tell', /NaN/],
    ['vector(0) / 0', { noData: 'Pass' }, 'pass', /NaN/],
    ['errors[1m]', { noData: 'Pass' }, 'cannot-tell', /gives a matrix/],
    ['sum(', { noData: 'Pass' }, 'cannot-tell', /answered 400: .*parse error/],
    [`${onNew} - ${onOld}`, { max: 0.1 }, 'fail', /^0.2 is above/],
    ['sum(errors{peer=~"{{ .NewIPs }}:9100"})', {}, 'pass', /^0.3 /],
    ['sum(errors{peer=~"{{ .NewInstances }}"})', {}, 'cannot-tell', /no data/],
  ])('%s with %j gives %s', async (text, fields, verdict, detail) => {
    expect(await read(query(text, { max: 1, ...fields }))).toMatchObject(reading(verdict, detail));
  });

  test("a node's name matches itself alone, whatever is in it", async () => {
    expect(await read(query(onNew), { subject: { newNodes: { 'i-odd': 1 } } })).toMatchObject({ value: 0.5 });
  });

  test('a query about nodes is not read while there are none', async () => {
    const readings = [
      read(query(onNew), { subject: { hasMovedPods: false } }),
      read(query(onOld), { subject: { oldNodes: [] } }),
    ];
    expect(await Promise.all(readings)).toMatchObject([
      reading('not-read', /no new node/),
      reading('not-read', /no old node/),
    ]);
  });
});

describe('a real Alertmanager', () => {
  const alerts = (...match) => ({ kind: 'alertmanager', match });

  test('an alert counts if it matches every matcher, and is not silenced', async () => {
    await monitoring.fire({ alertname: 'Slow', team: 'check out', node: NODES['i-new'].name });
    expect(await read(alerts('team="check out"', 'node=~"{{ .NewNodes }}"'))).toMatchObject(
      reading('fail', /1 alert firing: Slow/),
    );
    expect(await read(alerts('team="check out"', 'node=~"{{ .OldNodes }}"'))).toMatchObject({ verdict: 'pass' });
    await monitoring.silence('alertname', 'Slow');
    expect(await read(alerts('team="check out"'))).toMatchObject({ verdict: 'pass' });
  });

  test('a matcher that it refuses cannot tell', async () => {
    expect(await read(alerts('team=~"("'))).toMatchObject(reading('cannot-tell', /answered 400: .*regexp/));
  });

  test('one that is away, or has restarted and forgotten its alerts, cannot tell', async () => {
    await monitoring.fire({ alertname: 'Down' });
    await monitoring.alertmanager.stop();
    expect(await read(alerts('alertname=Down'))).toMatchObject(reading('cannot-tell', /connection was refused/));
    await monitoring.alertmanager.start();
    const settings = { alertmanagerWarmUpMs: 3_600_000 };
    expect(await read(alerts('alertname=Down'), { settings })).toMatchObject(
      reading('cannot-tell', /started less than 1h ago/),
    );
  });
});

describe('CloudWatch', () => {
  beforeAll(async () => {
    for (const [AlarmName, StateValue] of Object.entries({ good: 'OK', bad: 'ALARM', empty: 'INSUFFICIENT_DATA' })) {
      await simulator.call('cloudwatch', AlarmName === 'bad' ? 'PutCompositeAlarm' : 'PutMetricAlarm', { AlarmName });
      await simulator.call('cloudwatch', 'SetAlarmState', { AlarmName, StateValue, StateReason: 'Threshold crossed.' });
    }
  });

  test.each([
    [['good'], undefined, 'pass', /good OK/],
    [['good', 'bad', 'unknown'], undefined, 'fail', /^bad in ALARM: Threshold crossed$/],
    [['good', 'empty'], undefined, 'cannot-tell', /empty in INSUFFICIENT_DATA/],
    [['good', 'empty'], 'Pass', 'pass', /INSUFFICIENT_DATA/],
    [['good', 'unknown'], 'Pass', 'cannot-tell', /no alarm named unknown/],
  ])('%j, where no data is %s, gives %s', async (alarms, noData, verdict, detail) => {
    expect(await read({ kind: 'cloudWatch', alarms, noData })).toMatchObject(reading(verdict, detail));
  });

  test('a missing permission cannot tell, and is named', async () => {
    const undo = simulator.policy(process.env.AWS_ACCESS_KEY_ID, []);
    expect(await read({ kind: 'cloudWatch', alarms: ['good'] })).toMatchObject(
      reading('cannot-tell', /cloudwatch:DescribeAlarms/),
    );
    undo();
  });
});

describe('signing in', () => {
  async function serve(options = {}) {
    const server = await startServer({ answer: () => ({ body: ONE }), ...options });
    servers.push(server);
    return {
      requests: server.requests,
      url: `${options.identity ? 'https' : 'http'}://127.0.0.1:${server.port}/mimir/`,
    };
  }

  test('a token is read again for each request, and goes with the tenant', async () => {
    const { url, requests } = await serve();
    const source = { url, tenant: 'shop', bearerTokenFile: join(dir, 'token') };
    for (const token of ['first', 'second']) {
      writeFileSync(source.bearerTokenFile, `\ufeff${token}\r\n`);
      expect(await read(query('up'), { source })).toMatchObject({ verdict: 'pass' });
    }
    expect(requests).toMatchObject(
      ['first', 'second'].map((token) => ({
        path: '/mimir/api/v1/query',
        headers: { authorization: `Bearer ${token}`, 'x-scope-orgid': 'shop' },
      })),
    );
  });

  test('a password goes as basic authentication, and a refusal does not repeat it', async () => {
    const { url, requests } = await serve({
      answer: ({ headers }) => ({
        status: 401,
        body: JSON.stringify({ errorType: 'auth', error: headers.authorization }),
      }),
    });
    const source = { url, username: 'me', passwordVariable: 'WORD' };
    const { detail } = await read(query('up'), { source, env: { WORD: 'pass:wörd' } });
    expect(requests[0].headers.authorization).toBe(`Basic ${Buffer.from('me:pass:wörd').toString('base64')}`);
    expect(detail).toBe("prometheus answered 401: it does not accept the worker's credentials");
  });

  test('mutual TLS shows the certificate, and trusts only the authority', async () => {
    const authority = createAuthority();
    const { url, requests } = await serve({ identity: authority.issue(['127.0.0.1']), clientCA: authority.cert });
    const { cert: CRT, key: KEY } = authority.issue(['worker']);
    const source = { url, tls: { rootCA: 'CA', crt: 'CRT', key: 'KEY' } };
    const trusting = ({ cert: CA }) => read(query('up'), { source, env: { CA, CRT, KEY } });
    expect(await trusting(createAuthority())).toMatchObject(reading('cannot-tell', /not trusted/));
    expect(await trusting(authority)).toMatchObject({ verdict: 'pass' });
    expect(requests).toMatchObject([{ client: 'worker' }]);
  });

  test('SigV4 signs what is sent, for the service aps', async () => {
    const { url, requests } = await serve();
    await read(query('up{a="b c"}'), { source: { url, sigV4Region: 'eu-west-1' } });
    const [{ method, path, headers, body }] = requests;
    const [, scope, signed, signature] = /Credential=test\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(
      headers.authorization,
    );
    const hash = (text) => createHash('sha256').update(text).digest('hex');
    const hmac = (key, text) => createHmac('sha256', key).update(text).digest();
    const lines = signed.split(';').map((name) => `${name}:${headers[name]}\n`);
    const canonical = [method, path, '', lines.join(''), signed, hash(body)].join('\n');
    const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical)].join('\n');
    expect(scope).toMatch(/^\d{8}\/eu-west-1\/aps\/aws4_request$/);
    expect(hmac(scope.split('/').reduce(hmac, 'AWS4test'), toSign).toString('hex')).toBe(signature);
  });

  test.each([
    ['a redirect', { status: 302, headers: { location: '/login' } }, /answered 302/],
    ['a login page', { body: '<html>' }, /not that of a Prometheus/],
    ['a partial answer', { body: ONE.replace('{', '{"warnings":["a store is down"],') }, /partial: a store is down/],
    ['silence', undefined, /no answer came in 300ms/],
  ])('%s cannot tell', async (_, reply, detail) => {
    const { url } = await serve({ answer: () => reply });
    const options = { source: { url }, settings: reply ? {} : { gateTimeoutMs: 300 } };
    expect(await read(query('up', { max: 1, noData: 'Pass' }), options)).toMatchObject(reading('cannot-tell', detail));
  });

  test('doctor probes each source', async () => {
    const { url } = await serve({ answer: () => ({ status: 403 }) });
    expect(await checkGateSources(clientsWith())).toMatchObject([{ result: 'ok' }, { result: 'ok' }]);
    expect(await checkGateSources(clientsWith({ source: { url } }))).toMatchObject([
      { result: 'fault', message: expect.stringMatching(/prometheus answered 403/) },
      { result: 'ok' },
    ]);
  });
});
