import type { AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import { type Assumption, needs, open } from './assumption';
import type { Scratch } from './scratch';

const ROUNDS = 10;

async function writeTag({ account, name }: Scratch, Value: string): Promise<(group: AutoScalingGroup) => boolean> {
  const tag = { ResourceId: name, ResourceType: 'auto-scaling-group', Key: 'probe', Value, PropagateAtLaunch: false };
  await account.scaling.createOrUpdateTags({ Tags: [tag] });
  return ({ Tags = [] }) => Tags.some((each) => each.Key === tag.Key && each.Value === Value);
}

export const GROUPS: Assumption[] = [
  open('autoScalingReads', async (scratch) => {
    await scratch.addGroup();
    await scratch.settle();
    for (let round = 0; round < ROUNDS; round++) {
      const showsTag = await writeTag(scratch, String(round));
      const group = await scratch.readOnce();
      if (!group || !showsTag(group)) return 'lag';
    }
    return 'current';
  }),

  open('instanceVersion', async (scratch) => {
    await scratch.addGroup();
    await scratch.fill(1);
    const { Instances } = await scratch.readSettled();
    return /^\d+$/.test(Instances?.[0]?.LaunchTemplate?.Version ?? '') ? 'number' : 'alias';
  }),

  open('omittedOverrides', async (scratch) => {
    const template = { LaunchTemplateSpecification: { LaunchTemplateName: scratch.name, Version: '1' } };
    const Overrides = [{ InstanceType: scratch.account.instanceType }];
    const MixedInstancesPolicy = { LaunchTemplate: { ...template, Overrides } };
    await scratch.addGroup({ LaunchTemplate: undefined, MixedInstancesPolicy });
    const update = { ...scratch.group, MixedInstancesPolicy: { LaunchTemplate: template } };
    await scratch.account.scaling.updateAutoScalingGroup(update);
    return (await scratch.readSettled()).MixedInstancesPolicy?.LaunchTemplate?.Overrides?.length ? 'kept' : 'dropped';
  }),

  open('throttlingCode', needs("the account's rate limit to be used up")),
  open('expiredCodeOfEc2', needs('expired credentials')),

  {
    // A cycle tells a current read from a stale one by a tag that it has just written.
    name: 'readThatShowsTag',
    assumed: ['shows-earlier-writes'],
    async trial(scratch) {
      const { scaling } = scratch.account;
      await scratch.addGroup();
      const [InstanceId] = await scratch.fill(1);
      const readAfterTag = async (value: string) => scratch.readWhen('the tag shows', await writeTag(scratch, value));
      for (let MaxSize = 3; MaxSize < 3 + ROUNDS; MaxSize++) {
        await scaling.updateAutoScalingGroup({ ...scratch.group, MaxSize });
        if ((await readAfterTag(String(MaxSize))).MaxSize !== MaxSize) return 'misses-a-size';
      }
      await scaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true });
      const { DesiredCapacity, Instances = [] } = await readAfterTag('terminated');
      if (DesiredCapacity !== 0) return 'misses-a-decrement';
      return Instances[0]?.LifecycleState === 'InService' ? 'misses-a-termination' : 'shows-earlier-writes';
    },
  },

  {
    name: 'jsonInGroupTag',
    assumed: ['kept'],
    async trial(scratch) {
      await scratch.addGroup();
      const showsTag = await writeTag(scratch, JSON.stringify({ list: [1, 2], text: 'a/b' }).padStart(256, '['));
      return showsTag(await scratch.readSettled()) ? 'kept' : 'changed';
    },
  },

  {
    name: 'maximumBelowDesired',
    assumed: ['lowers-desired'],
    async trial(scratch) {
      await scratch.addGroup({ DesiredCapacity: 1 });
      await scratch.account.scaling.updateAutoScalingGroup({ ...scratch.group, MaxSize: 0 });
      return (await scratch.readSettled()).DesiredCapacity === 0 ? 'lowers-desired' : 'keeps-desired';
    },
  },

  {
    name: 'unknownIdInFilter',
    assumed: ['left-out'],
    async trial({ account }) {
      const Filters = [{ Name: 'instance-id', Values: ['i-00000000000000000'] }];
      return (await account.ec2.describeInstances({ Filters })).Reservations?.length ? 'listed' : 'left-out';
    },
  },
];
