/**
 * A point in each phase of a cycle, at which it can be held. `arm` returns a hold, as the sandbox's `faults.hold` does.
 * The stage has one node, with an application on it.
 */
export function pointsOf(rig) {
  const aws = (action, when) => (stage) => rig.sandbox.aws.faults.hold(stage.awsCall(action), when);
  const kube = (match, when) => (stage) => rig.sandbox.proxy.faults.hold(match(stage), when);
  return [
    { name: 'pending', phase: 'Pending', arm: (stage) => awaitStranger(rig, stage) },
    { name: 'suspend', phase: 'Initialised', arm: aws('SuspendProcesses', 'after') },
    { name: 'pre-raise', phase: 'ScalingUp', arm: aws('SetDesiredCapacity', 'before') },
    { name: 'raise', phase: 'ScalingUp', arm: aws('SetDesiredCapacity', 'after') },
    {
      name: 'cordon',
      phase: 'CordoningNode',
      arm: kube((stage) => stage.nodeCall('PATCH', '"unschedulable":true'), 'after'),
    },
    { name: 'evict', phase: 'WaitingTermination', arm: kube((stage) => stage.isEviction, 'after') },
    {
      name: 'pre-end',
      phase: 'WaitingTermination',
      arm: aws('TerminateInstanceInAutoScalingGroup', 'before'),
      late: true,
    },
    { name: 'end', phase: 'WaitingTermination', arm: aws('TerminateInstanceInAutoScalingGroup', 'after'), late: true },
    {
      name: 'delete',
      phase: 'WaitingTermination',
      arm: kube((stage) => stage.nodeCall('DELETE'), 'after'),
      late: true,
    },
  ];
}

/** A cycle stays Pending for as long as an instance of its group is not a Node. */
async function awaitStranger({ sandbox }, stage) {
  const undo = sandbox.kubelets.delayRegistration(stage.name, 1e9);
  await stage.autoscaling('UpdateAutoScalingGroup', { DesiredCapacity: 2, MaxSize: 2 });
  const stranger = await stage.until('it runs', () => stage.newcomers().find(({ state }) => state === 'running'));
  undo();
  return { reached: Promise.resolve(), release: () => sandbox.kubelets.register(stranger.id) };
}

/** Starts a cycle of a stage's one node, and returns once it stands at the point. */
export async function holdAt(rig, point, prefix, options = {}) {
  const stage = await rig.stage(`${prefix}-${point.name}`, { nodes: 1, zones: ['us-east-1a'] });
  await stage.addApp('web');
  const hold = await point.arm(stage);
  const audit = await stage.audit();
  const id = await stage.start({ nodes: [stage.nodes[0].name], ...options });
  await hold.reached;
  await stage.statusWhen(id, ({ phase }) => phase === point.phase);
  return { stage, hold, audit, id, point };
}
