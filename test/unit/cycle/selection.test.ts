import { selectTargets } from '../../../model/cycle/selection';
import { manifestFrom, toCycleRequest } from '../../../model/input';
import { node } from '../fixtures';

const NAMES = ['ip-10-0-3-1.ec2.internal', 'ip-10-0-3-17.ec2.internal', 'web', 'web.a.example', 'db.a', 'db.b'];
const nodes = NAMES.map((name, at) => node({ name, instanceId: `i-${at}` }));
const members = nodes.map(({ instanceId }) => ({ instanceId, group: 'workers', zone: 'a', state: 'InService' }));
const group = { name: 'workers', members, tags: {}, suspended: [] };

const select = (options) =>
  selectTargets(toCycleRequest(manifestFrom(options)), [group], nodes, { cluster: 'prod', groups: [] });

test.each([
  [['ip-10-0-3-1'], ['ip-10-0-3-1.ec2.internal']],
  [['i-1', 'ip-10-0-3-17', 'ip-10-0-3-17.ec2.internal'], ['ip-10-0-3-17.ec2.internal']],
  [['web'], ['web']],
])('the names %j select %j', (given, selected) => {
  expect(select({ nodes: given })).toMatchObject({ refusals: [], targets: selected.map((name) => ({ name })) });
});

test('a name that two nodes have is refused, even where missing nodes are skipped', () => {
  const { refusals } = select({ nodes: ['db'], skipMissingNamedNodes: true });
  expect(refusals).toEqual([expect.stringContaining('"db" could be db.a or db.b')]);
});

test("part of a host's name selects nothing", () => {
  expect(select({ nodes: ['ip-10-0-3'] }).refusals).toEqual([expect.stringContaining('no such node')]);
});

test("a request's warnings reach its plan and its cycle", () => {
  expect(select({ nodes: ['web'], cyclingTimeout: '0' }).findings).toEqual([
    { severity: 'warning', kind: 'request', message: expect.stringContaining('does not mean') },
  ]);
});
