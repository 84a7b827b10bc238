import { DEFAULT_POLICY } from '../../../model/broken/policy';
import { selectBroken } from '../../../model/broken/selection';
import { isBroken } from '../../../model/broken/symptoms';
import { obstaclesTo } from '../../../model/etcd/quorum';
import { budgetOf } from '../../../model/gates/cluster-budget';
import { manifestFrom, parseManifest, toCycleRequest, toSchedule, withOverrides } from '../../../model/input';
import { brokenUnderSchedule, underSchedule } from '../../../model/input/scheduled-cycle';
import { node } from '../fixtures';
import { ago, DEAD, diagnosed, host, MINUTE, NOW } from './fixtures';

function verdictOn(subject, policy = DEFAULT_POLICY) {
  const [found] = diagnosed([subject], policy);
  if (!found.symptom) return found.starting ? 'starting' : 'well';
  return isBroken(found, NOW) ? (found.symptom.dead ? 'dead' : 'sick') : 'suspect';
}

const nodeGroup = (spec = {}) =>
  parseManifest({
    apiVersion: 'noderoll.dev/v1',
    kind: 'NodeGroup',
    metadata: { name: 'web' },
    spec: { nodeGroupName: 'web', ...spec },
  });
const policyOf = (unhealthy) => toCycleRequest(nodeGroup({ onlyUnhealthy: true, unhealthy })).unhealthy;

describe('by default', () => {
  test.each([
    [{}, 'well'],
    [{ Ready: ['Unknown', 9] }, 'suspect'],
    [{ Ready: ['Unknown', 10] }, 'dead'],
    [{ Ready: ['False', 10] }, 'sick'],
    [{ KernelReady: ['False', 29] }, 'suspect'],
    [{ KernelReady: ['False', 30] }, 'sick'],
    [{ KernelReady: ['True', 99] }, 'well'],
    [{ KernelDeadlock: ['True', 10] }, 'sick'],
    [{ KernelDeadlock: ['False', 99] }, 'well'],
    [{ DiskPressure: ['True', 99] }, 'well'],
    [{ Ready: ['Unknown', 1], KernelDeadlock: ['True', 99] }, 'sick'],
    [{ Ready: ['Unknown', 10], KernelDeadlock: ['True', 99] }, 'dead'],
  ])('%j is %s', (conditions, verdict) => expect(verdictOn(host('a', conditions))).toBe(verdict));

  test.each([
    ['an instance with no Node', 19, undefined, 'starting'],
    ['an instance with no Node', 20, undefined, 'dead'],
    ['a Node that was never Ready', 19, 'False', 'starting'],
    ['a Node that was never Ready', 20, 'False', 'sick'],
  ])('%s after %i minutes', (_, minutes, status, verdict) => {
    const subject = host(
      'a',
      { Ready: [status, minutes] },
      { startedAt: ago(minutes), ...(!status && { node: undefined }) },
    );
    // However short the wait for conditions, an instance gets its time to join.
    expect([verdictOn(subject), verdictOn(subject, policyOf({ after: '0s' }))]).toEqual([verdict, verdict]);
  });
});

describe('a request', () => {
  test('adds conditions, changes waits and drops defaults', () => {
    const policy = policyOf({
      after: '2m',
      conditions: [
        { type: 'example.com/DiskFailing', status: true },
        { type: 'Ready', status: 'unknown', after: '1h' },
      ],
      ignoreConditions: ['KernelDeadlock'],
    });
    const all = [
      { 'example.com/DiskFailing': ['True', 2] },
      { KernelReady: ['False', 2] },
      DEAD,
      { KernelDeadlock: ['True', 99] },
    ];
    expect(all.map((each) => verdictOn(host('a', each), policy))).toEqual(['sick', 'sick', 'suspect', 'well']);
  });

  test.each([
    [{ unhealthyAfter: '5m' }, /unhealthyAfter: has no meaning unless/],
    [{ ignoreBrakes: true }, /ignoreBrakes: has no meaning unless/],
    [{ unhealthy: true, stale: true }, /cannot go with onlyStale/],
    [{ unhealthy: true, unhealthyAfter: '5' }, /unhealthyAfter: 5 has no unit/],
    [{ keepInstanceFor: '0s' }, /keepInstanceFor: must be longer/],
  ])('%j is refused', (options, message) => {
    expect(() => manifestFrom({ groups: ['web'], ...options })).toThrow(message);
    expect(() => withOverrides(nodeGroup(), options)).toThrow(message);
  });

  test.each([
    [{ onlyUnhealthy: null }, /onlyUnhealthy/],
    [{ unhealthy: { conditions: [{ type: 'Ready', status: 'True' }] } }, /every healthy node/],
    [{ unhealthy: { maxInGroup: 0 } }, /maxInGroup/],
  ])('%j is refused in a manifest', (spec, message) => expect(() => nodeGroup(spec)).toThrow(message));

  test("under a schedule, broken nodes skip the NodeGroup's rollout but never its brakes, and only they are kept", () => {
    const cycleSettings = {
      canary: { nodes: 1 },
      gates: [],
      maintenanceWindows: ['0 1 * * * for 1h'],
      keepInstanceFor: '1m',
    };
    const group = nodeGroup({ onlyStale: true, unhealthy: { ignoreBrakes: true }, cycleSettings });
    const { spec } = toSchedule({ name: 'a', all: true, replaceUnhealthy: true, unhealthyAfter: '1m' });
    const [broken, stale] = [brokenUnderSchedule, underSchedule].map((under) =>
      toCycleRequest(withOverrides(under(group, spec), { name: 'one' })),
    );

    const { canary, gates, maintenanceWindows, onlyStale, unhealthy, keepInstanceMs } = broken;
    expect([canary, gates, maintenanceWindows, onlyStale, unhealthy.ignoreBrakes].filter(Boolean)).toEqual([]);
    expect([unhealthy.conditions[0].afterMs, keepInstanceMs]).toEqual([MINUTE, MINUTE]);
    expect([stale.unhealthy, stale.keepInstanceMs, stale.canary]).toEqual([undefined, undefined, { nodes: 1 }]);
  });
});

describe('selecting', () => {
  const hosts = diagnosed([
    host('sick', { KernelDeadlock: ['True', 99] }),
    host('dead', DEAD),
    host('well'),
    host('marked', DEAD, { optOut: 'it is marked' }),
    host('protected', DEAD, { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
    host('unjoined', {}, { node: undefined, startedAt: 1 }),
    host('foreign', {}, { node: undefined, group: 'other' }),
  ]);
  const select = (options, tags = {}) => {
    const request = toCycleRequest(manifestFrom({ groups: ['web'], unhealthy: true, ...options }));
    return selectBroken(
      request,
      hosts.filter((each) => each.node),
      [{ name: 'web', tags }],
      hosts,
      NOW,
    );
  };
  const namesOf = (all) => all.map(({ name }) => name).join(' ');

  test('takes the dead first, and leaves what has opted out', () => {
    const { targets, optedOut } = select({});
    expect([namesOf(targets), namesOf(optedOut)]).toEqual(['dead unjoined sick', 'marked protected']);
  });

  test.each([
    ['named nodes', { nodes: ['dead', 'sick'] }, {}],
    ['part of a group', { selector: 'pool=blue' }, {}],
    ['bastions', {}, { 'k8s.io/role/bastion': '1' }],
  ])('takes no instance without a Node for %s', (_, options, tags) => {
    expect(namesOf(select(options, tags).targets)).toBe('dead sick');
  });
});

test('a kept node uses up no cluster budget', () => {
  const kept = node({ ready: false, annotations: { 'noderoll.dev/kept-until': '' } });
  expect(budgetOf(1, [kept, node()]).out).toEqual([]);
});

test("a broken node's own etcd member does not hold it, and any other does", () => {
  const member = (name, problem) => ({ name, instanceId: name, problem });
  const obstacles = (second, broken) => {
    const members = [member('a', 'does not answer'), member('b', second), member('c')];
    return obstaclesTo({ title: 'etcd', size: 3, members, faults: [], symptoms: [] }, { instanceId: 'a', broken });
  };
  expect([obstacles(undefined, true), obstacles('lags', true), obstacles()]).toEqual([
    [],
    ['etcd: b lags'],
    ['etcd: a does not answer'],
  ]);
});
