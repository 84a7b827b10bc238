import { retirementId } from '../../../model/runtime/ids';

export const HOOK_SETTINGS = {
  NODEROLL_HOOK_NAMES: 'named',
  NODEROLL_QUEUE_VISIBILITY: '3s',
  NODEROLL_SWEEP_INTERVAL: '4s',
  NODEROLL_REGISTRATION_WAIT: '8s',
  NODEROLL_UNREACHABLE: '1s',
  NODEROLL_LAUNCH_TIMEOUT: '10s',
  NODEROLL_NLB_LAG: '2s',
};

/**
 * A stage whose group has a hook on the worker's queue. With `hook: null` it has none.
 * The group has one zone: scale-ins would leave several uneven, and AWS would then choose a node of its own to take.
 */
export async function hookStage(rig, name, { hook = {}, ...group } = {}) {
  const stage = await rig.stage(name, { zones: ['us-east-1a'], ...group });
  const { sandbox } = rig;
  const queue = sandbox.env.NODEROLL_QUEUE_URL;
  const addHook = (spec) => sandbox.addHook(name, { queueUrl: queue, ...spec });
  if (hook) await addHook(hook);
  const idOf = ({ instanceId }) => retirementId('sandbox', instanceId);
  const describe = (id) =>
    rig.temporal.workflow
      .getHandle(id)
      .describe()
      .catch(() => undefined);
  const waiting = ({ instanceId }) => sandbox.aws.waitingHooks().filter((each) => each.instanceId === instanceId);
  const started = (id) => sandbox.until(`${id} has started`, () => describe(id), { intervalMs: 200 });

  return {
    ...stage,
    queue,
    addHook,
    idOf,
    describe,
    started,
    waiting,
    send: (body, QueueUrl = queue) =>
      sandbox.aws.call('sqs', 'SendMessage', {
        QueueUrl,
        MessageBody: typeof body === 'string' ? body : JSON.stringify(body),
      }),
    /** Starts a scale-in, and returns its first waiting action. */
    async fire(node, decrement = true) {
      await stage.scaleIn(node.instanceId, decrement);
      return stage.until('the hook fires', () => waiting(node)[0]);
    },
    /** The final status of the node's retirement. */
    async retired(node) {
      await started(idOf(node));
      return stage.result(idOf(node));
    },
    async statusOf(node, test) {
      await started(idOf(node));
      // A run that has only just started is Pending, and lists no node yet.
      return stage.statusWhen(idOf(node), (status) => status.nodes.length > 0 && test(status));
    },
    heartbeats: (node, count) =>
      stage.until(`${count} heartbeats`, () => {
        if (waiting(node).length === 0) throw new Error(`The hook of ${node.name} is over`);
        return waiting(node)[0].heartbeats >= count;
      }),
    /** The hooks that workers have completed, of the group or of one node, as `name RESULT`. */
    completions: (node?) =>
      stage
        .awsCalls('CompleteLifecycleAction')
        .filter(({ error, params }) => !error && (!node || params.InstanceId === node.instanceId))
        .map(({ params }) => `${params.LifecycleHookName} ${params.LifecycleActionResult}`),
    messagesAbout: (text, from = queue) => sandbox.aws.messages(from).filter(({ body }) => body.includes(text)),
    consumed: (text, from = queue) =>
      stage.until(
        `no message holds ${text}`,
        () => !sandbox.aws.messages(from).some(({ body }) => body.includes(text)),
      ),
    /** Waits for Kubernetes events with all these reasons on the node. */
    announced: (node, ...reasons) =>
      stage.until(`the events ${reasons}`, async () => {
        const { items } = await sandbox.kube.get(
          `/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=${node.name}`,
        );
        return reasons.every((reason) => items.some((event) => event.reason === reason));
      }),
    /** The activities that the latest run of a workflow has scheduled, and the signals that it has had. */
    async historyOf(id) {
      const { events } = await rig.temporal.workflow.getHandle(id).fetchHistory();
      return events.flatMap(
        (event) =>
          event.activityTaskScheduledEventAttributes?.activityType.name ??
          event.workflowExecutionSignaledEventAttributes?.signalName ??
          [],
      );
    },
  };
}

export function noticeOf({ group, hook, instanceId, token, transition }, fields = {}) {
  return {
    AutoScalingGroupName: group,
    LifecycleHookName: hook,
    EC2InstanceId: instanceId,
    LifecycleActionToken: token,
    LifecycleTransition: `autoscaling:EC2_INSTANCE_${transition === 'launch' ? 'LAUNCHING' : 'TERMINATING'}`,
    ...fields,
  };
}

export const only = (name, items) => items.filter((each) => each === name);
export const isBlocked = (status) => status.nodes.some((node) => node.blocked);
