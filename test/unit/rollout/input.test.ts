import { stringify } from 'yaml';
import { parseRolloutManifest, readAnyManifests, toRolloutSpec } from '../../../model/input';
import { rolloutPlanOf } from '../../../model/rollout/plan';
import { manifestFor } from '../../../model/rollout/rollout';
import { invoke, plan } from '../cli/fixtures';
import { manifest } from './fixtures';

const specOf = (stages, request = {}) => toRolloutSpec(parseRolloutManifest(manifest(stages, request)));
const ONE = [{ clusters: ['eu'] }];

test("a cluster's groups take the place of all of the request's", () => {
  const clusters = ['eu', { name: 'us', nodeGroupName: 'big' }];
  const { request, stages } = specOf([{ clusters, concurrency: '100%' }], { nodeGroupsList: ['small'] });
  expect(stages[0]).toMatchObject({ concurrency: 2, soakMs: 0, approve: false });
  const [eu, us] = stages[0].clusters.map((cluster) => manifestFor(request, cluster, 'june'));
  expect(eu).toMatchObject({ clusterName: 'eu', spec: { nodeGroupName: 'workers', nodeGroupsList: ['small'] } });
  expect(us.spec).toEqual({ nodeGroupsList: ['big'] });
});

test.each([
  [[], {}, 'spec.stages: has no stage'],
  [[{ clusters: [] }], {}, 'names no cluster'],
  [[{ clusters: ['eu'] }, { clusters: ['eu'] }], {}, 'spec.stages[1].clusters[0]: names eu again'],
  [
    [
      { name: 'a', clusters: ['eu'] },
      { name: 'a', clusters: ['us'] },
    ],
    {},
    'name of an earlier stage',
  ],
  [[{ clusters: ['eu/west'] }], {}, "must be a cluster's name"],
  [[{ clusters: [{ name: 'eu', nodeGroupNme: 'a' }] }], {}, 'did you mean nodeGroupName?'],
  [[{ clusters: [{ name: 'eu', nodeGroupsList: [] }] }], {}, 'names no group'],
  [[{ clusters: ['eu'], soak: '2d' }], {}, 'the units are ms, s, m and h'],
  [[{ clusters: ['eu'], soak: null }], {}, 'spec.stages[0].soak: must be a duration'],
  [[{ clusters: ['eu'], approve: null }], {}, 'must be true or false'],
  [[{ clusters: ['eu'], concurrency: 0 }], {}, 'must be a number of clusters'],
  [[{ clusters: Array.from({ length: 51 }, (_, at) => `c${at}`) }], {}, 'at most 50'],
  [ONE, { nodeGroupName: undefined }, 'spec.stages[0].clusters[0]: has no group to cycle'],
  [ONE, { nodeNames: ['a'] }, 'spec.request.nodeNames: unknown field'],
  [ONE, { maxNodeAge: '1h' }, 'spec.request.maxNodeAge: has no meaning'],
])('%j with %j is refused', (stages, request, message) => expect(() => specOf(stages, request)).toThrow(message));

test('a file reads the same however it was saved', () => {
  const text = stringify(manifest(ONE));
  const saved = Buffer.from(`\ufeff---\n${text}`.replaceAll('\n', '\r\n'), 'utf16le');
  expect(readAnyManifests(saved, 'file')).toEqual([manifest(ONE)]);
});

test('validate takes a Rollout, and names the line of a fault', async () => {
  const run = (stages) => invoke(['validate', '-f', '-'], { stdin: stringify(manifest(stages)) });
  expect((await run(ONE)).stdout).toContain('Rollout june: stage-1 (1 cluster)');
  expect((await run([{ clusters: ['eu'], soak: 5 }])).stderr).toContain('line 12: spec.stages[0].soak: 5 has no unit');
});

test.each([
  [['cycle', '-f', '-'], 'use noderoll rollout -f'],
  [['schedule', 'apply', '-f', '-'], 'noderoll rollout -f'],
  [['plan', '-f', '-', '--concurrency', '3'], 'leave out the names and flags'],
  [['rollout', '-f', '-', '-f', '-'], 'Give -f once'],
  [['freeze', '--all-clusters', '--cluster', 'eu'], 'cannot be used with'],
  [['sandbox', '--dir', 'x', '--temporal', '127.0.0.1:1'], '--temporal needs --cluster'],
])('%j is refused with no connection', async (args, message) => {
  const outcome = await invoke(args, { stdin: stringify(manifest(ONE)) });
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

describe('the plan', () => {
  const spec = specOf([
    { clusters: ['staging'], soak: '1h' },
    { clusters: ['eu', 'us', 'ap'], concurrency: 2 },
  ]);
  const groups = [{ ...plan().groups[0], template: 'workers version 2' }];
  const planWith = (fields = {}) =>
    rolloutPlanOf(
      spec,
      ['staging', 'eu', 'us', 'ap'].map((cluster) => ({ cluster, plan: plan({ groups, ...fields[cluster] }) })),
    );

  test('adds up the soaks and the turns', () => {
    expect(planWith()).toMatchObject({ estimateMs: 3 * 300_000 + 3_600_000, findings: [] });
  });

  test('warns of a first stage that would try nothing', () => {
    expect(planWith({ staging: { nodes: [] } }).findings).toMatchObject([{ kind: 'idle-stage' }]);
  });

  test('names a cluster whose worker is too old to say what its groups launch', () => {
    const { findings } = planWith({ us: { groups: plan().groups } });
    expect(findings).toMatchObject([{ severity: 'blocker', message: expect.stringMatching(/^us: .*too old/) }]);
  });
});
