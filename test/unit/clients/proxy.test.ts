import { proxyFor } from '../../../activities/clients/kubernetes/proxy';

const PROXY = 'http://proxy.example:3128';

test.each([
  ['api.example.com', '', true],
  ['api.example.com', '*', false],
  ['api.example.com', 'other.com, Example.com', false],
  ['example.com', 'example.com', false],
  ['badexample.com', 'example.com', true],
  ['example.com', '.example.com', true],
  ['api.example.com', '*.example.com', false],
  ['api.example.com', 'example.com:443', false],
  ['api.example.com:6443', 'example.com:443', true],
  ['10.1.2.3', '10.0.0.0/8', false],
  ['11.1.2.3', '10.0.0.0/8,fd00::/8,2.3', true],
  ['10.1.2.3:6443', '10.1.2.3:6443', false],
  ['[fd00::1]', 'fd00::/8', false],
  ['[fd00::1]', 'fd00:0::1', false],
  ['[fd00::1]:6443', '[fd00::1]:6443', false],
  ['localhost:6443', '', false],
  ['127.0.0.2', '', false],
  ['[::1]', '', false],
])('%s with NO_PROXY=%s is proxied: %s', (host, NO_PROXY, isProxied) => {
  expect(proxyFor(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(isProxied ? PROXY : undefined);
});

test('the variables may be in lower case, and the proxy may lack its scheme', () => {
  const env = { https_proxy: 'proxy.example:3128', no_proxy: 'b.example' };
  expect(['a', 'b'].map((name) => proxyFor(`https://${name}.example`, env))).toEqual([PROXY, undefined]);
  expect(proxyFor('https://a.example', { HTTP_PROXY: PROXY })).toBeUndefined();
});
