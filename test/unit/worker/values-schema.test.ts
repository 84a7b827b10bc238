import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ConfigError, readConfig } from '../../../worker/config';
import { settingsSchema } from '../../../worker/values-schema';

const { settings } = JSON.parse(readFileSync(join(__dirname, '../../../deploy/values.schema.json'), 'utf8')).properties;
const dir = mkdtempSync(join(tmpdir(), 'noderoll-values-'));
afterAll(() => rmSync(dir, { recursive: true }));

/** The keywords that the generator writes. `test/e2e/install` tries the schema on Helm itself. */
function fits(value, { type, pattern = '', allOf = [], minimum = -Infinity, maximum = Infinity, ...list }) {
  const kind = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  if (!type.includes(kind) && !(Number.isInteger(value) && type.includes('integer'))) return false;
  if (kind === 'string') return [{ pattern }, ...allOf].every((each) => new RegExp(each.pattern).test(value));
  if (kind === 'number') return value >= minimum && value <= maximum;
  const { items, minItems = 0, maxItems = Infinity } = list;
  return (
    kind !== 'array' ||
    (value.length >= minItems && value.length <= maxItems && value.every((each) => fits(each, items)))
  );
}

/** The settings that a worker refuses, when all of them have this value. */
function refusedByWorker(value) {
  const config = join(dir, 'settings.yaml');
  writeFileSync(
    config,
    JSON.stringify(Object.fromEntries(Object.keys(settings.properties).map((key) => [key, value]))),
  );
  try {
    readConfig({ config, cluster: 'prod' }, {});
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems.map((problem) => problem.split(' ')[0]);
  }
}

test('the schema is current (node scripts/write-values-schema.js writes it)', () => {
  expect(settings).toEqual(settingsSchema());
});

test.each(
  [
    ...[null, true, 'TRUE', 0, '0', 1, '007', 20, 9464, 2_000_000, 1.5, '', [], ['3s']],
    ...['0s', '-0s', '+1.5h', '.5s', '1h30m', '90µs', 'Drain', 'abandon', 'a, b,', ['a', 'b'], ['classic-elb']],
    ...['::1', '10.0.0.1', 'ETCD_CA', 'HTTPS://example.com/api/', 'https://sqs.example.com/123456789012/q.fifo'],
    ['main=https://{{ .NodeIP }}:4001', 'events=http://{{.NodeIP}}:4002/'],
  ].map((value) => [value]),
)('Helm takes %j wherever a worker does', (value) => {
  const refused = refusedByWorker(value);
  const taken = Object.entries(settings.properties).filter(([key]) => !refused.includes(key));
  expect(taken.flatMap(([key, schema]) => (fits(value, schema) ? [] : key))).toEqual([]);
});

test.each([
  ['pollInterval', 3],
  ['pollInterval', '3 seconds'],
  ['settle', '0s'],
  ['historyLimit', 99],
  ['serveCyclops', 'yes'],
  ['logLevel', 'verbose'],
  ['deregisterTargetTypes', ['alb']],
  ['pollingInterval', 21],
  ['queueName', ['arn:aws:sqs:us-east-1:123456789012:q']],
  ['metricsPort', 65536],
  ['region', { name: 'eu-west-1' }],
])('Helm refuses %s: %j', (key, value) => expect(fits(value, settings.properties[key])).toBe(false));
