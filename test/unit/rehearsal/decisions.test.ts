import { range } from 'es-toolkit';
import { renderRehearsal } from '../../../cli/rehearsal/render';
import { manifestFrom, parseManifest, toCycleRequest } from '../../../model/input';
import { estimateAtRealSpeed } from '../../../model/rehearsal/estimate';
import { forRehearsal } from '../../../model/rehearsal/request';
import { blockersOf, looksToConfirm } from '../../../model/rehearsal/stall';
import { MINUTE } from '../../../model/runtime/duration';
import { cycle, invoke, node as nodeStatus } from '../cli/fixtures';
import { budget, node, pod, printed, replicaSet, snapshotOf } from './fixtures';

const OBJECTS = [node(), replicaSet(), pod(), budget()];
const snapshot = snapshotOf(...OBJECTS);
const requestOf = (options = {}) => toCycleRequest(manifestFrom({ groups: ['workers'], ...options }));

test('a rehearsed request has no address, and waits for no clock and no person', () => {
  const check = { endpoint: 'http://{{ .NodeIP }}:8080/ready', waitPeriod: '1m' };
  const given = parseManifest({
    ...{ apiVersion: 'noderoll.dev/v1', kind: 'CycleNodeRequest', clusterName: 'prod' },
    spec: {
      ...{ nodeNames: ['i-0a'], after: 'first', healthChecks: [check] },
      preTerminationChecks: [{ triggerEndpoint: check.endpoint, healthCheck: check }],
      cycleSettings: {
        ...{ concurrency: 3, podSurge: true, cyclingTimeout: '1s', onGateFailure: 'Rollback' },
        maintenanceWindows: ['0 22 * * 6 for 6h in UTC'],
        steps: [{ nodes: 1, soak: '1h', approve: true }],
        gates: [{ name: 'p99', cloudWatch: { alarms: ['p99'] } }],
      },
    },
  });

  const { manifest, notModelled } = forRehearsal(given, snapshot);

  expect(manifest.clusterName).toBeUndefined();
  expect(manifest.spec).toEqual({
    nodeNames: ['a'],
    cycleSettings: { concurrency: 3, podSurge: true, steps: [{ nodes: 1 }], gates: [], gateInterval: '1s' },
  });
  expect(notModelled.flatMap(({ names }) => names)).toEqual([
    ...['healthChecks', 'preTerminationChecks', 'p99'],
    ...['The maintenance window', 'Cycle first', 'Approval'],
  ]);
});

describe('a cycle that stands still', () => {
  const some = { pod: 'shop/web-1-a', more: 0 };
  const held = {
    node: 'a',
    reason: { kind: 'budget', ...some, budget: 'shop/web', needed: 1, healthy: 1, expected: 1 },
  };
  const launch = { reason: { kind: 'launch', group: 'workers', instances: 1 } };
  const timed = { node: 'b', reason: { kind: 'pods-last-ready', ...some } };

  test('is believed soonest for a wait that names its cause, and last beside one that ends by itself', () => {
    const looks = (...waits) =>
      looksToConfirm(
        cycle({ nodes: waits.map(({ reason }, at) => nodeStatus(at, { phase: 'Draining', reasons: [reason] })) }),
      );
    expect(looks(held)).toBeLessThan(looks(launch));
    expect(looks(held, launch)).toBe(looks(launch));
    expect(looks(launch)).toBeLessThan(looks(held, timed));
  });

  test('is blocked by that cause alone, with its mend and the timeout that was asked for', () => {
    const blockers = blockersOf([launch, held, { ...held, node: 'b' }], requestOf({ cyclingTimeout: '45m' }));
    expect(blockers).toMatchObject([{ kind: 'budget', nodes: ['a', 'b'], timeoutMs: 45 * MINUTE }]);

    const report = { name: 'roll', groups: ['workers'], outcome: 'Blocked', progress: { done: 1, total: 3 }, blockers };
    const lists = {
      outages: [{ workload: 'Pod shop/\u001b[2Jx', recovered: false }],
      pending: [],
      findings: [],
      notModelled: [],
    };
    const { lines } = renderRehearsal(
      { ...report, ...lists, copy: { nodes: 3, pods: 9 } },
      { width: Infinity, colour: false },
    );
    expect(lines.join('\n')).toMatch(
      /Blocked: shop\/web-1-a: budget shop\/web .*\n.* at a.* for 45m, and then fail.\n {2}Mend: .*Add a replica/,
    );
    expect(lines.join('\n')).not.toContain('\u001b');
    expect(lines.at(-1)).toBe('This cycle would fail. Only the copy was changed.');
  });
});

describe('the estimate', () => {
  const departures = (pods: number) =>
    range(pods).map(() => ({ namespace: 'shop', labels: { app: 'web' }, node: 'a' }));
  const estimate = (pods: number, options = {}) =>
    estimateAtRealSpeed(requestOf(options), snapshot, { total: 1, departures: departures(pods), forced: 0 });

  test("is the plan's while budgets keep up", () => expect(estimate(1).estimate.ms).toBe(5 * MINUTE));

  test('follows a budget whose pods move in turns, at the 40 s that they took to start', () => {
    expect(estimate(12)).toMatchObject({ estimate: { ms: 3 * MINUTE + 12 * 50_000 }, findings: [] });
    expect(estimate(12, { cyclingTimeout: '5m' }).findings).toMatchObject([{ kind: 'timeout' }]);
  });
});

test.each([
  ['rehearse --from -', /No nodes are named/],
  ['rehearse web --from -', /has no group web. It has workers/],
  ['rehearse workers --from /no/such/file', /cannot be read: no such file/],
  ['rehearse workers --from - --kubeconfig x', /reads no cluster/],
  ['rehearse workers --group-label pool', /goes with --from/],
  ['rehearse workers --cluster prod', /choose the cluster with --context/],
  ['snapshot -o - --kubeconfig /dev/null --context prod', /no context named "prod"/],
  ['snapshot workers', /--output/],
])('noderoll %s is refused before anything starts', async (line, message) => {
  const { code, stderr } = await invoke(line.split(' '), { stdin: printed(...OBJECTS) });
  expect(stderr).toMatch(message);
  expect(code).toBe(2);
});
