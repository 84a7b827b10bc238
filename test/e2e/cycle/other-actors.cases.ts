const ONE_ZONE = { zones: ['us-east-1a'] };

export function otherActorCases(rig) {
  /** A cycle whose first node a budget holds in mid-drain, with one extra instance running. */
  async function blockedCycle(name, group = {}) {
    const stage = await rig.stage(name, { ...ONE_ZONE, ...group });
    const [first] = (await rig.noderoll.plan({ groups: [name] })).nodes;
    const unblock = await stage.block(first);
    const audit = await stage.audit();
    const id = await stage.start();
    await stage.blocked(id);
    return { stage, audit, id, unblock, waiting: stage.nodes.filter((node) => node.name !== first.name) };
  }

  test.concurrent(
    'a size that Terraform sets back stands, and a node that AWS took is not called replaced',
    async () => {
      const { stage, audit, id, unblock, waiting } = await blockedCycle('reset');
      await rig.noderoll.pause(id);
      const spared = stage.nodes.find((node) => node !== waiting[0]).instanceId;
      await stage.autoscaling('SetInstanceProtection', { InstanceIds: [spared], ProtectedFromScaleIn: true });

      await stage.autoscaling('UpdateAutoScalingGroup', { DesiredCapacity: 2, MaxSize: 2 });
      await stage.until('AWS has taken the waiting node', () => !stage.isRunning(waiting[0]));
      await rig.noderoll.resume(id);
      await unblock();

      expect(await stage.result(id)).toMatchObject({
        phase: 'Successful',
        message: 'Replaced 1 node. 1 node left the group before the cycle came to it',
        notes: [expect.stringMatching(/desired capacity of reset from 3 to 2/)],
      });
      await audit.assert({ capacityDip: { reset: 1 }, orphaned: [waiting[0].name] });
    },
  );

  test.concurrent('a larger size that Terraform sets stands', async () => {
    const { stage, audit, id, unblock } = await blockedCycle('enlarged', { nodes: 1 });

    await stage.autoscaling('UpdateAutoScalingGroup', { DesiredCapacity: 3, MaxSize: 9 });
    await unblock();

    expect(await stage.result(id)).toMatchObject({
      phase: 'Successful',
      notes: [expect.stringMatching(/desired capacity of enlarged from 2 to 3/)],
    });
    await audit.assert({ desired: { enlarged: 3 }, max: { enlarged: 9 } });
  });

  test.concurrent('tags that are removed come back', async () => {
    const { stage, audit, id, unblock } = await blockedCycle('untagged', { nodes: 1 });
    const ledger = () => rig.sandbox.aws.group('untagged').tags['noderoll.dev/ledger'];

    await removeOurTags(rig, 'untagged');

    await rig.sandbox.until('the tags are back', ledger, { timeoutMs: 30_000 });
    expect(JSON.parse(ledger())).toMatchObject({ surplus: 1, suspended: true });
    await unblock();
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful', notes: [] });
    await audit.assert();
  });

  test.concurrent('repair heals for a terminated cycle whose tags were removed', async () => {
    const { audit, id } = await blockedCycle('forgotten', { nodes: 1 });
    await rig.temporal.workflow.getHandle(id).terminate('by hand');
    await removeOurTags(rig, 'forgotten');

    expect(await rig.noderoll.repair()).toMatchObject({ complete: true, notes: [] });

    await audit.assert();
  });

  test.concurrent('a group that is deleted fails the cycle, which says so and nothing else', async () => {
    const { stage, id } = await blockedCycle('deleted');

    await stage.autoscaling('DeleteAutoScalingGroup', { ForceDelete: true });

    expect(await stage.result(id)).toMatchObject({ phase: 'Failed', message: 'Somebody deleted deleted', notes: [] });
  });
}

function removeOurTags({ sandbox }, group) {
  const keys = ['noderoll.dev/cycle', 'noderoll.dev/ledger'];
  const Tags = keys.map((Key) => ({ ResourceId: group, ResourceType: 'auto-scaling-group', Key }));
  return sandbox.aws.call('autoscaling', 'DeleteTags', { Tags });
}
