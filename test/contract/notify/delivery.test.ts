import { once } from 'node:events';
import { createServer } from 'node:http';
import { inspect } from 'node:util';
import { post } from '../../../worker/notify/post';
import { Slack } from '../../../worker/notify/slack';

const SECRET = 'dummy-secret';
const paths = [];

/** Answers as the first part of the path says: a status, or an error of Slack's. */
const server = createServer((request, response) => {
  const [, first] = request.url.split('/');
  paths.push(request.url);
  if (first === 'drop') request.socket.destroy();
  else if (Number(first)) response.writeHead(Number(first), { 'retry-after': '7', location: '/moved' }).end(SECRET);
  else response.end(JSON.stringify({ ok: false, error: decodeURIComponent(first) }));
});
const urlOf = (path) => `http://127.0.0.1:${server.address().port}/${path}`;
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close().closeAllConnections());

test.each([
  ['429', 'The webhook answered 429', { nonRetryable: false, nextRetryDelay: 7000 }],
  ['503', 'The webhook answered 503', { nonRetryable: false }],
  ['404', 'The webhook answered 404', { nonRetryable: true }],
  ['307', 'The webhook answered 307', { nonRetryable: true }],
  ['drop', 'The webhook cannot be reached: UND_ERR_SOCKET', { nonRetryable: false }],
])('the failure of a webhook that answers %s names no secret', async (path, message, rest) => {
  const error = await post('The webhook', urlOf(`${path}/${SECRET}`), {}).catch((thrown) => thrown);
  expect(error).toMatchObject({ message, ...rest });
  expect(inspect(error)).not.toContain(SECRET);
  expect(paths).not.toContain('/moved');
});

test.each([
  ['channel_not_found', SECRET, 'Slack refused chat.postMessage: channel_not_found', true],
  ['ratelimited', SECRET, 'Slack refused chat.postMessage: ratelimited', false],
  [`bad ${SECRET}`, SECRET, 'Slack refused chat.postMessage: no reason given', false],
  ['unsent', `${SECRET}\n${SECRET}`, 'Slack cannot be reached: TypeError', false],
])('nor does that of Slack, for %s', async (path, token, message, nonRetryable) => {
  const slack = new Slack(urlOf(path), { token: () => token, channel: 'ops' });
  const error = await slack.reply({ event: 'started', text: '' }, { channel: 'C1', ts: '1' }).catch((thrown) => thrown);
  expect(error).toMatchObject({ message, nonRetryable });
  expect(inspect(error)).not.toContain(SECRET);
});
