import { range } from 'es-toolkit';
import { parse, stringify } from 'yaml';
import { readSnapshot, writeSnapshot } from '../../../model/rehearsal/file';
import { machinesFromAws } from '../../../model/rehearsal/groups';
import { KINDS } from '../../../model/rehearsal/objects';
import { loadScenario } from '../../../sandbox/scenario';
import { budget, containers, node, ownedBy, pod, printed, replicaSet, snapshotOf } from './fixtures';

const SECRET = 'hunter2';
const OBJECTS = [node(), replicaSet(), pod(), budget()];
const omissions = ({ notModelled }) => Object.fromEntries(notModelled.map(({ kind, names }) => [kind, names]));

describe('what a snapshot holds', () => {
  const secretive = {
    containers: containers({
      ...{ image: SECRET, command: [SECRET], args: [SECRET], env: [{ name: 'A', value: SECRET }] },
      livenessProbe: { httpGet: { host: SECRET } },
    }),
    volumes: [
      { name: 'keys', secret: { secretName: SECRET } },
      { name: 'host', hostPath: { path: SECRET } },
    ],
    serviceAccountName: SECRET,
  };
  const annotations = { note: SECRET, 'noderoll.dev/surge': SECRET, 'karpenter.sh/do-not-disrupt': 'true' };

  test('is no Secret, ConfigMap, environment, command, image or foreign annotation', () => {
    const text = writeSnapshot(
      snapshotOf(
        node(),
        replicaSet({ metadata: { annotations }, spec: secretive }),
        pod('web-1-a', { metadata: { annotations }, spec: secretive, status: { message: SECRET } }),
        ...['Secret', 'ConfigMap'].map((kind) => ({
          apiVersion: 'v1',
          kind,
          metadata: { name: SECRET },
          data: { SECRET },
        })),
      ),
    );
    expect(text).not.toContain(SECRET);
    expect(text).toContain('karpenter.sh/do-not-disrupt');
  });

  test('is no more when somebody has written more into the file', () => {
    const snapshot = snapshotOf(...OBJECTS);
    Object.assign(snapshot.workloads[0].template, { annotations, spec: secretive });
    expect(JSON.stringify(readSnapshot(writeSnapshot(snapshot), 'edited.yaml'))).not.toContain(SECRET);
    expect(() => readSnapshot(stringify({ ...snapshot, manifests: [] }), 'edited.yaml')).toThrow(/manifests/);
  });

  test('reads back as it was written, here and in the sandbox', async () => {
    const snapshot = snapshotOf(node('a', { labels: { version: '1.10', on: 'true' } }), replicaSet(), pod(), budget());
    const text = writeSnapshot(snapshot);
    expect(readSnapshot(text, 'snapshot.yaml')).toEqual(snapshot);
    expect(await loadScenario(parse(text))).toMatchObject({
      region: 'eu-west-1',
      nodes: [{ labels: { version: '1.10' } }],
    });
  });

  test("gives successors what admission added to the workload's pods", () => {
    const term = { topologyKey: 'zone', matchLabelKeys: ['hash'] };
    const affinity = (matchExpressions) => ({
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ ...term, labelSelector: { matchExpressions } }],
      },
    });
    const spec = {
      containers: [...containers(), ...containers({ name: 'proxy' })],
      overhead: { cpu: '250m' },
      affinity: affinity([{ key: 'hash', operator: 'In', values: ['1'] }]),
      ...{ priorityClassName: 'gold', priority: 1000 },
    };
    const { workloads, pods, priorityClasses } = snapshotOf(node(), replicaSet(), pod('web-1-a', { spec }));
    const { template } = workloads[0];
    expect(template.spec.containers.map(({ name }) => name)).toEqual(['main', 'proxy', 'runtime-overhead']);
    expect(template.spec.affinity).toEqual(affinity([]));
    expect(template.spec.nodeName).toBeUndefined();
    expect(pods).toEqual([
      { namespace: 'shop', name: 'web-1-a', node: 'a', owner: { kind: 'ReplicaSet', name: 'web-1' }, startSeconds: 40 },
    ]);
    expect(priorityClasses).toEqual([{ name: 'gold', value: 1000 }]);
  });

  test.each([
    [[{}, { conditions: [] }], undefined],
    [[{ conditions: [] }, { conditions: [] }], 'unready'],
  ])('makes successors unready only if no pod is Ready: %j', (statuses, state) => {
    const pods = statuses.map((status, at) => pod(`web-1-${at}`, { status }));
    expect(snapshotOf(node(), replicaSet(), ...pods).workloads[0].template.state).toBe(state);
  });

  test('keeps a finished pod only under a budget, and no pod that is shutting down', () => {
    const status = { phase: 'Succeeded', conditions: [] };
    const { pods } = snapshotOf(
      ...[node(), replicaSet(), budget(), pod('counted', { status })],
      pod('done', { status, metadata: { labels: {} } }),
      pod('leaving', { metadata: { deletionTimestamp: '2026-03-01T12:01:00Z' } }),
    );
    expect(pods.map(({ name, state }) => [name, state])).toEqual([['counted', 'completed']]);
  });

  test("names what it cannot model, and keeps the figures of a budget over an operator's pods", () => {
    const metadata = ownedBy('StatefulSet', 'kafka', 'apps.example.com/v1');
    const spec = { schedulerName: 'volcano', volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'log' } }] };
    const hook = (name, resource) => ({
      ...{ apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration', metadata: { name } },
      webhooks: [{ clientConfig: { url: `https://${SECRET}` }, rules: [{ resources: [resource] }] }],
    });
    const snapshot = snapshotOf(
      node(),
      pod('kafka-0', { metadata, spec }),
      budget(),
      hook('drain', 'pods/eviction'),
      hook('tls', 'ingresses'),
    );
    expect(omissions(snapshot)).toMatchObject({
      webhooks: ['drain'],
      operators: ['StatefulSet shop/kafka'],
      schedulers: ['StatefulSet shop/kafka'],
      'unknown-volumes': ['shop/log'],
    });
    expect(snapshot.budgets[0].spec).toEqual({ selector: budget().spec.selector, minAvailable: 2 });
    expect(JSON.stringify(snapshot)).not.toContain(SECRET);
  });
});

describe("a group's new nodes", () => {
  const taints = [{ key: 'dedicated', effect: 'NoSchedule' }];

  test('are like its smallest, without what only some nodes have', () => {
    const cordon = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
    const odd = node('b', {
      cpu: '2',
      labels: { debug: 'yes' },
      spec: { taints: [...taints, cordon, { ...taints[0], key: 'x' }] },
    });
    const snapshot = snapshotOf(node('a', { spec: { taints: [...taints, cordon] } }), odd, replicaSet(), pod());
    expect(snapshot.groups[0].newNodes).toEqual({
      labels: { 'eks.amazonaws.com/nodegroup': 'workers' },
      taints,
      allocatable: odd.status.allocatable,
    });
    expect(omissions(snapshot)['mixed-sizes']).toEqual(['workers']);
  });

  test('are like those that are up to date, where AWS says which are', () => {
    const members = ['a', 'b', 'c'].map((id) => ({ instanceId: `i-0${id}`, zone: 'eu-west-1b', state: 'InService' }));
    const lists = { sources: [], suspended: [], targetGroups: ['arn'], classicBalancers: [], tags: {} };
    const group = { name: 'asg', min: 3, max: 5, zones: ['eu-west-1a'], members, hasWarmPool: true, ...lists };
    const nodes = [node('a', { cpu: '2' }), node('b', { cpu: '8' })].map((each) => KINDS.Node.schema.parse(each));
    const machines = machinesFromAws(nodes, [{ group, stale: new Set(['i-0a']) }]);
    expect(machines.groups).toMatchObject([
      { zones: ['eu-west-1a', 'eu-west-1b'], choosesZones: true, newNodes: { allocatable: { cpu: '8' } } },
    ]);
    expect(machines.nodes.map(({ stale }) => stale)).toEqual([true, false]);
    expect(omissions(machines)).toEqual({ unjoined: ['i-0c'], balancers: ['asg'] });
  });
});

describe('a file', () => {
  const yaml = printed(...OBJECTS);
  const list = { apiVersion: 'v1', kind: 'List', items: OBJECTS };

  test.each([
    ['JSON', JSON.stringify(list, null, 4)],
    ['indented lists', stringify(list, { aliasDuplicateObjects: false })],
    ['a document for each object', OBJECTS.map((each) => stringify(each)).join('---\n')],
    ['two lists joined with >>', printed(...OBJECTS.slice(0, 2)) + printed(...OBJECTS.slice(2))],
    ['a byte-order mark and CRLF', `\uFEFF${yaml.replaceAll('\n', '\r\n')}`],
    ['UTF-16, as PowerShell writes it', Buffer.from(`\uFEFF${yaml}`, 'utf16le')],
  ])('gives the same with %s', (_, text) => {
    expect(readSnapshot(text, 'other')).toEqual(readSnapshot(yaml, 'plain'));
  });

  const stored = (changes) => stringify({ ...snapshotOf(...OBJECTS), ...changes }, { aliasDuplicateObjects: false });

  test.each([
    ['nothing', '', /is no snapshot, and holds no Node.*\nkubectl get -A -o yaml nodes,pods,/],
    ['pods without their workloads', printed(node(), pod()), /holds no ReplicaSet/],
    ['nodes of no group', printed({ ...node(), metadata: { name: 'a' } }, replicaSet(), pod()), /--group-label/],
    ['a bad value', printed(node('a', { cpu: 'many' }), pod()), /line 3: Node.status.allocatable.cpu: .*500m/],
    ['broken YAML', yaml.replace('phase: Running', 'phase: [Running'), /line \d\d: is not valid YAML/],
    ['a later version', stored({ version: 2, more: 1 }), /version 2, and this noderoll reads 1; upgrade/],
    ['a region that is an address', stored({ region: 'example.com/' }), /region: .*the name of a region/],
    ['a name that is a path', stored({ namespaces: [{ name: '../secrets' }] }), /namespaces\[0\].name/],
    [
      'a pod on no known node',
      stored({ nodes: [{ ...snapshotOf(...OBJECTS).nodes[0], name: 'b' }] }),
      /is on node a, which/,
    ],
    ['too many nodes', printed(...range(251).map((at) => node(String(at)))), /more than 250 nodes/],
    ['too many replicas', printed(node(), replicaSet({ replicas: 7501 }), pod()), /more than 7500 pods/],
  ])('is refused for %s', (_, text, message) => {
    expect(() => readSnapshot(text, 'file')).toThrow(message);
  });

  test("takes its nodes' groups from the label that is named", () => {
    const text = printed(node('a', { labels: { pool: 'blue' } }), node('b'), replicaSet(), pod());
    expect(readSnapshot(text, 'file', 'pool').nodes.map(({ group }) => group)).toEqual(['blue', undefined]);
  });
});
