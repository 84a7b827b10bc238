import { hookStage, noticeOf } from './stage';

export function queueCases(rig) {
  test.concurrent('acknowledges a test notice, sets text aside, and understands EventBridge inside SNS', async () => {
    const stage = await hookStage(rig, 'formats', { nodes: 1 });
    const [node] = stage.nodes;
    const audit = await stage.audit();
    await stage.send('plain words');
    await stage.consumed('plain words');
    await stage.consumed('"formats"');
    await stage.until('the text is logged', () => rig.worker.logged('"body":"plain words"'));
    expect(rig.worker.logged('"why":"it is not a JSON object"')).toBe(true);

    await stage.autoscaling('PutLifecycleHook', { LifecycleHookName: 'named', ...TERMINATING });
    await stage.autoscaling('DeleteLifecycleHook', { LifecycleHookName: 'noderoll-terminate' });
    const event = { source: 'aws.autoscaling', 'detail-type': 'EC2 Instance-terminate Lifecycle Action' };
    const lift = await stage.block(node);
    const action = await stage.fire(node);
    await stage.send({ Type: 'Notification', Message: JSON.stringify({ ...event, detail: noticeOf(action) }) });
    await stage.consumed(action.token);
    await lift();

    expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
    // Only the notice holds the token: the sweep would not have known it.
    expect(stage.awsCalls('RecordLifecycleActionHeartbeat').map((c) => c.params.LifecycleActionToken)).toContain(
      action.token,
    );
    await audit.assert({ desired: { formats: 0 } });
  });

  test.concurrent("never touches another cluster's instance, nor one of ours on the word of its notice", async () => {
    const [theirs, ours] = await Promise.all([
      hookStage(rig, 'theirs', { nodes: 1, ours: false }),
      hookStage(rig, 'bystander', { nodes: 1 }),
    ]);
    const audit = await ours.audit();
    const { id } = await theirs.until('a launch', () =>
      rig.sandbox.aws.group('theirs').instances.find((i) => i.lifecycleState === 'InService'),
    );
    const stranger = { instanceId: id };
    const [node] = ours.nodes;

    rig.sandbox.aws.spotInterruption(id, { queue: theirs.queue });
    const action = await theirs.fire(stranger);
    await ours.send(noticeOf({ ...action, instanceId: node.instanceId }));
    await ours.consumed(node.instanceId);
    await theirs.until('its notice is left', () => theirs.messagesAbout(action.token)[0].receiveCount > 1);

    expect(theirs.waiting(stranger)).toMatchObject([{ heartbeats: 0 }]);
    await theirs.autoscaling('DeleteLifecycleHook', { LifecycleHookName: action.hook });
    await theirs.consumed(id);
    for (const each of [stranger, node]) expect(await ours.describe(ours.idOf(each))).toBeUndefined();
    await audit.assert();
  });
}

const TERMINATING = { LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING' };
