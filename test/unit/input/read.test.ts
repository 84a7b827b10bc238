import fc from 'fast-check';
import { stringify } from 'yaml';
import { LIMITS, readManifests } from '../../../model/input';
import { GROUP, manifest, problemsOf } from './support';

const read = (input) => readManifests(input, 'in.yaml');
const HEAD = 'apiVersion: noderoll.dev/v1\nkind: CycleNodeRequest\n';
const plain = manifest({ nodeGroupName: 'wéb', cycleSettings: { concurrency: 2, evictDaemonSets: true } });
const text = stringify(plain);

test.each([
  ['UTF-8', Buffer.from(text)],
  ['a byte-order mark', Buffer.from(`\uFEFF${text}`)],
  ['a byte-order mark in a string', `\uFEFF${text}`],
  ['UTF-16 LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['UTF-16 BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ['UTF-16 LE with no mark', Buffer.from(text, 'utf16le')],
  ['UTF-16 BE with no mark', Buffer.from(text, 'utf16le').swap16()],
  ['a comment in Latin-1', Buffer.concat([Buffer.from('# é\n', 'latin1'), Buffer.from(text)])],
  ['CRLF', text.replaceAll('\n', '\r\n')],
  ['CR', text.replaceAll('\n', '\r')],
  ['JSON with tabs', JSON.stringify(plain, null, '\t')],
  ['a JSON array', JSON.stringify([plain])],
  ['quoted values', stringify(plain, { defaultStringType: 'QUOTE_DOUBLE' }).replace(': 2', ': "2"')],
  ['empty documents', `---\n# nothing\n---\n${text}---\n`],
  ['a List', stringify({ apiVersion: 'v1', kind: 'List', metadata: { resourceVersion: '' }, items: [plain] })],
])('reads %s', (_, input) => expect(read(input)).toStrictEqual([plain]));

test('drops what the API server added', () => {
  const metadata = {
    name: 'roll',
    uid: 'x',
    creationTimestamp: null,
    managedFields: [{ fieldsV1: { 'f:spec': {} } }],
    annotations: { reason: 'cli', 'kubectl.kubernetes.io/last-applied-configuration': '{}' },
  };
  expect(read(stringify(manifest({}, { metadata, status: { phase: 'Failed' } })))).toStrictEqual([
    manifest({}, { metadata: { name: 'roll', annotations: { reason: 'cli' } } }),
  ]);
});

test('keeps label values as they were written', () => {
  const [{ spec }] = read(`${HEAD}spec: {selector: {matchLabels: {a: 1.10, b: True, c: 007, d: 1e3, 5: no}}}`);
  expect(spec).toEqual({ selector: { matchLabels: { a: '1.10', b: 'True', c: '007', d: '1e3', 5: 'no' } } });
});

test('follows aliases and merge keys', () => {
  const [{ spec }] = read(`${HEAD}spec:
  nodeGroupName: web
  healthChecks:
    - &first {endpoint: "http://a.b.svc", waitPeriod: 1m}
    - {waitPeriod: 2m, <<: *first}`);
  expect(spec.healthChecks?.[1]).toEqual({ endpoint: 'http://a.b.svc', waitPeriod: '2m' });
});

test('reports the problems of all documents at once, each with its line', () => {
  const input = `${HEAD}spec:
  nodeGroupName: web
  nodeName: [a]
  cycleSettings:
    cyclingTimeout: 30
---
${HEAD}spec: {nodeGroupName: fine}
---
kind: List
items:
  - apiVersion: atlassian.com/v1
    kind: NodeGroup
    spec:
      nodeGroupName: web
      healthChecks:
        - endpoint: http://a.b.svc
`;
  expect(problemsOf(() => read(input))).toMatchObject([
    { document: 1, line: 5, field: 'spec.nodeName' },
    { document: 1, line: 7, field: 'spec.cycleSettings.cyclingTimeout' },
    { document: 3, line: 20, field: 'spec.healthChecks[0].waitPeriod' },
  ]);
  expect(() => read(input)).toThrow(
    '3 problems:\n  in.yaml, line 5: spec.nodeName: unknown field; did you mean nodeNames?\n',
  );
});

test('lists the first hundred problems, and counts the rest', () => {
  expect(() => read(JSON.stringify(manifest({ nodeNames: Array(150).fill('A') })))).toThrow(
    /^150 problems:(\n.*){100}\n {2}and 50 more$/,
  );
});

test('lets a NodeGroup and a request share a name', () => {
  expect(read(JSON.stringify([manifest(), manifest({}, GROUP)]))).toHaveLength(2);
});

const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n');

test.each([
  ['an empty file', '# nothing\n', undefined, /holds no request/],
  ['an empty List', 'kind: List\nitems: []', undefined, /holds no request/],
  ['prose', 'hello', 1, /must be a mapping/],
  ['a key given twice', `${HEAD}spec:\n  nodeNames: [a]\n  nodeNames: [b]`, 5, /"nodeNames" is given twice/],
  ['a name used twice', `${text}---\n${text}`, 14, /also the name of the CycleNodeRequest on line 4/],
  ['a tab', `${HEAD}spec:\n\tnodeGroupName: web`, 4, /use spaces/],
  ['no-break spaces', `${HEAD}spec:\n\u00A0\u00A0nodeGroupName: web`, 4, /no-break spaces/],
  ['a no-break space after a key', `${HEAD}spec:\u00A0{}`, 3, /no-break spaces/],
  ['a Markdown fence', `\`\`\`yaml\n${text}`, 1, /code fence/],
  ['stray brackets', ']'.repeat(1_000_000), 1, /not valid YAML/],
  ['a stray bracket after a sound document', `${text}...\n]\n`, 11, /not valid YAML/],
  ['an open bracket', `${HEAD}spec: {nodeGroupName: web`, 3, /not valid YAML/],
  ['an unquoted placeholder', `${HEAD}endpoint: {{ .NodeIP }}:80/ready`, 3, /put quotes around/],
  ['node names left blank', `${HEAD}spec:\n  nodeGroupName: web\n  nodeNames:\n`, 5, /names no node/],
  ['an alias of itself', `${HEAD}spec: &a {selector: *a}`, 3, /has no anchor/],
  ['Latin-1', Buffer.from(text, 'latin1'), 6, /save the file as UTF-8/],
  ['binary data', Buffer.from([0x1f, 0x8b, 8, 0, 0]), undefined, /is not text/],
  ['a huge file', Buffer.alloc(LIMITS.bytes + 1, 32), undefined, /larger than 2 MiB/],
  [
    'a huge request',
    JSON.stringify(manifest({}, { metadata: { annotations: { a: 'x'.repeat(2 ** 20) } } })),
    1,
    /1 MiB/,
  ],
  ['deep brackets', '['.repeat(1_000_000), 1, /nested more than 64/],
  ['deep lists', '- '.repeat(500_000), 1, /nested more than 64/],
  ['an alias bomb', `a0: &a0 x\n${laughs}`, 6, /aliases expanded/],
  ['many aliases', `a: &a x\nb: [${Array(LIMITS.aliases + 1).fill('*a')}]`, 2, /more than 1000 aliases/],
])('refuses %s', (_, input, line, message) => {
  const problems = problemsOf(() => read(input));
  expect(problems.map((problem) => [problem.line, problem.message])).toEqual([[line, expect.stringMatching(message)]]);
});

test('a damaged file is read or refused, and never crashes the reader', () => {
  const junk = fc.string({ unit: fc.constantFrom(...'\n\t -?:,[]{}#&*!|>\'"%@<a0'), maxLength: 6 });
  fc.assert(
    fc.property(fc.nat(text.length), fc.nat(10), junk, (at, cut, inserted) => {
      const damaged = text.slice(0, at) + inserted + text.slice(at + cut);
      for (const { line = 1 } of problemsOf(() => read(damaged))) {
        expect(line).toBeGreaterThanOrEqual(1);
        expect(line).toBeLessThanOrEqual(damaged.split('\n').length);
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});
