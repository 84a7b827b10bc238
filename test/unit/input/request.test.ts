import fc from 'fast-check';
import { namingOf, parkedReason, parseManifest, toCycleRequest, toNodeRequest } from '../../../model/input';
import { DEFAULT_DRAIN, DEFAULT_TIMEOUTS } from '../../../model/cycle/request';
import { MAX_TARGETS } from '../../../model/cycle/payload-limits';
import { CYCLOPS, GROUP, manifest, problemsOf } from './support';

const settings = (cycleSettings, top = {}) => manifest({ cycleSettings }, top);
const check = (rest) => manifest({ healthChecks: [{ endpoint: 'http://{{ .NodeIP }}/', waitPeriod: '1m', ...rest }] });
const expression = (rest) => manifest({ selector: { matchExpressions: [{ key: 'a', ...rest }] } });

test('the smallest request gets every default', () => {
  expect(toCycleRequest(manifest())).toStrictEqual({
    name: 'roll',
    groups: ['web'],
    skipMissingNamedNodes: false,
    strategy: 'Surge',
    concurrency: '10%',
    order: 'AcrossZones',
    failureTolerance: 0,
    expectedTaints: [],
    drain: DEFAULT_DRAIN,
    timeouts: DEFAULT_TIMEOUTS,
    healthChecks: [],
    skipInitialHealthChecks: false,
    preTerminationChecks: [],
  });
});

const trigger = {
  triggerEndpoint: 'https://a.b.svc/go',
  tls: { rootCA: 'CA', crt: '', key: '' },
  healthCheck: { endpoint: 'https://a.b.svc/gone', waitPeriod: '1.5m', validStatusCodes: ['204'], regexMatch: ' ok' },
};

test.each([
  [manifest({}, CYCLOPS), { concurrency: '100%', drain: { doNotDisrupt: 'Evict' } }],
  [settings({ concurrency: 0, cyclingTimeout: '0s' }, CYCLOPS), { concurrency: '100%', timeouts: DEFAULT_TIMEOUTS }],
  [settings({ concurrency: -1 }, CYCLOPS), { concurrency: '100%' }],
  [settings({ method: 'Wait' }, CYCLOPS), { drain: { waitFor: 'Annotated' } }],
  [settings({ method: 'WAIT' }), { drain: { waitFor: 'AllPods' } }],
  [settings({ method: 'wait', waitFor: 'all-pods' }, CYCLOPS), { drain: { waitFor: 'AllPods' } }],
  [
    manifest({ nodeSelector: { matchLabels: { a: 1 } } }, GROUP),
    { selector: { matchLabels: { a: '1' } }, concurrency: '10%' },
  ],
  [
    manifest({ nodeGroupsList: ['a', 'web', 'a'] }, { clusterName: 'prod' }),
    { groups: ['web', 'a'], clusterName: 'prod' },
  ],
  [manifest({ nodeGroupName: '', nodeNames: ['b', ' a', 'b'] }), { groups: [], nodeNames: ['b', 'a'] }],
  [manifest({ validationOptions: { skipMissingNamedNodes: 'Yes' } }), { skipMissingNamedNodes: true }],
  [
    manifest({ skipInitialHealthChecks: true, healthChecks: null }),
    { skipInitialHealthChecks: true, healthChecks: [] },
  ],
  [settings({ concurrency: '3', maxSurge: '50 %' }), { concurrency: 3, maxSurge: '50%' }],
  [settings({ strategy: 'terminate-first', order: 'zonebyzone' }), { strategy: 'TerminateFirst', order: 'ZoneByZone' }],
  [settings({ canary: { nodes: 2, soak: 0 } }), { canary: { nodes: 2, soakMs: 0 } }],
  [
    settings({ failureTolerance: 2, expectedTaints: ['a.io/gpu'] }),
    { failureTolerance: 2, expectedTaints: ['a.io/gpu'] },
  ],
  [settings({ terminationGracePeriod: '1h' }), { terminationGracePeriodMs: 3_600_000 }],
  [
    settings({ cyclingTimeout: '1s', scaleUpTimeout: '2s', equilibriumTimeout: '3s', workloadTimeout: '4s' }),
    { timeouts: { nodeMs: 1000, scaleUpMs: 2000, equilibriumMs: 3000, workloadsMs: 4000 } },
  ],
  [
    settings({ doNotDisrupt: 'evict', evictDaemonSets: true, labelsToRemove: ['app'] }),
    { drain: { doNotDisrupt: 'Evict', evictDaemonSets: true, labelsToRemove: ['app'] } },
  ],
  [
    settings({ ignoreNamespaces: ['ops'], ignorePodsLabels: { app: ['a'] } }),
    { drain: { ignoreNamespaces: ['ops'], ignorePodsLabels: { app: ['a'] } } },
  ],
  [manifest({ cycleSettings: { acceptEtcdRisk: 'yes' } }), { acceptEtcdRisk: true }],
  [manifest({ preTerminationChecks: [trigger], skipPreTerminationChecks: true }), { preTerminationChecks: [] }],
])('accepts %j', (input, request) => {
  expect(toCycleRequest(input)).toMatchObject(request);
  expect(toCycleRequest(JSON.parse(JSON.stringify(parseManifest(input))))).toStrictEqual(toCycleRequest(input));
});

test('checks get their defaults, and blank TLS names count as unset', () => {
  expect(toCycleRequest(manifest({ preTerminationChecks: [trigger] })).preTerminationChecks).toStrictEqual([
    {
      triggerEndpoint: 'https://a.b.svc/go',
      validStatusCodes: [200],
      tls: { rootCA: 'CA' },
      healthCheck: {
        endpoint: 'https://a.b.svc/gone',
        waitPeriodMs: 90_000,
        validStatusCodes: [204],
        regexMatch: ' ok',
        tls: {},
      },
    },
  ]);
});

test.each([
  [manifest({}, { kind: 'Deployment' }), 'kind', /CycleNodeRequest or NodeGroup, not "Deployment"/],
  [manifest({}, { apiVersion: 'noderoll.dev/v2' }), 'apiVersion', /did you mean noderoll.dev\/v1/],
  [manifest({}, { spec: undefined }), 'spec', /is missing/],
  [manifest({}, { metadata: { name: 'A/b' } }), 'metadata.name', /lower-case/],
  [manifest({}, { metadata: { name: 'a'.repeat(64) } }), 'metadata.name', /at most 63/],
  [manifest({ nodeGroupName: ' ' }), 'spec', /selects no nodes/],
  [manifest({ nodeGroupName: '', nodeGroupsList: [] }, GROUP), 'spec', /selects no nodes/],
  [manifest({ nodeName: ['a'] }), 'spec.nodeName', /did you mean nodeNames\?/],
  [manifest({ nodeName: null }), 'spec.nodeName', /did you mean nodeNames\?/],
  [manifest({ nodeSelector: {} }), 'spec.nodeSelector', /did you mean selector\?/],
  [manifest({ selector: {} }, GROUP), 'spec.selector', /did you mean nodeSelector\?/],
  [manifest({ nodeNames: ['a'] }, GROUP), 'spec.nodeNames', /unknown field; remove it/],
  [manifest({ concurrency: 1 }), 'spec.concurrency', /move it under spec.cycleSettings/],
  [manifest({ clusterName: 'a' }), 'spec.clusterName', /move it to the top level/],
  [manifest({}, { nodeNames: ['a'] }), 'nodeNames', /move it under spec$/],
  [settings({ concurency: 1 }), 'spec.cycleSettings.concurency', /did you mean concurrency\?/],
  [settings({ colour: 1 }), 'spec.cycleSettings.colour', /use one of method, /],
  [manifest({ nodeNames: [] }), 'spec.nodeNames', /names no node/],
  [manifest({ nodeNames: null }, CYCLOPS), 'spec.nodeNames', /names no node/],
  [manifest({ nodeNames: 'a' }), 'spec.nodeNames', /must be a list/],
  [manifest({ nodeNames: ['a b'] }), 'spec.nodeNames[0]', /one node/],
  [manifest({ nodeNames: Array(MAX_TARGETS + 1).fill('a') }), 'spec.nodeNames', /more than 5000/],
  [manifest({ selector: {} }), 'spec.selector', /is empty/],
  [manifest({ selector: null }), 'spec.selector', /must be a mapping/],
  [manifest({ selector: { matchLabels: {}, matchExpressions: [] } }), 'spec.selector', /is empty/],
  [manifest({ selector: { role: 'web' } }), 'spec.selector.role', /matchLabels/],
  [manifest({ selector: { matchLabels: { a: null } } }), 'spec.selector.matchLabels.a', /label value/],
  [manifest({ selector: { matchLabels: { 'a b': 'c' } } }), 'spec.selector.matchLabels["a b"]', /not a label key/],
  [
    manifest({ selector: { matchLabels: { a: 'b', ['__proto__']: 'c' } } }),
    'spec.selector.matchLabels.__proto__',
    /not a label key/,
  ],
  [expression({ operator: 'NotIn', values: [] }), 'spec.selector.matchExpressions[0].values', /at least one/],
  [expression({ operator: 'Exists', values: ['a'] }), 'spec.selector.matchExpressions[0].values', /takes no values/],
  [settings({ method: 'Drian' }), 'spec.cycleSettings.method', /did you mean Drain/],
  ...[1.5, '0%', '101%', 'all', '1.000', true].map((concurrency) => [
    settings({ concurrency }),
    'spec.cycleSettings.concurrency',
    /number of nodes from 1, or a percentage/,
  ]),
  [settings({ concurrency: 0 }), 'spec.cycleSettings.concurrency', /at least 1/],
  [settings({ concurrency: -1 }, GROUP), 'spec.cycleSettings.concurrency', /use 0 to park/],
  [settings({ cyclingTimeout: 30 }), 'spec.cycleSettings.cyclingTimeout', /no unit; write 30s, 30m or 30h/],
  [settings({ cyclingTimeout: '2d' }), 'spec.cycleSettings.cyclingTimeout', /units are/],
  [settings({ cyclingTimeout: '9999h' }), 'spec.cycleSettings.cyclingTimeout', /at most a year/],
  [settings({ terminationGracePeriod: '0s' }), 'spec.cycleSettings.terminationGracePeriod', /longer than 0s/],
  [settings({ canary: { soak: '1m' } }), 'spec.cycleSettings.canary.nodes', /is missing/],
  [settings({ waitFor: 'AllPods' }), 'spec.cycleSettings.waitFor', /use method Wait/],
  [settings({ maxSurge: 2, strategy: 'TerminateFirst' }), 'spec.cycleSettings.maxSurge', /TerminateFirst/],
  [settings({ maxSurge: 2, concurrency: 3 }), 'spec.cycleSettings.maxSurge', /below concurrency 3/],
  [settings({ maxSurge: '9%', concurrency: '20%' }), 'spec.cycleSettings.maxSurge', /below concurrency 20%/],
  [settings({ maxSurge: '5%' }), 'spec.cycleSettings.maxSurge', /below concurrency.*10%/],
  [settings({ maxSurge: 2 }, CYCLOPS), 'spec.cycleSettings.maxSurge', /whole group/],
  [
    check({ endpoint: 'http://{{ .Name }}/' }),
    'spec.healthChecks[0].endpoint',
    /placeholder \{\{ .Name \}\}; the only/,
  ],
  [check({ endpoint: '{{ .NodeIP }}:80' }), 'spec.healthChecks[0].endpoint', /start with http/],
  [check({ endpoint: 'http://a:99999' }), 'spec.healthChecks[0].endpoint', /not a valid URL/],
  [check({ waitPeriod: undefined }), 'spec.healthChecks[0].waitPeriod', /is missing/],
  [check({ regexMatch: '(a)\\1' }), 'spec.healthChecks[0].regexMatch', /Go's syntax/],
  [check({ regexMatch: '.{900}.{900}' }), 'spec.healthChecks[0].regexMatch', /too costly/],
  [check({ validStatusCodes: [42] }), 'spec.healthChecks[0].validStatusCodes[0]', /100 to 599/],
  [check({ tls: { crt: 'CRT' } }), 'spec.healthChecks[0].tls', /both, or neither/],
  [
    check({ tls: { rootCA: '-----BEGIN x' } }),
    'spec.healthChecks[0].tls.rootCA',
    /^(?!.*BEGIN).*environment variables/,
  ],
])('refuses case %#', (input, field, message) => {
  expect(problemsOf(() => toCycleRequest(input))).toEqual([{ field, message: expect.stringMatching(message) }]);
});

test('any value in any field is either accepted for good or refused as input', () => {
  const places = [
    (value) => value,
    ...['kind', 'metadata', 'spec'].map((key) => (value) => manifest({}, { [key]: value })),
    ...['selector', 'nodeNames', 'healthChecks', 'cycleSettings'].map((key) => (value) => manifest({ [key]: value })),
    ...['concurrency', 'canary', 'cyclingTimeout', 'ignorePodsLabels'].map(
      (key) => (value) => settings({ [key]: value }),
    ),
    ...['endpoint', 'regexMatch', 'tls'].map((key) => (value) => check({ [key]: value })),
  ];
  fc.assert(
    fc.property(fc.constantFrom(...places), fc.jsonValue({ maxDepth: 2 }), (place, value) => {
      const problems = problemsOf(() => toCycleRequest(place(value)));
      for (const { message } of problems) expect(message).not.toMatch(/^(Invalid|Too )|\n/);
      if (problems.length === 0)
        expect(toCycleRequest(parseManifest(place(value)))).toEqual(toCycleRequest(place(value)));
    }),
    { seed: 1, numRuns: 1500 },
  );
});

describe('a NodeGroup', () => {
  test.each([
    [settings({ concurrency: 0 }, GROUP), /^NodeGroup roll is parked: its concurrency is 0/],
    [manifest({}, { ...GROUP, ...CYCLOPS }), /no concurrency/],
  ])('is parked by %j', (input, reason) => {
    expect(parkedReason(parseManifest(input))).toMatch(reason);
    expect(toCycleRequest(input).concurrency).toBe(1);
  });

  test.each([manifest({}, GROUP), settings({ concurrency: 0 }, CYCLOPS)])('%j is not parked', (input) => {
    expect(parkedReason(parseManifest(input))).toBeUndefined();
  });

  test('keeps what a schedule needs', () => {
    const { spec } = parseManifest(manifest({ priority: '-2', maxFailedCycleNodeRequests: 1 }, GROUP));
    expect(spec).toMatchObject({ priority: -2, maxFailedCycleNodeRequests: 1 });
  });
});

test.each([
  [manifest(), { name: 'roll' }],
  [manifest({}, GROUP), { generateName: 'roll-' }],
  [manifest({}, { metadata: { generateName: 'night-' } }), { generateName: 'night-' }],
  [manifest({ nodeGroupName: 'EKS Web_1' }, { metadata: null }), { generateName: 'eks-web-1-' }],
  [manifest({ nodeGroupName: 'a'.repeat(200) }, { metadata: {} }), { generateName: `${'a'.repeat(54)}-` }],
  [manifest({ nodeGroupName: '', nodeNames: ['a'] }, { metadata: {} }), { generateName: 'cycle-' }],
])('names case %#', (input, name) => expect(namingOf(parseManifest(input))).toEqual(name));

describe('toNodeRequest', () => {
  test('accepts a node or an instance', () => {
    const request = { node: 'i-0abc', action: 'retire', shrink: true, timeoutMs: 1000, terminationGracePeriodMs: 5 };
    expect(toNodeRequest(request)).toEqual(request);
  });

  test.each([
    [{ action: 'drain' }, 'node'],
    [{ node: 'a', action: 'delete' }, 'action'],
    [{ node: 'a', action: 'drain', shrink: true }, 'shrink'],
    [{ node: 'a', action: 'drain', timeoutMs: '5m' }, 'timeoutMs'],
    [{ node: 'a', action: 'drain', timeout: 5 }, 'timeout'],
  ])('refuses %j', (input, field) => expect(problemsOf(() => toNodeRequest(input))).toMatchObject([{ field }]));
});
