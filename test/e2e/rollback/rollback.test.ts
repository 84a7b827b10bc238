import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { renderMarkdown } from '../../../cli/report/markdown';
import { HOUR } from '../../../model/runtime/duration';
import { BAD_IMAGE, isHealthy, runsOn } from '../../../sandbox';
import { shippedPolicy } from '../../support/permissions';
import { useRig } from '../../support/rig';
import { CLI } from '../../support/workers';
import { windowBetween } from '../schedule/support';

const rig = useRig();
const OLD_IMAGE = 'ami-00000000000000001';
const ONE_ZONE = { zones: ['us-east-1a'] };

beforeAll(
  () =>
    void rig.identity.policy.Statement.push(...shippedPolicy('rollback', { cluster: 'sandbox', queue: '*' }).Statement),
);

const cli = async (...args) =>
  (await promisify(execFile)(process.execPath, [CLI, ...args], { env: rig.sandbox.env })).stdout;
const ec2 = (action, params) => rig.sandbox.aws.call('ec2', action, params);
const described = async ({ name }) =>
  (await rig.sandbox.aws.call('autoscaling', 'DescribeAutoScalingGroups', { AutoScalingGroupNames: [name] }))
    .AutoScalingGroups[0];
const imagesOf = ({ name }) => rig.sandbox.aws.group(name).instances.map(({ image }) => image);
const pinTagsOf = ({ name }) => Object.keys(rig.sandbox.aws.group(name).tags).filter((key) => key.includes('/pin/'));
const allowing = (stage) => ({ podsCrash: true, changed: { [stage.name]: pinTagsOf(stage) } });
const nodeOn = (stage, image) =>
  rig.sandbox.nodesOf(stage.name).filter(({ instanceId }) => rig.sandbox.aws.instance(instanceId).image === image);

async function rollBack(stage, id, options = {}) {
  return stage.result((await rig.noderoll.rollback(id, options)).id);
}

/** Crashes some pods, and waits until Kubernetes refuses to evict even those. */
async function crash(stage, match) {
  rig.sandbox.kubelets.when((pod, node) => pod.metadata.namespace === stage.name && match(pod, node), {
    state: 'crashing',
  });
  await stage.until('the budget is exhausted', () => {
    const { currentHealthy, desiredHealthy } = rig.sandbox.cluster.budgets.get(`${stage.name}/web`).status;
    return currentHealthy < desiredHealthy;
  });
}

test.concurrent('a rollback stops a cycle that has claimed no group yet, and pins nothing', async () => {
  const stage = await rig.stage('early', { nodes: 1 });
  await rig.sandbox.publishImage(stage.name);
  const audit = await stage.audit();
  const id = await stage.start({ windows: [windowBetween(Date.now() + HOUR, Date.now() + 2 * HOUR)] });

  expect(await cli('rollback', stage.name, '--dry')).toContain('has changed no group yet, so it would only be aborted');
  expect((await rig.noderoll.status(id)).endedAt).toBeUndefined();
  expect(await cli('rollback', stage.name)).toContain(`Aborted ${id} before it had changed a group`);

  expect(await rig.noderoll.status(id)).toMatchObject({ phase: 'Aborted', rollbackId: `${id}:rollback` });
  expect([imagesOf(stage), pinTagsOf(stage)]).toEqual([[OLD_IMAGE], []]);
  await expect(rig.noderoll.rollback(id)).rejects.toThrow('has changed no group');
  expect((await audit.assert()).replaced).toEqual([]);
});

test.concurrent('a failing gate rolls back the canary alone, past the budget that it has exhausted', async () => {
  const stage = await rig.stage('gated', { nodes: 2, ...ONE_ZONE });
  const [first] = (await rig.noderoll.plan({ groups: [stage.name] })).nodes;
  await stage.addApp('web', { replicas: 3, on: first.name });
  const image = await rig.sandbox.publishImage(stage.name);
  const audit = await stage.audit();
  const options = {
    name: stage.name,
    groups: [stage.name],
    canary: 1,
    soak: '1h',
    gateInterval: '1s',
    onGateFailure: 'Rollback',
  };
  const { id } = await rig.noderoll.cycle(options, { reason: 'CHG-12' });
  await stage.statusWhen(id, ({ nodes }) => nodes.some(({ phase }) => phase === 'Done'));
  const [canary] = nodeOn(stage, image);

  await crash(stage, runsOn(image));

  const { phase, rollbackId } = await stage.result(id);
  expect([phase, await stage.result(rollbackId)]).toMatchObject([
    'Failed',
    { phase: 'Successful', nodes: [{ name: canary.name }] },
  ]);
  expect((await audit.assert(allowing(stage))).replaced).toEqual([first.name]);
  expect([imagesOf(stage), (await described(stage)).LaunchTemplate.Version]).toEqual([[OLD_IMAGE, OLD_IMAGE], '1']);
  await stage.until('the pods are back', () => stage.pods().filter(isHealthy).length === 3);

  const ticket = renderMarkdown(await rig.noderoll.report(id));
  expect(ticket).toContain('- **Started by:** tester\n- **Reason:** CHG-12');
  expect(ticket).toContain(
    `| ${first.instanceId} | ${OLD_IMAGE} | gated v1 | ${canary.instanceId} | ${image} | gated v2 |`,
  );
  expect(ticket).toMatch(/\| new-nodes \| fail \|/);
  expect((await rig.noderoll.report(rollbackId)).startedBy.by).toBe('gate new-nodes');
});

test.concurrent('a rollback stops a running cycle, whose healing the broken pods would block', async () => {
  const stage = await rig.stage('running', { nodes: 2, ...ONE_ZONE });
  const [first, second] = (await rig.noderoll.plan({ groups: [stage.name] })).nodes;
  await stage.addApp('web', { replicas: 3, on: first.name });
  await stage.block(second);
  const image = await rig.sandbox.publishImage(stage.name);
  const audit = await stage.audit();
  const id = await stage.start();
  await stage.statusWhen(id, ({ nodes }) => nodes[1]?.blocked);
  // One pod stays Ready on the extra instance. Only those on the other new node can make room for its eviction.
  const hosts = new Set(stage.pods('web').map(({ spec }) => spec.nodeName));
  const extra = nodeOn(stage, image).find(({ name }) => !hosts.has(name));
  await rig.sandbox.addDeployment({ ...stage.here, name: 'spare', on: extra.name, labels: { tier: 'web' } });
  const selector = { matchLabels: null, matchExpressions: [{ key: 'app', operator: 'In', values: ['web', 'spare'] }] };
  await rig.sandbox.kube.patch(`/apis/policy/v1/namespaces/${stage.name}/poddisruptionbudgets/web`, {
    spec: { selector },
  });
  await crash(stage, (pod, node) => pod.metadata.labels.app === 'web' && runsOn(image)(pod, node));

  const rollback = await rollBack(stage, id, { reason: 'errors' });

  expect(rollback).toMatchObject({ phase: 'Successful', progress: { total: 1 } });
  expect(await stage.result(id)).toMatchObject({
    phase: 'Aborted',
    message: 'Aborted by tester: errors',
    rollbackId: rollback.id,
  });
  expect((await audit.assert(allowing(stage))).replaced).toEqual([first.name]);
  expect(imagesOf(stage)).toEqual([OLD_IMAGE, OLD_IMAGE]);
});

// It runs alone: the worker reads several groups in one call, so its lag would hide another test's new group.
test('an ended cycle of a mixed policy is rolled back, and the pin is kept to until it is lifted', async () => {
  const stage = await rig.stage('mixed', { nodes: 1, ...ONE_ZONE });
  const { name } = stage;
  rig.sandbox.aws.setSwitches({ omittedOverrides: 'dropped', instanceVersion: 'alias' }, name);
  const LaunchTemplateSpecification = { LaunchTemplateName: name, Version: '$Latest' };
  const Overrides = [{ InstanceType: 'm5.4xlarge' }, { InstanceType: 'c5.4xlarge', LaunchTemplateSpecification }];
  const mix = () =>
    stage.autoscaling('UpdateAutoScalingGroup', {
      MixedInstancesPolicy: { LaunchTemplate: { LaunchTemplateSpecification, Overrides } },
    });
  await mix();
  const policy = JSON.stringify((await described(stage)).MixedInstancesPolicy);
  await rig.sandbox.publishImage(name);
  const { id } = await stage.cycle();
  const nodeGroup = {
    apiVersion: 'noderoll.dev/v1',
    kind: 'NodeGroup',
    metadata: { name },
    spec: { nodeGroupName: name },
  };
  const verdict = async () => (await rig.noderoll.schedules.preview({ name, manifests: [nodeGroup] })).verdicts[0];
  rig.sandbox.aws.setTimings({ readLagMs: [0, 1500] }, name);

  expect(await cli('rollback', name)).toMatch(
    /Pinned mixed to version 1 of launch template mixed, from version 2. Replaced 1 node/,
  );

  rig.sandbox.aws.setTimings({ readLagMs: 0 }, name);
  expect([imagesOf(stage), JSON.stringify((await described(stage)).MixedInstancesPolicy)]).toEqual([
    [OLD_IMAGE],
    policy.replaceAll('$Latest', '1'),
  ]);
  await expect(rig.noderoll.rollback(id)).rejects.toThrow('nothing to roll back');
  await expect(rig.noderoll.rollback(`${id}:rollback`)).rejects.toThrow('is itself a rollback');
  expect(await rig.noderoll.unpin(name, { dry: true })).toMatchObject({ acceptsRejected: true });

  // As Terraform would.
  await mix();
  expect(await verdict()).toMatchObject({ state: 'halted', message: expect.stringContaining('rejected') });
  expect(await stage.cycle({ name: 'again' })).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('rejected'),
  });

  expect(await rollBack(stage, id)).toMatchObject({ phase: 'Successful', progress: { total: 0 } });
  await rig.sandbox.publishImage(name);
  expect((await rig.noderoll.groups({ groups: [name] })).groups[0].pins).toMatchObject([{ holds: true, unpinned: 3 }]);
  expect(await cli('rollback', '--unpin', name)).toContain('now launches $Latest (version 3)');
  expect([JSON.stringify((await described(stage)).MixedInstancesPolicy), pinTagsOf(stage)]).toEqual([policy, []]);
  expect(await verdict()).toMatchObject({ state: 'would-start' });
});

test.concurrent('an instance of the rejected version that never joined is replaced too', async () => {
  const stage = await rig.stage('unjoined', { nodes: 1, ...ONE_ZONE });
  await rig.sandbox.publishImage(stage.name, BAD_IMAGE);
  const { id } = await stage.cycle({ strategy: 'TerminateFirst', scaleUpTimeout: '2s' });
  await stage.until('it is in service', () => stage.newcomers()[0]?.lifecycleState === 'InService');

  const { id: rollbackId } = await rig.noderoll.rollback(id);
  await stage.result(rollbackId);

  await stage.until('a good node has joined', () => nodeOn(stage, OLD_IMAGE).length === 1);
  expect(imagesOf(stage)).toEqual([OLD_IMAGE]);
});

test.concurrent.each(
  [
    [
      'several',
      /ran versions 1 and 2 .*--rollback-to VERSION/,
      async (stage) => {
        await rig.sandbox.publishImage(stage.name);
        await stage.autoscaling('UpdateAutoScalingGroup', { MaxSize: 2, DesiredCapacity: 2 });
        await stage.until('it has joined', () => rig.sandbox.nodesOf(stage.name).length === 2);
      },
    ],
    [
      'version',
      /Version 1 .* does not exist any more/,
      async ({ name: LaunchTemplateName }) => {
        await rig.sandbox.publishImage(LaunchTemplateName);
        await ec2('ModifyLaunchTemplate', { LaunchTemplateName, DefaultVersion: '2' });
        await ec2('DeleteLaunchTemplateVersions', { LaunchTemplateName, Versions: ['1'] });
      },
    ],
    [
      'image',
      /ami-0123, which has been deregistered/,
      () => ec2('DeregisterImage', { ImageId: 'ami-0123' }),
      'ami-0123',
    ],
    ['ssm', /SSM parameter \/aws\/service\/node/, () => undefined, 'resolve:ssm:/aws/service/node'],
    [
      'role',
      /deploy\/iam\/rollback.json/,
      async (stage) => {
        const { LaunchTemplateId } = (await described(stage)).LaunchTemplate;
        rig.sandbox.aws.faults.inject(
          'denied',
          ({ params }) => params.DryRun && params.LaunchTemplate?.LaunchTemplateId === LaunchTemplateId,
        );
      },
    ],
  ].map(([name, words, spoil, image = OLD_IMAGE]) => ({ name, words, spoil, image })),
)(
  'a cycle that could not be rolled back is blocked, and changes nothing: $name',
  async ({ name, words, spoil, image }) => {
    await rig.sandbox.aws.call('ssm', 'PutParameter', { Name: '/aws/service/node', Value: OLD_IMAGE, Overwrite: true });
    const stage = await rig.stage(`no-${name}`, { nodes: 1, image, ...ONE_ZONE });
    await spoil(stage);
    await rig.sandbox.publishImage(stage.name);
    const options = { groups: [stage.name], canary: 1, onGateFailure: 'Rollback' };

    const { findings } = await rig.noderoll.plan(options);

    expect(findings).toMatchObject([
      { severity: 'blocker', kind: 'no-rollback', message: expect.stringMatching(words) },
    ]);
    expect(await stage.cycle(options)).toMatchObject({
      phase: 'Failed',
      message: findings[0].message,
      progress: { total: 0 },
    });
    if (name === 'several') expect((await rig.noderoll.plan({ ...options, rollbackTo: 1 })).findings).toEqual([]);
  },
);
