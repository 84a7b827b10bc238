import fc from 'fast-check';
import {
  manifestFrom,
  namingOf,
  parkedReason,
  parseManifest,
  parseSelector,
  toCycleRequest,
  withOverrides,
} from '../../../model/input';
import { selects } from '../../../model/clients/label-selector';
import { CYCLOPS, GROUP, manifest, problemsOf } from './support';

describe('parseSelector', () => {
  test.each([
    ['a=b, c.io/d == e,f=', { matchLabels: { a: 'b', 'c.io/d': 'e', f: '' } }],
    ['a!=b', { matchExpressions: [{ key: 'a', operator: 'NotIn', values: ['b'] }] }],
    [
      'a in (b, c),d=e',
      { matchLabels: { d: 'e' }, matchExpressions: [{ key: 'a', operator: 'In', values: ['b', 'c'] }] },
    ],
    ['a notin(b)', { matchExpressions: [{ key: 'a', operator: 'NotIn', values: ['b'] }] }],
    ['!a', { matchExpressions: [{ key: 'a', operator: 'DoesNotExist' }] }],
    ['a>4', { matchExpressions: [{ key: 'a', operator: 'Gt', values: ['4'] }] }],
  ])('reads %s', (text, selector) => expect(parseSelector(text)).toEqual(selector));

  test.each(['', ' ', 'a=b,', '=b', 'a b', 'a=b c=d', 'a in ()', 'a in (b', '!a=b', 'a>b', 'a:b'])(
    'refuses %j',
    (text) => {
      expect(problemsOf(() => parseSelector(text))).toMatchObject([{ field: 'selector' }]);
    },
  );

  test('selects the labels that meet every term, also with a key repeated', () => {
    const key = fc.constantFrom('a', 'b');
    const value = fc.constantFrom('x', 'y');
    const term = fc
      .tuple(key, value)
      .chain(([k, v]) =>
        fc.constantFrom(
          { text: `${k}=${v}`, holds: (labels) => labels[k] === v },
          { text: `${k}!=${v}`, holds: (labels) => labels[k] !== v },
          { text: `${k} in (${v},z)`, holds: (labels) => labels[k] === v },
          { text: k, holds: (labels) => k in labels },
          { text: `!${k}`, holds: (labels) => !(k in labels) },
        ),
      );
    fc.assert(
      fc.property(fc.array(term, { minLength: 1, maxLength: 3 }), fc.dictionary(key, value), (terms, labels) => {
        const selector = parseSelector(terms.map(({ text }) => text).join());
        expect(selects(selector, labels)).toBe(terms.every(({ holds }) => holds(labels)));
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('manifestFrom', () => {
  test('puts each option in its place', () => {
    const options = { groups: ['web'], selector: 'a=b', nodes: ['n'], concurrency: '2', canary: '1', soak: '5m' };
    expect(manifestFrom({ ...options, name: 'roll', strategy: 'detach', order: undefined })).toStrictEqual({
      apiVersion: 'noderoll.dev/v1',
      kind: 'CycleNodeRequest',
      metadata: { name: 'roll' },
      spec: {
        nodeGroupsList: ['web'],
        selector: { matchLabels: { a: 'b' } },
        nodeNames: ['n'],
        cycleSettings: { concurrency: 2, strategy: 'Detach', canary: { nodes: 1, soak: '5m' } },
      },
    });
  });

  test.each([
    [{ groups: [] }, undefined, /^the request selects no nodes/],
    [{ groups: [''] }, 'groups', /Auto Scaling group/],
    [{ groups: [], selector: '' }, 'selector', /is empty/],
    [{ nodes: [] }, 'nodes', /names no node/],
    [{ nodes: null }, 'nodes', /names no node/],
    [{ selector: null }, 'selector', /must be text/],
    [{ node: ['a'] }, 'node', /did you mean nodes\?/],
    [{ name: 'A' }, 'name', /lower-case/],
    [{ concurrency: 0 }, 'concurrency', /at least 1/],
    [{ soak: '5m' }, 'canary', /is missing/],
    [{ cyclingTimeout: '30' }, 'cyclingTimeout', /no unit/],
    [{ concurrency: 3, maxSurge: 2 }, 'maxSurge', /below concurrency/],
  ])('refuses %j, naming the option', (options, field, message) => {
    const problems = problemsOf(() => manifestFrom({ groups: ['web'], ...options }));
    expect(problems).toEqual([{ field, message: expect.stringMatching(message) }]);
  });
});

describe('withOverrides', () => {
  const spec = { skipInitialHealthChecks: true, cycleSettings: { method: 'Wait', concurrency: 2 } };
  const request = parseManifest(manifest(spec, CYCLOPS));
  const group = parseManifest(
    manifest({ ...spec, priority: 1, nodeSelector: { matchLabels: { a: 'b' } } }, { ...CYCLOPS, ...GROUP }),
  );

  test('changes only what is given, in a copy', () => {
    const before = JSON.stringify(request);
    expect(toCycleRequest(withOverrides(request, { groups: ['db'], concurrency: 5 }))).toEqual({
      ...toCycleRequest(request),
      groups: ['db'],
      concurrency: 5,
    });
    expect(JSON.stringify(request)).toBe(before);
    expect(withOverrides(request, { groups: [], concurrency: '-1', skipInitialHealthChecks: undefined })).toEqual(
      request,
    );
  });

  test('never lets concurrency 0 mean every node', () => {
    expect(problemsOf(() => withOverrides(request, { concurrency: '0' }))).toMatchObject([{ field: 'concurrency' }]);
  });

  test('turns a NodeGroup into a request for the named nodes', () => {
    const narrowed = withOverrides(group, { nodes: ['n'], selector: 'c=d' });
    expect(namingOf(narrowed)).toEqual({ generateName: 'roll-' });
    expect(toCycleRequest(narrowed)).toEqual({
      ...toCycleRequest(group),
      nodeNames: ['n'],
      selector: { matchLabels: { c: 'd' } },
    });
    expect(namingOf(withOverrides(group, { name: 'tonight' }))).toEqual({ name: 'tonight' });
  });

  test('parks and unparks a NodeGroup by its concurrency alone', () => {
    const parked = withOverrides(group, { concurrency: 0 });
    expect(parkedReason(withOverrides(parked, { name: 'tonight' }))).toMatch(/is parked/);
    expect(() => withOverrides(parked, { nodes: ['n'] })).toThrow(/^nodes: NodeGroup roll is parked/);
    expect(parkedReason(withOverrides(parked, { concurrency: 1 }))).toBeUndefined();
  });
});
