import { guessedNode, homelessAmong } from '../../../model/migrate/destination';
import { aftermath, differences, limitsInTheWay } from '../../../model/migrate/findings';
import { ANYWHERE, node, pod } from '../fixtures';

const ZONE = 'topology.kubernetes.io/zone';
const ARCH = 'kubernetes.io/arch';
const TAG = 'k8s.io/cluster-autoscaler/node-template';

const group = (name, fields = {}) => ({
  ...{ name, min: 0, max: 9, desired: 0, suspended: [], tags: {}, targetGroups: [], classicBalancers: [] },
  ...fields,
});
const sides = ({ from = {}, to = {}, ratio = 1 } = {}) => ({
  sources: [group('from', { desired: 3, ...from })],
  destination: group('to', to),
  targets: [{ group: 'from' }, { group: 'from' }],
  ratio,
});
const placed = (placement, fields = {}) =>
  pod('web-1', { owner: { kind: 'ReplicaSet', uid: 'web' }, placement: { ...ANYWHERE, ...placement }, ...fields });
const said = (findings) => findings.map(({ kind, message }) => `${kind}: ${message}`);

describe('pods that cannot run in the destination', () => {
  const model = node({ name: 'new', labels: { [ZONE]: 'b', [ARCH]: 'arm64' } });
  const whyNot = (subject, { like = model, staying = [] } = {}) =>
    homelessAmong([subject], 'a', like, ['a', 'b'], staying)[0]?.why;
  const amd64 = placed({ nodeSelector: { [ARCH]: 'amd64' } });
  const notArm = { terms: [{ matchExpressions: [{ key: ARCH, operator: 'NotIn', values: ['arm64'] }] }] };

  test.each([
    [placed({}), undefined],
    [placed({ nodeSelector: { [ZONE]: 'a' } }), undefined],
    [amd64, 'selects nodes with kubernetes.io/arch=amd64'],
    [placed(notArm), 'has a node affinity that is not met there'],
    [placed({}, { requests: { cpu: 3, memory: 1 } }), 'requests more CPU than a node there has'],
    [placed({}, { requests: { cpu: 1, memory: 11 } }), 'requests more memory than a node there has'],
    [{ ...amd64, owner: undefined }, undefined],
  ])('%#', (subject, why) => expect(whyNot(subject)).toBe(why));

  test('another node that stays will do, unless it is cordoned', () => {
    const other = node({ labels: { [ARCH]: 'amd64' } });
    expect(whyNot(amd64, { staying: [other] })).toBeUndefined();
    expect(whyNot(amd64, { staying: [{ ...other, unschedulable: true }] })).toBeDefined();
  });

  test("an empty group is judged by the autoscaler's tags", () => {
    const like = guessedNode({ tags: { [`${TAG}/taint/gpu`]: 'true:NoSchedule' } }, node());
    expect(whyNot(placed({}), { like })).toBe('does not tolerate the taint gpu');
    expect(whyNot(placed({ tolerations: [{ key: 'gpu', value: 'true' }] }), { like })).toBeUndefined();
  });
});

test.each([
  [{ to: { desired: 1, max: 5 }, ratio: 2 }, []],
  [{ to: { desired: 1, max: 4 }, ratio: 2 }, [/^destination-maximum: .* from 1 to 5, .* --max-size 5$/]],
  [{ from: { suspended: ['Terminate'] } }, [/^terminate-suspended/]],
  [{ from: { targetGroups: ['web'] } }, [/^destination-balancer: from is attached to web/]],
  [{ from: { targetGroups: ['web'] }, to: { targetGroups: ['web'] } }, []],
])('the limits of %j', (situation, expected) =>
  expect(said(limitsInTheWay(sides(situation)))).toEqual(expected.map((each) => expect.stringMatching(each))),
);

test.each([
  [{ min: 3 }, [/^source-minimum: .* from 3 to 1,/, /^source-may-grow/]],
  [{ min: 1 }, [/^source-may-grow/]],
  [{ suspended: ['Launch'] }, []],
])('what becomes of a source with %j', (from, expected) =>
  expect(said(aftermath(sides({ from })))).toEqual(expected.map((each) => expect.stringMatching(each))),
);

test.each([
  [1, node({ allocatable: { cpu: 1.9, memory: 20 } }), []],
  [1, node({ allocatable: { cpu: 2, memory: 5 } }), [/^less-capacity: .* --ratio 2 would/]],
  [2, node({ allocatable: { cpu: 2, memory: 5 } }), []],
  [1, node({ labels: { [ARCH]: 'arm64' } }), [/^architecture: .* arm64, not amd64/]],
  [1, undefined, [/^destination-unseen: .* shop\/web-1, which select by pool/]],
])('how the nodes differ: %#', (ratio, sample, expected) => {
  const [old, pods] = [[node({ labels: { [ARCH]: 'amd64' } })], [placed({ nodeSelector: { pool: 'x', [ZONE]: 'a' } })]];
  expect(said(differences(sides({ ratio }), old, pods, sample))).toEqual(
    expected.map((each) => expect.stringMatching(each)),
  );
});
