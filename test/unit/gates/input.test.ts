import { stepList } from '../../../cli/gates/flags';
import { manifestFrom, parseManifest, toCycleRequest, withOverrides } from '../../../model/input';
import { underSchedule } from '../../../model/input/scheduled-cycle';
import { readConfig } from '../../../worker/config';
import { GROUP, manifest, problemsOf } from '../input/support';

const prometheus = { query: 'up', min: 1 };
const gate = (fields) => ({ gates: [{ name: 'errors', ...fields }] });
const query = (text) => gate({ prometheus: { ...prometheus, query: text } });

test('a manifest becomes a request, and is read the same a second time', () => {
  const cycleSettings = {
    steps: [{ nodes: '25%', soak: '10m', approve: 'yes' }],
    ...gate({ prometheus: { query: 'up', max: '1e-2' }, noData: 'pass' }),
    ...{ gateInterval: '1m', onGateFailure: 'rollback' },
  };
  expect(toCycleRequest(parseManifest(manifest({ cycleSettings })))).toMatchObject({
    steps: [{ nodes: '25%', soakMs: 600_000, approve: true }],
    gates: [{ name: 'errors', kind: 'prometheus', query: 'up', max: 0.01, failAfter: 1, noData: 'Pass' }],
    ...{ gateIntervalMs: 60_000, onGateFailure: 'Rollback' },
  });
});

test.each([
  [{ steps: [] }, 'steps', /has no step/],
  [{ gates: null }, 'gates', /must be a list/],
  [{ steps: [{ nodes: '50%' }, { nodes: 1 }, { nodes: '25%' }] }, 'steps[2].nodes', /below the 50%/],
  [{ steps: [{ nodes: 1 }], canary: { nodes: 1 } }, 'canary', /first of steps/],
  [{ onGateFailure: 'Abort' }, 'onGateFailure', /no meaning without gates/],
  [{ gates: [], gateInterval: '10ms' }, 'gateInterval', /at least 1s/],
  [gate({}), 'gates[0]', /exactly one of/],
  [gate({ prometheus, cloudWatch: { alarms: ['a'] } }), 'gates[0]', /exactly one of/],
  [gate({ prometheus, name: 'new-nodes' }), 'gates[0].name', /built-in/],
  [{ gates: Array(2).fill({ name: 'a', prometheus }) }, 'gates[1].name', /earlier gate/],
  [gate({ prometheus: { query: 'up' } }), 'gates[0].prometheus', /no limit/],
  [gate({ prometheus: { ...prometheus, max: 0 } }), 'gates[0].prometheus', /min above max/],
  [gate({ prometheus: { query: 'up', max: '1%' } }), 'gates[0].prometheus.max', /a number such as/],
  [
    gate({ prometheus: { ...prometheus, source: 'https://a:b@c' } }),
    'gates[0].prometheus.source',
    /^[^@]*settings of the worker$/,
  ],
  [query('up{node=~"{{ .Nodes }}"}'), 'gates[0].prometheus.query', /unknown placeholder {{ .Nodes }}/],
  [query('up{node="{{ .NewNodes }}"}'), 'gates[0].prometheus.query', /outside a regular expression/],
  [query('x'.repeat(1e5)), 'gates[0].prometheus.query', /too long/],
  [gate({ alertmanager: { match: ['severity: page'] } }), 'gates[0].alertmanager.match[0]', /one matcher/],
  [gate({ alertmanager: { match: ['a=b'] }, noData: 'Pass' }), 'gates[0].noData', /no meaning/],
])('refuses number %#', (cycleSettings, field, message) => {
  expect(problemsOf(() => parseManifest(manifest({ cycleSettings })))).toEqual([
    { field: `spec.cycleSettings.${field}`, message: expect.stringMatching(message) },
  ]);
});

test("flags give steps and gates, and steps replace a manifest's canary", () => {
  const options = {
    steps: stepList('1:10m,25%:approve,50%:1h:approve'),
    gates: ['{name: a, cloudWatch: {alarms: [b]}}'],
  };
  const base = parseManifest(manifest({ cycleSettings: { canary: { nodes: 1 } } }));
  expect(withOverrides(base, options).spec.cycleSettings).toEqual({
    steps: [
      { nodes: 1, soak: '10m' },
      { nodes: '25%', approve: true },
      { nodes: '50%', soak: '1h', approve: true },
    ],
    gates: [{ name: 'a', cloudWatch: { alarms: ['b'] } }],
  });
  expect(
    problemsOf(() => manifestFrom({ groups: ['web'], steps: stepList('1,2:10'), gates: ['{name: '] })),
  ).toMatchObject([
    { field: 'gates' },
    { field: 'steps', message: expect.stringMatching(/^number 2, soak: 10 has no unit/) },
  ]);
});

test("a NodeGroup's steps win over its schedule's canary", () => {
  const group = parseManifest(manifest({ cycleSettings: { steps: [{ nodes: 2 }] } }, GROUP));
  const { steps, canary } = toCycleRequest(underSchedule(group, { canary: 1, soak: '0s', budget: 1 }));
  expect([steps, canary]).toEqual([[{ nodes: 2 }], undefined]);
});

describe("a worker's sources", () => {
  const url = 'https://metrics.example.com';
  const sourcesOf = (flags) => readConfig({ cluster: 'prod', ...flags }, { TOKEN: 'hunter2' }).sources;
  const named = (fields) => ({ gateSources: JSON.stringify({ mimir: { type: 'prometheus', url, ...fields } }) });

  test('a URL setting gives the address of the source of its name', () => {
    const gateSources = 'prometheus: { bearerTokenVariable: TOKEN }';
    expect(sourcesOf({ prometheusUrl: url, alertmanagerUrl: url, gateSources })).toEqual({
      prometheus: { type: 'prometheus', url, bearerTokenVariable: 'TOKEN' },
      alertmanager: { type: 'alertmanager', url },
    });
  });

  test.each([
    [{ prometheusUrl: 'https://me:hunter2@example.com' }, /--prometheus-url: has credentials/],
    [{ alertmanagerUrl: `${url}/api/v2/alerts` }, /must end before \/api/],
    [{ gateSources: 'mimir: hunter2' }, /must be a mapping/],
    [named({ bearerToken: 'hunter2' }), /gateSources.mimir.bearerToken: unknown field/],
    [named({ bearerTokenVariable: 'hunter2' }), /must name a variable that holds a token/],
    [named({ bearerTokenVariable: 'TOKEN', sigV4Region: 'eu-west-1' }), /two ways/],
    [named({ username: 'me' }), /needs username and one of/],
    [named({ tls: { rootCA: 'TOKEN' } }), /holds something else/],
  ])('refuses %j, and shows no secret', (flags, message) => {
    expect(() => sourcesOf(flags)).toThrow(message);
    expect(() => sourcesOf(flags)).not.toThrow(/hunter2/);
  });
});
