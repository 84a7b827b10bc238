import { until } from '../../../sandbox/until';
import { pick } from './pick';

export const enrolmentConversations = {
  async queues({ sqs }, note) {
    const create = (VisibilityTimeout) =>
      sqs.createQueue({ QueueName: 'notices', Attributes: { VisibilityTimeout }, tags: { a: '1' } });
    const { QueueUrl } = await create('60');
    const attributes = async () =>
      pick(
        (await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] })).Attributes,
        'QueueArn',
        'VisibilityTimeout',
        'MessageRetentionPeriod',
        'ApproximateNumberOfMessages',
        'ApproximateNumberOfMessagesNotVisible',
      );
    const receive = async () =>
      (await sqs.receiveMessage({ QueueUrl, MessageSystemAttributeNames: ['All'] })).Messages?.[0];
    await note('created again', (await create('60')).QueueUrl === QueueUrl);
    await note('created differently', create('61'));
    await note('tags', (await sqs.listQueueTags({ QueueUrl })).Tags);
    await note('sent', (await sqs.sendMessage({ QueueUrl, MessageBody: 'héllo' })).MD5OfMessageBody);
    const first = await receive();
    await note('received', pick(first, 'Body', 'MD5OfBody'));
    await note('in flight', [await receive(), await attributes()]);
    await sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle: first.ReceiptHandle, VisibilityTimeout: 0 });
    const second = await until('it is delivered again', receive);
    await note('redelivered', [
      second.Attributes.ApproximateReceiveCount,
      second.ReceiptHandle === first.ReceiptHandle,
    ]);
    const Entries = [
      { Id: 'good', ReceiptHandle: second.ReceiptHandle },
      { Id: 'bad', ReceiptHandle: 'nonsense' },
    ];
    const { Successful, Failed } = await sqs.deleteMessageBatch({ QueueUrl, Entries });
    await note('batch', [
      Successful,
      Failed.map((entry) => pick(entry, 'Id', 'Code', 'SenderFault')),
      await attributes(),
    ]);
    await note('bad handle', sqs.deleteMessage({ QueueUrl, ReceiptHandle: 'nonsense' }));
    await note('too many', sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 11 }));
    await note('too long', sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 21 }));
    await sqs.deleteQueue({ QueueUrl });
    await note('deleted', sqs.getQueueUrl({ QueueName: 'notices' }));
  },

  async roles({ iam }, note) {
    const role = { RoleName: 'hooks' };
    const document = (statement) =>
      JSON.stringify({ Version: '2012-10-17', Statement: [{ Effect: 'Allow', ...statement }] });
    const trust = document({ Action: 'sts:AssumeRole', Principal: { Service: 'autoscaling.amazonaws.com' } });
    const create = () => iam.createRole({ ...role, AssumeRolePolicyDocument: trust, Tags: [{ Key: 'a', Value: '1' }] });
    await create();
    await note('created twice', create());
    await iam.tagRole({ ...role, Tags: [{ Key: 'b', Value: '2' }] });
    const { Role } = await iam.getRole(role);
    await note('role', [pick(Role, 'Arn', 'Path', 'Tags'), decodeURIComponent(Role.AssumeRolePolicyDocument)]);
    const policy = { ...role, PolicyName: 'send' };
    await iam.putRolePolicy({ ...policy, PolicyDocument: document({ Action: 'sqs:SendMessage', Resource: '*' }) });
    await note('deleted too soon', iam.deleteRole(role));
    await note('attached', (await iam.listAttachedRolePolicies(role)).AttachedPolicies);
    await note(
      'detached, never attached',
      iam.detachRolePolicy({ ...role, PolicyArn: 'arn:aws:iam::aws:policy/Missing' }),
    );
    await iam.deleteRolePolicy(policy);
    await iam.deleteRole(role);
    await note('deleted', iam.getRole(role));
  },

  async rules({ events }, note) {
    const { RuleArn } = await events.putRule({
      Name: 'spot',
      EventPattern: '{"source":["aws.ec2"]}',
      Tags: [{ Key: 'a', Value: '1' }],
    });
    await note(
      'rule',
      pick(await events.describeRule({ Name: 'spot' }), 'Arn', 'EventPattern', 'State', 'EventBusName'),
    );
    await note('tags', (await events.listTagsForResource({ ResourceARN: RuleArn })).Tags);
    await note(
      'listed',
      (await events.listRules({ NamePrefix: 'sp' })).Rules.map(({ Name }) => Name),
    );
    const Targets = [{ Id: 'queue', Arn: 'arn:aws:sqs:us-east-1:123456789012:spot' }];
    await note('targets put', (await events.putTargets({ Rule: 'spot', Targets })).FailedEntryCount);
    await note('deleted too soon', events.deleteRule({ Name: 'spot' }));
    await events.removeTargets({ Rule: 'spot', Ids: ['queue'] });
    await events.deleteRule({ Name: 'spot' });
    await note('deleted', events.describeRule({ Name: 'spot' }));
  },
};
