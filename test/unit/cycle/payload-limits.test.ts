import { randomBytes, randomUUID } from 'node:crypto';
import { windowOf } from '../../../model/plan/estimate';
import { toCycleRequest } from '../../../model/input';
import { openLedger } from '../../../model/cycle/ledger';
import { placedPodsOf } from '../../../model/cycle/placed-pods';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import {
  fittingLines,
  fittingProgress,
  fittingWorkloads,
  MAX_TARGETS,
  MAX_WINDOW,
  whyTooLarge,
} from '../../../model/cycle/payload-limits';
import { waiting } from '../../../model/status/progress';
import { Cycle } from '../../../workflows/cycle/cycle';
import { pack, unpack } from '../../../workflows/cycle/carried-state';
import { statusOf } from '../../../workflows/cycle/status';
import { manifest } from '../input/support';

jest.mock('@temporalio/workflow', () => ({
  workflowInfo: () => ({ workflowId: 'cycle/prod/largest' }),
  proxyLocalActivities: () => ({}),
}));

const PAYLOAD_LIMIT = 2 * 1024 * 1024;
const noise = (length) => randomBytes(length).toString('hex').slice(0, length);
const many = (length, make) => Array.from({ length }, (_, at) => make(at));
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
const group = noise(65);
const targetsOf = (amount, nameLength = 60) =>
  many(amount, () => ({ instanceId: `i-${noise(17)}`, name: noise(nameLength), group, zone: 'ap-southeast-2a' }));

test.each([
  [MAX_TARGETS, 60, undefined],
  [0, 60, undefined],
  [MAX_TARGETS + 1, 20, '5001 nodes are selected, and a cycle takes 5000. Split the request by group or selector.'],
  [3000, 200, expect.stringContaining('a cycle takes 2500 with names so long')],
])('%i targets with names of %i characters', (amount, nameLength, refusal) => {
  expect(whyTooLarge(targetsOf(amount, nameLength))).toEqual(refusal);
});

test('an ordinary window keeps all that a node has to say, and a wide one what matters most', () => {
  const workloads = many(110, (at) => ({ uid: String(at), title: 'ReplicaSet a/b', ready: 200, readyHere: at }));
  const lines = many(6, () => noise(150));
  expect([fittingWorkloads(workloads, 25).length, fittingLines(lines, 25)]).toEqual([110, lines]);
  expect(fittingWorkloads(workloads, MAX_WINDOW).map(({ readyHere }) => readyHere)).toEqual([
    109, 108, 107, 106, 105, 104,
  ]);
  expect(fittingLines(lines, MAX_WINDOW)).toEqual([lines[0]]);
});

test('the largest cycle fits in payloads, with the widest window blocked and full nodes of the longest names', () => {
  const request = toCycleRequest(manifest({ cycleSettings: { concurrency: '100%' } }));
  const selected = targetsOf(MAX_TARGETS);
  const { width } = windowOf(request, MAX_TARGETS);
  const unhealthy = () => many(3, () => ({ pod: noise(60), state: 'Pending', why: noise(240) }));
  const reason = () => ({
    kind: 'budget',
    pod: noise(90),
    more: 9,
    budget: noise(90),
    needed: 9,
    healthy: 9,
    unhealthy: unhealthy(),
  });
  const progress = () => fittingProgress(waiting(...many(6, reason)), width);
  const workload = () => ({ uid: randomUUID(), title: noise(330), ready: 1000, readyHere: 1 });
  const times = { since: Date.now(), timesOutAt: Date.now(), deadline: Date.now() };
  const retiring = ({ instanceId }) => ({
    is: 'retiring',
    replacement: { instanceId: `i-${noise(17)}`, zone: 'ap-southeast-2a' },
    told: { paused: false, timeoutMs: 1_800_000, withdrawn: false },
    report: { instanceId, step: 'Draining', ...times, ...progress(), paused: false, answered: 0 },
  });
  const ids = selected.map(({ instanceId }) => instanceId);
  const ledger = openLedger({ name: group, members: [] }, ids, 'Surge');
  ledger.spares = targetsOf(width).map(({ name, ...spare }) => ({ ...spare, nodeName: name, waitingFor: noise(100) }));
  const unready = Object.fromEntries(ledger.spares.map(({ instanceId }) => [instanceId, { since: Date.now() }]));
  const podsOf = (owner) => [
    { owner, trouble: 'Unschedulable' },
    { owner, nodeName: 'target' },
  ];
  const placedPods = placedPodsOf(many(MAX_TARGETS, () => podsOf({ uid: randomUUID() })).flat(), new Set(['target']));
  const cycle = Cycle.begin({ ...DEFAULT_SETTINGS, cluster: 'prod' });
  cycle.add(selected.map((each, at) => ({ ...each, state: at < width ? retiring(each) : { is: 'waiting' } })));
  Object.assign(cycle.state, {
    request,
    placedPods,
    groups: [{ ledger, unready }],
    slots: selected.slice(0, width).map(({ instanceId, name }) => ({
      ...{ instanceId, nodeName: name, ...progress() },
      workloads: fittingWorkloads(many(110, workload), width),
    })),
    notes: many(100, () => noise(300)),
  });

  const sizes = {
    survey: bytesOf([selected, ledger, placedPods]),
    watchlist: bytesOf([ledger, cycle.state.slots, ids.slice(0, width)]),
    status: bytesOf(statusOf(cycle)),
    carried: pack(cycle.state).length,
  };

  expect(width).toBe(MAX_WINDOW);
  expect(Object.entries(sizes).filter(([, size]) => size > 0.9 * PAYLOAD_LIMIT)).toEqual([]);
  expect(unpack(pack(cycle.state))).toEqual(cycle.state);
});
