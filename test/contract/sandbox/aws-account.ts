import { startAws } from '../../../sandbox/aws';
import { until } from '../../../sandbox/until';
import { clientsFor } from '../moto/clients';

export const IMAGE = 'ami-00000000000000001';
export const workers = { AutoScalingGroupName: 'workers' };

export function eventually(condition) {
  return until(String(condition), condition, { timeoutMs: 20_000, intervalMs: 10 });
}

/** Expects a refusal with this error name, and a message that contains the text. */
export function refused(call, name, text = '') {
  return expect(call).rejects.toMatchObject({ name, message: expect.stringContaining(text) });
}

/** A test with a simulator of its own, the SDKs, and shorthands for the group `workers`. */
export function inAccount(name, body, options = {}) {
  test.concurrent(name, async () => {
    const aws = await startAws({ bootMs: 10, shutdownMs: 10, ...options });
    try {
      await body(accountOf(aws));
    } finally {
      await aws.close();
    }
  });
}

function accountOf(aws) {
  const clients = clientsFor(aws.endpoint);
  const { scaling, ec2, sqs } = clients;
  const stops = [];
  aws.events.on('stopping', (stop) => stops.push(stop));

  /** Waits until the group has exactly this many instances, all in service, and returns their ids. */
  async function settled(count) {
    const instances = () => aws.group('workers').instances;
    await eventually(
      () => instances().length === count && instances().every((each) => each.lifecycleState === 'InService'),
    );
    return instances().map(({ id }) => id);
  }

  return {
    aws,
    ...clients,
    stops,
    settled,
    reaches: (id, state) => eventually(() => [aws.instance(id).lifecycleState, aws.instance(id).state].includes(state)),
    activities: async () => (await scaling.describeScalingActivities(workers)).Activities,
    resize: (DesiredCapacity) => scaling.setDesiredCapacity({ ...workers, DesiredCapacity }),
    terminate: (InstanceId, ShouldDecrementDesiredCapacity) =>
      scaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity }),
    bodies: (queue) => aws.messages(queue).map(({ body }) => JSON.parse(body)),

    async addGroup(size, settings = {}, data = {}) {
      const LaunchTemplateData = { ImageId: IMAGE, InstanceType: 'm5.large', ...data };
      await ec2.createLaunchTemplate({ LaunchTemplateName: 'workers', LaunchTemplateData });
      await scaling.createAutoScalingGroup({
        ...workers,
        LaunchTemplate: { LaunchTemplateName: 'workers', Version: '$Latest' },
        MinSize: 0,
        MaxSize: size + 3,
        DesiredCapacity: size,
        AvailabilityZones: aws.zones,
        ...settings,
      });
      return settled(size);
    },

    async addQueue(QueueName, Attributes?) {
      const { QueueUrl } = await sqs.createQueue({ QueueName, Attributes });
      const answer = await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['QueueArn'] });
      return { QueueUrl, arn: answer.Attributes.QueueArn };
    },

    async addHook(LifecycleHookName, transition = 'TERMINATING', settings = {}) {
      const hook = { ...workers, LifecycleHookName };
      await scaling.putLifecycleHook({
        ...hook,
        LifecycleTransition: `autoscaling:EC2_INSTANCE_${transition}`,
        ...settings,
      });
      return hook;
    },
  };
}
