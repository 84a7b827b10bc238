import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { SQS } from '@aws-sdk/client-sqs';
import { AWS_ACTIONS, KUBERNETES_RULES } from '../../../model/doctor/permissions';
import { startAws } from '../../../sandbox/aws';
import { addGroup } from '../../../sandbox/builders/groups';
import { allowGroup, renderChart, shippedPolicy } from '../../support/permissions';
import { CLI } from '../../support/workers';

const NAMES = { cluster: 'sandbox', queue: 'notices' };
const manual = readFileSync(join(__dirname, '../../../docs/security.md'), 'utf8');

describe("the chart's roles", () => {
  const grants = (rules) =>
    rules.flatMap((r) => r.verbs.map((verb) => `${verb} ${r.group}/${r.resource} in ${r.namespace ?? 'all'}`)).sort();
  const listed = (...without) =>
    grants(KUBERNETES_RULES.filter(({ feature }) => ![...without, 'podSurge'].includes(feature)));
  const withSurgeIn = (...namespaces) => {
    const rules = KUBERNETES_RULES.filter(({ feature }) => feature === 'podSurge');
    const granted = namespaces.flatMap((namespace) => grants(rules.map((rule) => ({ ...rule, namespace }))));
    return [...listed('cyclops', 'expiry'), ...granted].sort();
  };
  const rendered = async (values) =>
    grants(
      (await renderChart(values)).flatMap(({ rules = [], metadata: { namespace } }) =>
        rules.map(({ apiGroups, resources, resourceNames = [], verbs }) => ({
          ...{ group: apiGroups.join(), resource: [...resources, ...resourceNames].join(':'), verbs, namespace },
        })),
      ),
    );

  test.each([
    ['by default', {}, listed('cyclops', 'expiry')],
    ["with Cyclops' resources", { settings: { serveCyclops: true } }, listed('expiry')],
    ['with expiry', { settings: { deleteRequestsAfter: '168h' } }, listed('cyclops')],
    ['less some features', { rbac: { without: ['events', 'druid'] } }, listed('cyclops', 'expiry', 'events', 'druid')],
    [
      'and a named Secret',
      { rbac: { secrets: [{ namespace: 'etcd', name: 'ca' }] } },
      [...listed('cyclops', 'expiry'), 'get /secrets:ca in etcd'].sort(),
    ],
    ['with pod surge', { rbac: { podSurge: true } }, withSurgeIn('all')],
    ['with that in two namespaces', { rbac: { podSurge: ['shop', 'default'] } }, withSurgeIn('shop', 'default')],
    ['with that as a default', { settings: { podSurge: true }, rbac: { podSurge: ['shop'] } }, withSurgeIn('all')],
    ['or nothing', { rbac: { create: false } }, []],
  ])('grant what the worker lists, %s', async (_, values, expected) => {
    expect(await rendered(values)).toEqual(expected);
  });
});

test("the worker's policy allows what the worker lists", () => {
  const allowed = shippedPolicy('worker', NAMES).Statement.flatMap(({ Action }) => Action);
  expect(allowed.sort()).toEqual(AWS_ACTIONS.map(({ action }) => action).sort());
});

test('the manual names every permission', () => {
  const rows = manual.split('\n');
  const isMissing = (words) => !rows.some((row) => words.every((word) => row.includes(`\`${word}\``)));
  const kubernetes = KUBERNETES_RULES.map(({ resource, verbs }) => [resource, ...verbs]);
  expect([...kubernetes, ...AWS_ACTIONS.map(({ action }) => action.split(':'))].filter(isMissing)).toEqual([]);
});

describe('in an account that also holds a group and a queue of others', () => {
  let aws, config;
  const outcome = (call) =>
    call.then(
      () => 'allowed',
      ({ name }) => (/AccessDenied|Unauthorized/.test(name) ? 'denied' : name),
    );
  const instanceOf = (group) => aws.group(group).instances[0].id;

  beforeEach(async () => {
    aws = await startAws({ bootMs: 10 });
    config = { endpoint: aws.endpoint, region: aws.region };
    await addGroup({ aws, clusterName: 'sandbox' }, { name: 'ours', nodes: 1, joins: false });
    await addGroup({ aws, clusterName: 'sandbox' }, { name: 'theirs', nodes: 1, ours: false });
    await aws.call('sqs', 'CreateQueue', { QueueName: 'theirs' });
  });
  afterEach(() => aws.close());

  test("the worker's policy reaches only the cluster's", async () => {
    await aws.call('sqs', 'CreateQueue', { QueueName: 'notices' });
    const policy = shippedPolicy('worker', NAMES);
    aws.policy('test', policy);
    const [scaling, ec2, sqs] = [new AutoScaling(config), new EC2(config), new SQS(config)];
    const resize = (name) => scaling.setDesiredCapacity({ AutoScalingGroupName: name, DesiredCapacity: 1 });
    const tag = (name, Key) => ec2.createTags({ Resources: [instanceOf(name)], Tags: [{ Key, Value: '' }] });
    const changes = [
      resize,
      (name) => tag(name, 'noderoll.dev/detached-from'),
      (ResourceId) =>
        scaling.createOrUpdateTags({
          Tags: [{ ResourceId, ResourceType: 'auto-scaling-group', Key: 'a', Value: '', PropagateAtLaunch: false }],
        }),
      (name) => sqs.getQueueUrl({ QueueName: name === 'ours' ? 'notices' : name }),
      (name) =>
        scaling.terminateInstanceInAutoScalingGroup({
          InstanceId: instanceOf(name),
          ShouldDecrementDesiredCapacity: false,
        }),
      (name) => ec2.terminateInstances({ InstanceIds: [instanceOf(name)] }),
    ];

    expect(await outcome(tag('ours', 'owner'))).toBe('denied');
    expect(await outcome(ec2.deleteTags({ Resources: [instanceOf('ours')] }))).toBe('denied');
    for (const change of changes) {
      expect([await outcome(change('theirs')), await outcome(change('ours'))]).toEqual(['denied', 'allowed']);
    }
    allowGroup(policy, 'theirs');
    expect(await outcome(resize('theirs'))).toBe('allowed');
  });

  test("the policy for enrolling is enough to enroll and unenroll the cluster's groups, and no other", async () => {
    aws.policy('test', shippedPolicy('enroll', NAMES));
    const env = { ...process.env, AWS_ENDPOINT_URL: aws.endpoint, AWS_REGION: aws.region };
    const run = (...args) => promisify(execFile)(process.execPath, [CLI, ...args, '--queue-name', 'notices'], { env });
    const hooks = async () =>
      (await aws.call('autoscaling', 'DescribeLifecycleHooks', { AutoScalingGroupName: 'ours' })).LifecycleHooks;

    await run('enroll', 'ours', '--events', '--launch-hook');
    expect(await hooks()).toHaveLength(2);
    await expect(run('enroll', 'theirs')).rejects.toThrow('autoscaling:PutLifecycleHook');
    await run('unenroll', 'ours');

    expect(await hooks()).toEqual([]);
    expect((await aws.call('sqs', 'ListQueues')).QueueUrls).toEqual([expect.stringMatching(/theirs$/)]);
  });
});
