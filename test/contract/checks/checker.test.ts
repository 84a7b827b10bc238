import { CheckRefused, createChecker } from '../../../activities/clients/http/checker';
import { createAuthority, type ServerOptions, startServer, type TestServer } from './servers';

const node = { name: 'node-a', address: '127.0.0.1' };
const authority = createAuthority();
const stranger = createAuthority();
const identity = authority.issue([node.address]);
const client = authority.issue(['worker']);
const outsider = stranger.issue(['outsider']);
const env = {
  CA: authority.cert,
  BUNDLE: stranger.cert + authority.cert,
  OTHER_CA: stranger.cert,
  CRT: client.cert,
  KEY: client.key,
  OTHER_CRT: outsider.cert,
  OTHER_KEY: outsider.key,
  PASSWORD: 'hunter2',
  BROKEN: '-----BEGIN CERTIFICATE-----\nhunter2\n-----END CERTIFICATE-----',
};
const checker = createChecker({ allowedHosts: [], env });

const servers: TestServer[] = [];
async function serve(options?: ServerOptions) {
  const server = await startServer(options);
  servers.push(server);
  return server;
}
afterEach(() => Promise.all(servers.splice(0).map((server) => server.close())));

const health = (endpoint, rest = {}) => ({ endpoint, waitPeriodMs: 0, validStatusCodes: [200], tls: {}, ...rest });
const preTermination = (triggerEndpoint, rest = {}) => ({
  triggerEndpoint,
  validStatusCodes: [200],
  tls: {},
  healthCheck: health(triggerEndpoint),
  ...rest,
});
const PASSED = { passed: true };
const failed = (reason) => ({ passed: false, reason: expect.stringMatching(reason) });

describe('a probe', () => {
  test("is a GET at the node's address", async () => {
    const server = await serve();
    expect(await checker.probe(health(server.endpoint('/ready?ip={{.NodeIP}}')), node)).toEqual(PASSED);
    expect(server.requests).toMatchObject([{ method: 'GET', path: '/ready?ip=127.0.0.1' }]);
  });

  test.each([
    [{ status: 503 }, {}, failed(/answered 503, not 200$/)],
    [{ status: 204 }, { validStatusCodes: [200, 204] }, PASSED],
    [{ body: 'all OK here' }, { regexMatch: '(?i)\\bok' }, PASSED],
    [{ body: 'größe 7' }, { regexMatch: '^\\pL+ (?P<n>[[:digit:]])\\z' }, PASSED],
    [{ body: 'not ok' }, { regexMatch: '^ok' }, failed(/does not match \^ok$/)],
    [{ status: 500, body: 'ok' }, { regexMatch: 'ok' }, failed(/answered 500/)],
  ])('judges %j under %j', async (reply, rest, result) => {
    const server = await serve({ answer: () => reply });
    expect(await checker.probe(health(server.endpoint(), rest), node)).toEqual(result);
  });

  test('gets through a pattern that backtracking never would', async () => {
    const server = await serve({ answer: () => ({ body: `${'a'.repeat(50_000)}!` }) });
    const result = await checker.probe(health(server.endpoint(), { regexMatch: '^(a+)+$' }), node);
    expect(result).toEqual(failed(/does not match/));
  });

  test('follows no redirect', async () => {
    const server = await serve({ answer: () => ({ status: 302, headers: { location: '/elsewhere' } }) });
    expect(await checker.probe(health(server.endpoint()), node)).toEqual(failed(/302 \(redirects are not followed/));
    expect(server.requests).toHaveLength(1);
  });

  test('reads a body only for a pattern, and only up to the cap', async () => {
    const server = await serve({ answer: (_, response) => void response.write('x'.repeat(300 * 1024)) });
    expect(await checker.probe(health(server.endpoint()), node)).toEqual(PASSED);
    expect(await checker.probe(health(server.endpoint(), { regexMatch: 'x' }), node)).toEqual(failed(/256 KiB/));
  });

  test.each([
    ['says nothing', () => {}],
    ['stalls in the body', (_, response) => void response.write('ok')],
    ['stalls in a body of unknown length', (_, response) => void response.socket.write('HTTP/1.0 200 OK\r\n\r\nok')],
  ])('times out when the server %s', async (_, answer) => {
    const server = await serve({ answer });
    const hasty = createChecker({ allowedHosts: [], env, timeoutMs: 200 });
    const result = await hasty.probe(health(server.endpoint(), { regexMatch: 'ok' }), node);
    expect(result).toEqual(failed(/no complete answer within 200ms/));
  });

  test.each([
    ['', /closed before/],
    ['HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nok', /closed before/],
    ['HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n', /closed before|answered 101/],
    ['SSH-2.0\r\n', /not HTTP/],
  ])('fails when the server sends %j and hangs up', async (raw, reason) => {
    const server = await serve({ answer: (_, response) => void response.socket?.end(raw) });
    expect(await checker.probe(health(server.endpoint(), { regexMatch: 'ok' }), node)).toEqual(failed(reason));
  });

  test('fails when the server is down', async () => {
    const server = await serve();
    await server.close();
    expect(await checker.probe(health(server.endpoint()), node)).toEqual(failed(/connection was refused/));
  });

  test("throws the signal's reason when aborted", async () => {
    const controller = new AbortController();
    const reason = new Error('cancelled');
    const server = await serve({ answer: () => controller.abort(reason) });
    await expect(checker.probe(health(server.endpoint()), node, controller.signal)).rejects.toBe(reason);
    await expect(checker.probe(health(server.endpoint()), node, controller.signal)).rejects.toBe(reason);
    expect(server.requests).toHaveLength(1);
  });

  test('sends URL credentials, and keeps them, the query and the body out of its reason', async () => {
    const server = await serve({ answer: () => ({ body: 'private' }) });
    const endpoint = server.endpoint('/ready?token=t0ken').replace('//', '//me:hunter2@');
    expect(await checker.probe(health(endpoint, { regexMatch: 'ok' }), node)).toEqual({
      passed: false,
      reason: `GET http://127.0.0.1:${server.port}/ready: the body does not match ok`,
    });
    expect(server.requests[0].headers.authorization).toBe(`Basic ${btoa('me:hunter2')}`);
  });

  test('reaches a name that the worker allows', async () => {
    const server = await serve({ host: 'localhost', identity: authority.issue(['localhost']) });
    const check = health(`https://localhost:${server.port}/`, { tls: { rootCA: 'CA' } });
    expect(await createChecker({ allowedHosts: ['localhost'], env }).probe(check, node)).toEqual(PASSED);
  });
});

describe('TLS', () => {
  const mutual = { identity, clientCA: authority.cert };
  test.each([
    ['a trusted server', { identity }, { rootCA: 'CA' }, PASSED],
    ['a bundle of authorities', { identity }, { rootCA: 'BUNDLE' }, PASSED],
    ["the system's authorities", { identity }, {}, failed(/not trusted; check tls.rootCA/)],
    ['another authority', { identity }, { rootCA: 'OTHER_CA' }, failed(/not trusted/)],
    ['another host', { identity: authority.issue(['a.example']) }, { rootCA: 'CA' }, failed(/for another host/)],
    [
      'an expired server',
      { identity: authority.issue([node.address], { expired: true }) },
      { rootCA: 'CA' },
      failed(/not valid at this time/),
    ],
    ['a trusted client', mutual, { rootCA: 'CA', crt: 'CRT', key: 'KEY' }, PASSED],
    ['no client certificate', mutual, { rootCA: 'CA' }, failed(/wants a client certificate|closed before/)],
    [
      'an unknown client',
      mutual,
      { rootCA: 'CA', crt: 'OTHER_CRT', key: 'OTHER_KEY' },
      failed(/wants a client certificate|closed before/),
    ],
  ])('%s', async (_, options, tls, result) => {
    const server = await serve(options);
    expect(await checker.probe(health(server.endpoint(), { tls }), node)).toEqual(result);
    expect(server.requests).toHaveLength(result.passed ? 1 : 0);
  });
});

describe('a trigger', () => {
  test('is one POST with no body, under its key, also over mutual TLS', async () => {
    const server = await serve({ identity, clientCA: authority.cert, answer: () => ({ status: 202 }) });
    const tls = { rootCA: 'CA', crt: 'CRT', key: 'KEY' };
    const check = preTermination(server.endpoint('/leave'), { validStatusCodes: [202], tls });
    expect(await checker.trigger(check, node, 'node/prod/i-1/0')).toEqual(PASSED);
    expect(server.requests).toMatchObject([
      { method: 'POST', path: '/leave', body: '', client: 'worker', headers: { 'idempotency-key': 'node/prod/i-1/0' } },
    ]);
  });

  test('fails on another status, without trying again', async () => {
    const server = await serve({ answer: () => ({ status: 500 }) });
    expect(await checker.trigger(preTermination(server.endpoint()), node, 'ключ 1')).toEqual(failed(/^POST .* 500/));
    expect(server.requests.map(({ headers }) => headers['idempotency-key'])).toEqual([encodeURIComponent('ключ 1')]);
  });

  test('is not sent if its follow-up check can never work', async () => {
    const server = await serve();
    const healthCheck = health(server.endpoint(), { tls: { rootCA: 'UNSET' } });
    const sent = checker.trigger(preTermination(server.endpoint(), { healthCheck }), node, 'key');
    await expect(sent).rejects.toThrow(CheckRefused);
    expect(server.requests).toEqual([]);
  });
});

describe('vet', () => {
  const own = 'https://{{ .NodeIP }}/';

  test('accepts sound checks without connecting', async () => {
    const server = await serve();
    checker.vet([health(server.endpoint()), preTermination(server.endpoint())], node);
    await checker.probe(health(server.endpoint('/later')), node);
    expect(server.requests.map(({ path }) => path)).toEqual(['/later']);
  });

  test.each([
    [health('http://me:hunter2@other.example/'), /^other.example is not allowed/],
    [health('http://{{ .NodeIP }}@other.example/'), /^other.example is not allowed/],
    [preTermination('http://other.example/', { healthCheck: health(own) }), /not allowed/],
    [health('file:///hunter2'), /must start with http/],
    [health(own, { regexMatch: '(?=a)' }), /Go's syntax/],
    [health(own, { tls: { rootCA: 'UNSET' } }), /UNSET, which is not set; set it to/],
    [health(own, { tls: { rootCA: 'toString' } }), /is not set/],
    [health(own, { tls: { rootCA: 'PASSWORD' } }), /PASSWORD, which holds something else/],
    [health(own, { tls: { rootCA: 'BROKEN' } }), /holds something else/],
    [health(own, { tls: { crt: 'KEY', key: 'CRT' } }), /tls.crt names the variable KEY/],
    [health(own, { tls: { crt: 'CRT', key: 'PASSWORD' } }), /private key/],
    [health(own, { tls: { crt: 'CRT', key: 'OTHER_KEY' } }), /matching pair/],
    [health(own, { tls: { crt: 'CRT' } }), /both, or neither/],
  ])('refuses %j', (check, message) => {
    const vet = () => checker.vet([check], node);
    expect(vet).toThrow(CheckRefused);
    expect(vet).toThrow(message);
    expect(vet).not.toThrow(/hunter2|BEGIN/);
  });

  test.each(['', 'api.shop.svc'])('refuses a node whose address is %j', (address) => {
    expect(() => checker.vet([health(own)], { ...node, address })).toThrow(/node-a has no IP address/);
  });
});

test('a checker is not made from allowed hosts that cannot be read', () => {
  expect(() => createChecker({ allowedHosts: ['https://a.example'], env })).toThrow(/without scheme or port/);
});
