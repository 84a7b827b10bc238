import { eventually, inAccount, refused, workers } from './aws-account';

const RoleARN = 'arn:aws:iam::123456789012:role/hooks';

async function addTargetGroup({ aws, elbv2 }, drainSeconds) {
  const created = await elbv2.createTargetGroup({ Name: 'web', Protocol: 'TCP', Port: 80, VpcId: aws.vpcId });
  const { TargetGroupArn } = created.TargetGroups[0];
  const Attributes = [{ Key: 'deregistration_delay.timeout_seconds', Value: String(drainSeconds) }];
  await elbv2.modifyTargetGroupAttributes({ TargetGroupArn, Attributes });
  return TargetGroupArn;
}

describe('lifecycle hooks', () => {
  inAccount('a terminate hook notifies, and holds the instance until it is completed', async (account) => {
    const { aws, scaling, events, addGroup, addQueue, addHook, terminate, reaches, bodies } = account;
    const [id] = await addGroup(1);
    const [direct, bridged] = [await addQueue('direct'), await addQueue('bridged')];
    await events.putRule({
      Name: 'hooks',
      EventPattern: JSON.stringify({ detail: { AutoScalingGroupName: [{ prefix: 'work' }] } }),
    });
    await events.putTargets({ Rule: 'hooks', Targets: [{ Id: '1', Arn: bridged.arn }] });
    const hook = await addHook('drain', 'TERMINATING', { NotificationTargetARN: direct.arn, RoleARN });
    await terminate(id, true);
    await reaches(id, 'Terminating:Wait');

    const [{ token }] = aws.waitingHooks();
    const detail = {
      ...hook,
      EC2InstanceId: id,
      LifecycleActionToken: token,
      Origin: 'AutoScalingGroup',
      Destination: 'EC2',
    };
    expect(bodies('direct')).toMatchObject([{ Event: 'autoscaling:TEST_NOTIFICATION' }, detail]);
    expect(bodies('bridged')).toMatchObject([{ 'detail-type': 'EC2 Instance-terminate Lifecycle Action', detail }]);
    expect(aws.instance(id).state).toBe('running');

    const gone = 'No active Lifecycle Action found with';
    await refused(
      scaling.recordLifecycleActionHeartbeat({ ...hook, LifecycleHookName: 'other', InstanceId: id }),
      'ValidationError',
      `${gone} instance ID ${id}`,
    );
    const completion = { ...hook, LifecycleActionToken: token, LifecycleActionResult: 'CONTINUE' };
    await scaling.completeLifecycleAction(completion);
    await reaches(id, 'terminated');
    await refused(scaling.completeLifecycleAction(completion), 'ValidationError', `${gone} token ${token}`);
  });

  inAccount(
    'ABANDON cuts the other hooks short, and CONTINUE does not',
    async ({ aws, scaling, addGroup, addHook, terminate, reaches }) => {
      const [InstanceId] = await addGroup(1);
      const hooks = [await addHook('a'), await addHook('b'), await addHook('c')];
      await terminate(InstanceId, true);
      await scaling.completeLifecycleAction({ ...hooks[0], InstanceId, LifecycleActionResult: 'CONTINUE' });
      expect(aws.waitingHooks().map(({ hook }) => hook)).toEqual(['b', 'c']);
      await scaling.completeLifecycleAction({ ...hooks[1], InstanceId, LifecycleActionResult: 'ABANDON' });
      expect(aws.waitingHooks()).toEqual([]);
      await reaches(InstanceId, 'terminated');
    },
  );

  inAccount(
    'a retain policy parks an abandoned instance until it is terminated again',
    async ({ aws, addGroup, addHook, terminate, reaches }) => {
      const [id] = await addGroup(1, {
        InstanceLifecyclePolicy: { RetentionTriggers: { TerminateHookAbandon: 'retain' } },
      });
      await addHook('drain');
      aws.shortenHook('workers', 'drain', 0.05);
      await terminate(id, true);
      await reaches(id, 'Terminating:Retained');
      expect(aws.instance(id).state).toBe('running');
      await terminate(id, false);
      await reaches(id, 'terminated');
    },
  );

  inAccount(
    'an abandoned launch is replaced, and a continued one enters service',
    async ({ scaling, aws, addGroup, addHook, resize, settled }) => {
      await addGroup(0);
      const hook = await addHook('join', 'LAUNCHING');
      await resize(1);
      const ids = [];
      for (const LifecycleActionResult of ['ABANDON', 'CONTINUE']) {
        const { instanceId } = await eventually(() => aws.waitingHooks()[0]);
        expect(aws.instance(instanceId).lifecycleState).toBe('Pending:Wait');
        await scaling.completeLifecycleAction({ ...hook, InstanceId: instanceId, LifecycleActionResult });
        ids.push(instanceId);
      }
      expect(await settled(1)).toEqual([ids[1]]);
      expect(aws.instance(ids[0]).state).toBe('terminated');
    },
  );

  inAccount('hooks keep to the limits of the API', async ({ aws, scaling, addGroup, addHook }) => {
    await addGroup(0);
    await refused(
      addHook('a', 'TERMINATING', { HeartbeatTimeout: 29 }),
      'ValidationError',
      'greater than or equal to 30',
    );
    await refused(addHook('a b'), 'ValidationError', 'regular expression');
    const NotificationTargetARN = 'arn:aws:sqs:us-east-1:123456789012:missing';
    await refused(
      addHook('a', 'TERMINATING', { NotificationTargetARN, RoleARN }),
      'ValidationError',
      'Unable to publish test message',
    );
    await addHook('long');
    await addHook('short');
    aws.shortenHook('workers', 'short', 2);
    expect((await scaling.describeLifecycleHooks(workers)).LifecycleHooks).toMatchObject([
      { HeartbeatTimeout: 3600, GlobalTimeout: 172_800, DefaultResult: 'ABANDON' },
      { HeartbeatTimeout: 2, GlobalTimeout: 200 },
    ]);
  });
});

describe('load balancers', () => {
  inAccount('a group drains its own balancers before it starts the hook', async (account) => {
    const { aws, addGroup, addHook, terminate, reaches } = account;
    const [id] = await addGroup(1, { TargetGroupARNs: [await addTargetGroup(account, 1)] });
    await addHook('drain');
    expect(aws.targets()).toMatchObject([{ id, port: 80, state: 'serving' }]);
    await terminate(id, true);
    expect([aws.targets()[0].state, aws.instance(id).lifecycleState, aws.waitingHooks()]).toEqual([
      'draining',
      'Terminating',
      [],
    ]);
    await reaches(id, 'Terminating:Wait');
    expect(aws.targets()).toEqual([]);
  });

  inAccount('a target is named by its port, and can be registered again while it drains', async (account) => {
    const { elbv2, addGroup, terminate, stops } = account;
    const [Id] = await addGroup(1);
    const TargetGroupArn = await addTargetGroup(account, 300);
    const on = (...ports) => ({ TargetGroupArn, Targets: ports.map((Port) => ({ Id, Port })) });
    const states = async () =>
      (await elbv2.describeTargetHealth(on(80, 81, 82))).TargetHealthDescriptions.map(
        ({ TargetHealth }) => TargetHealth.State,
      );
    await elbv2.registerTargets(on(81, 82));
    await elbv2.deregisterTargets(on(undefined));
    expect(await states()).toEqual(['unused', 'healthy', 'healthy']);
    await elbv2.deregisterTargets(on(81, 82));
    await elbv2.registerTargets(on(81));
    expect(await states()).toEqual(['unused', 'healthy', 'draining']);
    await terminate(Id, true);
    expect(stops).toMatchObject([
      { cause: 'group-termination', targets: [{ state: 'serving' }, { state: 'draining' }] },
    ]);
  });

  inAccount('under ELB health checks a deregistered instance is replaced', async (account) => {
    const { elbv2, addGroup, reaches, activities } = account;
    const TargetGroupArn = await addTargetGroup(account, 0);
    const [Id] = await addGroup(1, { TargetGroupARNs: [TargetGroupArn], HealthCheckType: 'ELB' });
    await elbv2.deregisterTargets({ TargetGroupArn, Targets: [{ Id }] });
    await reaches(Id, 'terminated');
    expect((await activities()).some(({ Cause }) => Cause.includes('ELB system health check'))).toBe(true);
  });

  inAccount('a detached instance drains from a classic balancer first', async (account) => {
    const { aws, elb, scaling, addGroup, reaches } = account;
    const web = { LoadBalancerName: 'web' };
    await elb.createLoadBalancer({ ...web, Listeners: [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 80 }] });
    await elb.modifyLoadBalancerAttributes({
      ...web,
      LoadBalancerAttributes: { ConnectionDraining: { Enabled: true, Timeout: 2 } },
    });
    const [id] = await addGroup(1, { LoadBalancerNames: ['web'] });
    await scaling.detachInstances({ ...workers, InstanceIds: [id], ShouldDecrementDesiredCapacity: true });
    const health = async () =>
      (await elb.describeInstanceHealth({ ...web, Instances: [{ InstanceId: id }] })).InstanceStates[0];
    expect(await health()).toMatchObject({
      State: 'InService',
      Description: 'Instance deregistration currently in progress.',
    });
    expect(aws.instance(id).lifecycleState).toBe('Detaching');
    await eventually(() => aws.instance(id).group === undefined);
    expect((await health()).State).toBe('OutOfService');
    aws.crash(id);
    await reaches(id, 'terminated');
    expect(await health()).toBeUndefined();
  });
});

inAccount('an instance passes through the warm pool, into service and back', async (account) => {
  const { aws, scaling, addGroup, addQueue, addHook, resize, reaches, bodies, stops } = account;
  await addGroup(0, { MaxSize: 1 });
  const target = { NotificationTargetARN: (await addQueue('hooks')).arn, RoleARN };
  await addHook('join', 'LAUNCHING', target);
  await addHook('drain', 'TERMINATING', target);
  const states = [];
  async function passHook(next) {
    const { hook, instanceId } = await eventually(() => aws.waitingHooks()[0]);
    states.push(aws.instance(instanceId).lifecycleState);
    await scaling.completeLifecycleAction({
      ...workers,
      LifecycleHookName: hook,
      InstanceId: instanceId,
      LifecycleActionResult: 'CONTINUE',
    });
    await reaches(instanceId, next);
  }

  await scaling.putWarmPool({ ...workers, InstanceReusePolicy: { ReuseOnScaleIn: true } });
  await passHook('Warmed:Stopped');
  expect((await scaling.describeWarmPool(workers)).Instances).toHaveLength(1);
  expect((await scaling.describeAutoScalingGroups({})).AutoScalingGroups).toMatchObject([
    { Instances: [], WarmPoolSize: 1 },
  ]);
  await resize(1);
  await passHook('InService');
  await resize(0);
  await passHook('Warmed:Stopped');

  expect(aws.instances()).toMatchObject([{ state: 'stopped' }]);
  expect(states).toEqual(['Warmed:Pending:Wait', 'Pending:Wait', 'Warmed:Pending:Wait']);
  expect(
    bodies('hooks')
      .slice(2)
      .map((notice) => [notice.LifecycleHookName, notice.Origin, notice.Destination]),
  ).toEqual([
    ['join', 'EC2', 'WarmPool'],
    ['join', 'WarmPool', 'AutoScalingGroup'],
    ['drain', 'AutoScalingGroup', 'WarmPool'],
  ]);
  expect(stops.map(({ cause }) => cause)).toEqual(['warm-pool', 'warm-pool']);
});

describe('a retain policy in a warm pool', () => {
  const retaining = { MaxSize: 1, InstanceLifecyclePolicy: { RetentionTriggers: { TerminateHookAbandon: 'retain' } } };

  async function abandon({ aws, scaling }, hook) {
    const { instanceId: InstanceId } = await eventually(() => aws.waitingHooks()[0]);
    await scaling.completeLifecycleAction({ ...hook, InstanceId, LifecycleActionResult: 'ABANDON' });
    return InstanceId;
  }

  inAccount('parks an instance on its way back, and never draws on it', async (account) => {
    const { aws, scaling, addGroup, addHook, resize, terminate, reaches } = account;
    const [id] = await addGroup(1, retaining);
    const hook = await addHook('drain');
    await scaling.putWarmPool({ ...workers, InstanceReusePolicy: { ReuseOnScaleIn: true } });
    await resize(0);
    await abandon(account, hook);
    await reaches(id, 'Warmed:Pending:Retained');
    await resize(1);
    await eventually(() => aws.instances().some(({ lifecycleState }) => lifecycleState === 'InService'));
    expect(aws.instance(id)).toMatchObject({ lifecycleState: 'Warmed:Pending:Retained', state: 'running' });
    await terminate(id, false);
    await reaches(id, 'terminated');
  });

  inAccount('parks an instance on its way out', async (account) => {
    const { aws, scaling, addGroup, addHook, terminate, reaches } = account;
    await addGroup(0, retaining);
    const hook = await addHook('drain');
    await scaling.putWarmPool({ ...workers, PoolState: 'Running' });
    await eventually(() => aws.instances()[0]?.lifecycleState === 'Warmed:Running');
    await scaling.putWarmPool({ ...workers, MaxGroupPreparedCapacity: 0 });
    const id = await abandon(account, hook);
    await reaches(id, 'Warmed:Terminating:Retained');
    expect((await scaling.describeWarmPool(workers)).Instances).toMatchObject([{ InstanceId: id }]);
    await terminate(id, false);
    await reaches(id, 'terminated');
  });
});

describe('events', () => {
  inAccount(
    'a spot reclaim waits for no hook',
    async ({ aws, addGroup, addQueue, addHook, terminate, reaches, bodies, stops }) => {
      const [id] = await addGroup(1);
      await addQueue('notices');
      await addHook('drain');
      await terminate(id, true);
      aws.spotInterruption(id, { noticeMs: 50, queue: 'notices' });
      expect(bodies('notices')).toMatchObject([
        { 'detail-type': 'EC2 Spot Instance Interruption Warning', detail: { 'instance-id': id } },
      ]);
      await reaches(id, 'terminated');
      expect(stops).toMatchObject([{ cause: 'spot-reclaim' }]);
    },
  );

  inAccount(
    'a rule delivers only what its pattern matches',
    async ({ aws, events, addGroup, addQueue, reaches, bodies }) => {
      const [id] = await addGroup(1, { MaxSize: 1 });
      const { arn } = await addQueue('notices');
      const patterns = {
        states: { source: ['aws.ec2'], detail: { 'instance-id': [id], state: [{ 'anything-but': ['terminated'] }] } },
        health: { detail: { eventTypeCategory: ['scheduledChange'], affectedEntities: { entityValue: [id] } } },
      };
      for (const [Name, pattern] of Object.entries(patterns)) {
        await events.putRule({ Name, EventPattern: JSON.stringify(pattern) });
        await events.putTargets({ Rule: Name, Targets: [{ Id: '1', Arn: arn }] });
      }
      aws.rebalanceRecommendation(id);
      aws.scheduledMaintenance(['i-other'], new Date(0));
      aws.scheduledMaintenance(['i-other', id], new Date(0), { queue: 'notices' });
      aws.crash(id);
      await reaches(id, 'terminated');
      expect(bodies('notices').map(({ detail }) => detail.state ?? detail.startTime)).toEqual([
        'Thu, 01 Jan 1970 00:00:00 GMT',
        'shutting-down',
      ]);
      await refused(
        events.putRule({ Name: 'bad', EventPattern: '{"source":"aws.ec2"}' }),
        'InvalidEventPatternException',
      );
    },
  );
});
