import { isLive } from '../../../model/clients/aws';
import { GRACE_MS } from './model';
import type { Step } from './step';

const UNDOING = ['restoreNode', 'registerTargets'];
const REFUSABLE = [
  ...['isolateNode', 'sendTrigger', 'drainNode', 'deregisterTargets', 'terminateInstance'],
  ...['setDesired', 'detachInstances', ...UNDOING],
];
const DELAYABLE = [
  ...REFUSABLE,
  ...['fenceNode', 'waitForVolumes', 'completeHooks', 'waitUntilGone', 'deleteNode', 'enterEtcdGate'],
  ...['survey', 'markTargets', 'joinRetirements', 'look', 'unmarkTargets', 'reattachInstance', 'releaseGroup'],
];

/** What the cluster and AWS do by themselves. */
export const EVENTS = {
  toggleObstacle(step: Step) {
    const [node, field] = [step.pickNode(), step.random.pick(['blocked', 'blocked', 'checksPass', 'connectionsEnd'])];
    if (node) step.log(node.name, { [field]: (node[field] = !node[field]) });
  },

  clearObstacles(step: Step) {
    const node = step.pickNode((each) => each.blocked || !each.checksPass || !each.connectionsEnd);
    if (node) step.log(Object.assign(node, { blocked: false, checksPass: true, connectionsEnd: true }).name);
  },

  toggleEtcd(step: Step) {
    const { cluster } = step.stage;
    if (cluster.nodes.some(({ hostsEtcd }) => hostsEtcd))
      step.log({ healthy: (cluster.etcdHealthy = !cluster.etcdHealthy) });
  },

  toggleBooting(step: Step) {
    const { launchesWith, nodes } = step.stage.cluster;
    step.log({ ready: (launchesWith.ready = !launchesWith.ready) });
    if (launchesWith.ready) for (const node of nodes) node.ready = true;
  },

  bindLatePod(step: Step) {
    const node = step.pickNode((each) => each.pod.stopped && !step.model.of(each).imposed);
    if (!node) return;
    step.log(node.name);
    step.model.of(node).heldAs = undefined;
    node.pod = { graceMs: GRACE_MS };
  },

  scaleUp(step: Step) {
    step.log();
    step.model.desired += 1;
    step.stage.cluster.resize(1);
  },

  loseInstance(step: Step) {
    const node = step.pickNode();
    if (!node) return;
    step.log(node.name);
    step.model.addCause(node, { noticed: true, imposed: true });
    step.stage.cluster.move(node, 'Terminated');
  },

  toggleStandby(step: Step) {
    const { cluster } = step.stage;
    const node =
      cluster.nodes.find(({ state }) => state === 'Standby') ?? step.pickNode((each) => isLive(each) && !each.cordoned);
    if (!node) return;
    const [state, desiredBy] = node.state === 'Standby' ? ['InService', 1] : ['Standby', -1];
    step.log(node.name, state);
    step.model.desired += desiredBy;
    cluster.move(node, state, desiredBy);
  },
};

export const FAILURES = {
  fail(step: Step) {
    const activity = step.random.pick(DELAYABLE);
    step.log(activity);
    step.stage.calls.failOnce(activity);
  },

  refuse(step: Step) {
    const activity = step.random.pick(REFUSABLE);
    step.log(activity);
    step.model.undoRefused ||= UNDOING.includes(activity);
    step.stage.calls.refuseOnce(activity);
  },

  /** The next few steps then fall inside that activity. */
  delay(step: Step) {
    const [activity, steps] = [step.random.pick(DELAYABLE), step.random.between(2, 4)];
    step.log(activity, { steps });
    step.delay(activity, steps);
  },

  async restartWorker(step: Step) {
    step.log();
    await step.restartWorker();
  },
};
