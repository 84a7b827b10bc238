// The guard is tested as pure functions: nothing here resolves a name or opens a connection.
import fc from 'fast-check';
import { endpointFault, fillEndpoint } from '../../../model/checks/endpoint';
import { hostFault, parseAllowedHosts, resolvedFault } from '../../../model/checks/hosts';

const NODE = '10.0.1.5';
const nothing = parseAllowedHosts([]);
const everything = parseAllowedHosts(['0.0.0.0/0', '::/0', '*.internal', 'instance-data']);

describe('fillEndpoint', () => {
  test.each([
    ['http://{{ .NodeIP }}:80/', NODE, 'http://10.0.1.5:80/'],
    ['http://{{.NodeIP}}/{{- .NodeIP -}}', NODE, 'http://10.0.1.5/10.0.1.5'],
    ['http://{{ .NodeIP }}:80/?ip={{ .NodeIP }}', 'fd12::5', 'http://[fd12::5]:80/?ip=fd12::5'],
    ['http://[{{ .NodeIP }}]:80/', 'fd12::5', 'http://[fd12::5]:80/'],
    ['https://me:pw@{{ .NodeIP }}/', 'fd12::5', 'https://me:pw@[fd12::5]/'],
  ])('%s for %s', (endpoint, address, url) => {
    expect(endpointFault(endpoint)).toBeUndefined();
    expect(fillEndpoint(endpoint, address)).toBe(url);
  });
});

describe('hostFault', () => {
  test.each([NODE, '[::ffff:10.0.1.5]', 'api.shop.svc', 'API.shop.svc.cluster.local', 'api.shop.svc.cluster.local.'])(
    'allows %s by default',
    (host) => expect(hostFault(host, NODE, nothing)).toBeUndefined(),
  );

  test.each(['10.0.1.6', '127.0.0.1', '[::1]', 'localhost', 'example.com', 'svc', 'mysvc', 'a.svc.example.com', ''])(
    'refuses %j by default',
    (host) => expect(hostFault(host, NODE, nothing)).toMatch(/is not allowed; .*allowed hosts/),
  );

  test("allows a node's IPv6 address in any spelling", () => {
    expect(hostFault('[fd12::5]', 'FD12:0:0:0:0:0:0:0005', nothing)).toBeUndefined();
  });

  test.each([
    ['Health.Example.com', 'health.example.com', 'a.health.example.com'],
    ['*.example.com', 'a.b.example.com', 'badexample.com'],
    ['*.example.com', 'a.example.com.', 'example.com'],
    ['10.8.0.0/14', '10.11.255.255', '10.12.0.0'],
    ['192.0.2.7', '192.0.2.7', '192.0.2.8'],
    ['fd12:3456::/32', '[fd12:3456:1::9]', '[fd12:3457::9]'],
    ['0.0.0.0/0', '192.0.2.7', '[2001:db8::1]'],
  ])('%s adds %s but not %s', (entry, inside, outside) => {
    const allowed = parseAllowedHosts([entry]);
    expect(hostFault(inside, NODE, allowed)).toBeUndefined();
    expect(hostFault(outside, NODE, allowed)).toMatch(/is not allowed/);
  });

  test.each(
    [
      ['169.254.169.254', '169.254.170.2', '169.254.169.254.', '2852039166', '0xa9fea9fe', '0251.0376.0251.0376'],
      [
        '169.254.43518',
        '１６９.２５４.１６９.２５４',
        '%31%36%39.254.169.254',
        '[::ffff:169.254.169.254]',
        '::ffff:a9fe:a9fe',
      ],
      ['[::169.254.169.254]', '[64:ff9b::a9fe:a9fe]', '[2002:a9fe:a9fe::1]', '[::ffff:0:a9fe:a9fe]', '[fe80::1]'],
      ['fe80::1%eth0', '[febf::1]', '[fd00:ec2::254]', '[FD00:0EC2:0:0:0:0:0:23]', '100.100.100.200', '168.63.129.16'],
      ['0.0.0.0', '0', '[::]', '224.0.0.1', 'metadata.google.internal', 'instance-data', 'instance-data.ec2.internal'],
    ].flat(),
  )("never allows %s, not even as the node's own address", (host) => {
    expect(hostFault(host, host, everything)).toMatch(/may never reach/);
  });

  test('refuses every link-local IPv4 address in every spelling', () => {
    fc.assert(
      fc.property(fc.nat(0xffff), (low) => {
        const number = 0xa9fe0000 + low;
        const tail = `a9fe:${low.toString(16)}`;
        const hosts = [`169.254.${low >> 8}.${low & 255}`, `169.254.${low}`, `${number}`, `0${number.toString(8)}`];
        for (const host of [...hosts, `[::ffff:${tail}]`, `[64:ff9b::${tail}]`]) {
          expect(hostFault(host, NODE, everything)).toMatch(/link-local/);
        }
      }),
      { seed: 1 },
    );
  });
});

describe('resolvedFault', () => {
  test.each(['169.254.169.254', '::ffff:169.254.169.254', 'fd00:ec2::254', 'fe80::1%eth0', '0.0.0.0', 'nonsense'])(
    'refuses an allowed name that resolves to %s',
    (address) => expect(resolvedFault('a.internal', address, everything)).toMatch(/may never reach/),
  );

  test.each(['172.20.0.10', 'fd12::a'])('lets a service resolve to %s', (address) => {
    expect(resolvedFault('api.shop.svc', address, nothing)).toBeUndefined();
  });

  test.each(['127.0.0.1', '::1'])('lets a name resolve to %s only if the worker lists it', (address) => {
    expect(resolvedFault('api.shop.svc', address, nothing)).toMatch(/the worker itself/);
    expect(resolvedFault('localhost', address, parseAllowedHosts(['localhost']))).toBeUndefined();
  });
});

test.each([
  '*',
  '*.',
  'http://a.example',
  'a.example:80',
  '10.0.0.0/33',
  '10.1/16',
  '10.1',
  '010.0.0.0/8',
  'a.*.b',
  'a,b',
])('the allowed host %s is invalid', (entry) => expect(parseAllowedHosts([entry]).invalid).toEqual([entry]));
