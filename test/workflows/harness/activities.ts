import { isDeepStrictEqual } from 'node:util';
import { Context } from '@temporalio/activity';
import { createActivities } from '../../../activities';
import { findClosed, takeLocks } from '../../../activities/coordinator/requests';
import { asActivity } from '../../../activities/runtime/task';
import { isLive } from '../../../model/clients/aws';
import { compare, openLedger, reconcile } from '../../../model/cycle/ledger';
import { toCycleRequest } from '../../../model/input';
import { retirementId } from '../../../model/runtime/ids';
import { splitArguments } from '../../../model/runtime/long-wait';
import type { Calls } from './calls';
import { type Cluster, GROUP } from './cluster';

const BALANCER = { type: 'classic-elb', name: 'web' };

/** Whatever would change Kubernetes or AWS is scripted. The others are real: they need Temporal and a few reads. */
export function activitiesFor(cluster: Cluster, calls: Calls, settings) {
  const clients = { ...cluster.clients, settings };
  const scripted = Object.entries({ ...retirementScript(cluster), ...cycleScript(cluster) });
  const { readSettings, ...activities } = {
    ...createActivities(clients),
    ...Object.fromEntries(scripted.map(([name, work]) => [name, asActivity(clients, work)])),
  };
  const recorded = Object.entries(activities).map(([name, work]) => [name, recording(calls, name, work)]);
  return { ...Object.fromEntries(recorded), readSettings };
}

function recording(calls, name, work) {
  return async (...args) => {
    const context = Context.current();
    // A cancellation comes as the answer to a heartbeat, and the product sends only one a second.
    const heartbeats = setInterval(() => context.heartbeat(), 200);
    try {
      return await calls.make(name, splitArguments(args).args, () => work(...args), context.cancellationSignal);
    } finally {
      clearInterval(heartbeats);
    }
  };
}

/** Reports what the activity waits for, until `isOver` holds. */
async function waitFor(task, what, isOver, step?) {
  while (!(await isOver())) {
    task.report({ waitingFor: [what], blocked: true, step });
    await task.nextPoll();
  }
}

function retirementScript(cluster: Cluster) {
  const nodeOf = ({ instanceId }) => cluster.node(instanceId);
  const isStillEmpty = (drained) =>
    !drained || (nodeOf(drained).mark?.epoch === drained.epoch && nodeOf(drained).pod.stopped);

  return {
    async isolateNode(_, isolation) {
      const node = nodeOf(isolation);
      if (!node.gone) {
        node.mark = { epoch: isolation.epoch, cordoned: node.mark?.cordoned ?? !node.cordoned };
        node.cordoned = true;
      }
      const pods = node.gone || node.pod.stopped ? 0 : 1;
      return {
        ...{ instanceGone: node.gone, node: node.exists ? { name: node.name, uid: node.name } : undefined },
        ...{ pods, longestGraceMs: pods * node.pod.graceMs, tolerant: [], workloads: node.workloads },
      };
    },
    async fenceNode(_, instance, epoch) {
      const node = nodeOf(instance);
      node.mark &&= { ...node.mark, epoch };
    },
    async restoreNode(_, instance, keepCordon) {
      const node = nodeOf(instance);
      if (node.mark?.cordoned && !keepCordon) node.cordoned = false;
      node.mark = undefined;
    },
    async deleteNode(_, instance) {
      const { exists } = nodeOf(instance);
      nodeOf(instance).exists = false;
      return exists;
    },

    sendTrigger: async () => undefined,
    awaitHealthCheck: (task, _, { name }) =>
      waitFor(task, 'check: it answers 503', () => cluster.nodes.find((node) => node.name === name).checksPass),

    async drainNode(task, { epoch, deleteBy = Infinity, ...instance }) {
      const node = nodeOf(instance);
      const { pod } = node;
      const isOver = () => node.gone || node.mark?.epoch !== epoch || pod.stopped;
      const mayStop = () => !node.blocked || Date.now() >= deleteBy - pod.graceMs;
      await waitFor(task, 'shop/web: budget shop/web allows no eviction', () => isOver() || mayStop(), 'Draining');
      if (node.gone) return { outcome: 'instance-gone' };
      if (node.mark?.epoch !== epoch) return { outcome: 'superseded' };
      pod.stopped ??= { at: Date.now(), by: node.blocked ? 'deletion' : 'eviction' };
      return { outcome: 'empty', abandoned: [] };
    },
    waitForVolumes: async () => [],

    async findTargets(_, instanceId) {
      const { balancer, servesOwnPods: needsOwnPods } = cluster.node(instanceId);
      return balancer === 'drained' ? [] : [{ place: BALANCER, draining: balancer === 'draining', needsOwnPods }];
    },
    async deregisterTargets(task, instanceId) {
      const node = cluster.node(instanceId);
      node.balancer = 'draining';
      await waitFor(task, 'connections to drain', () => node.connectionsEnd || node.gone, 'Deregistering');
      node.balancer = 'drained';
    },
    registerTargets: async (_, instanceId) => void (cluster.node(instanceId).balancer = 'serving'),

    async enterEtcdGate(task, candidate) {
      if (!nodeOf(candidate).hostsEtcd) return { controlPlane: false, druids: [] };
      await waitFor(task, 'etcd: a member is unhealthy', () => cluster.etcdHealthy, 'Queued');
      await waitFor(task, 'the lock of etcd', async () => !(await takeLocks(task, ['etcd'])).conflict, 'Queued');
      return cluster.etcdHealthy ? { controlPlane: true, druids: [] } : undefined;
    },
    awaitEtcdWhole: (task) => waitFor(task, 'etcd: a member is unhealthy', () => cluster.etcdHealthy),

    async terminateInstance(_, { shrink, drained, ...instance }) {
      const node = nodeOf(instance);
      if (node.state.startsWith('Terminat')) return 'kept';
      if (!isStillEmpty(drained)) return 'not-empty';
      const lowers = shrink && isLive(node);
      cluster.move(node, 'Terminated', lowers ? -1 : 0);
      return lowers ? 'lowered' : 'kept';
    },
    async completeHooks(_, { hooks, drained }) {
      if (!isStillEmpty(drained)) return 'not-empty';
      for (const hook of hooks) cluster.move(nodeOf(hook), 'Terminated');
      return 'completed';
    },
  };
}

function cycleScript(cluster: Cluster) {
  const spareOf = ({ instanceId }) => {
    const { name, zone, ready } = cluster.node(instanceId);
    return { instanceId, zone, nodeName: name, checksPassed: 0, waitingFor: ready ? undefined : 'it is not Ready' };
  };
  const viewOf = ({ ledger }) => {
    const view = compare(ledger, cluster.describeGroup());
    return { ...view, fresh: view.fresh.map(spareOf) };
  };
  const changedTemplate = ({ launches = cluster.template }) =>
    launches === cluster.template ? null : cluster.template;
  const look = async (_, { groups }) => ({
    groups: groups.map(viewOf),
    launches: groups.map(changedTemplate),
    slots: {},
    silent: [],
  });
  const setAll = (nodes, fields) => void nodes.forEach((node) => Object.assign(node, fields));

  return {
    readRequest: async (_, manifest) => ({ request: toCycleRequest(manifest), groups: [GROUP] }),
    async survey(_, { nodeNames, strategy }) {
      const chosen = cluster.live.filter(({ name }) => nodeNames?.includes(name) ?? true);
      const ids = chosen.map(({ instanceId }) => instanceId);
      const ledger = openLedger(cluster.describeGroup(), ids, strategy);
      return {
        targets: chosen.map(({ instanceId, name, group, zone }) => ({ instanceId, name, group, zone })),
        groups: [
          {
            ledger,
            lastingTaints: [],
            rebalances: false,
            imbalance: 0,
            hasWarmPool: false,
            launches: cluster.template,
          },
        ],
        warnings: [],
      };
    },
    look,
    async watch(task, watchlist) {
      const { livenessIntervalMs, cluster: name } = task.settings;
      const first = watchlist.groups.map(({ ledger }) => asJson(ledger));
      for (let checkAt = Date.now() + livenessIntervalMs; ; await task.nextPoll()) {
        let closed = [];
        if (Date.now() >= checkAt) {
          checkAt = Date.now() + livenessIntervalMs;
          closed = await findClosed(
            task,
            watchlist.retiring.map((id) => retirementId(name, id)),
          );
        }
        const seen = await look(task, watchlist);
        const silent = watchlist.retiring.filter((id) => closed.includes(retirementId(name, id)));
        const now = seen.groups.map((view, at) => asJson(reconcile(watchlist.groups[at].ledger, view)));
        if (silent.length > 0 || seen.launches.some(Boolean) || !isDeepStrictEqual(now, first))
          return { ...seen, silent };
      }
    },
    findStrandedPods: async () => ({}),

    claimGroup: async () => void (cluster.claimed = true),
    recordChanges: async () => void (cluster.claimed = true),
    removeReadTags: async () => [],
    async releaseGroup() {
      cluster.claimed = false;
      return [];
    },
    async setDesired(_, _group, { from, to }) {
      if (cluster.desired !== from || to < cluster.live.length) return 'moved';
      cluster.resize(to - from);
      return 'applied';
    },
    async detachInstances(_, _group, ids) {
      const nodes = ids.map((id) => cluster.node(id));
      for (const node of nodes.filter(isLive)) cluster.move(node, 'Detached');
      return ids.filter((_, at) => nodes[at].state === 'Detached');
    },
    async reattachInstance(_, _group, instanceId) {
      const node = cluster.node(instanceId);
      if (node.state === 'Detached') cluster.move(node, 'InService', 1);
      return node.gone ? 'gone' : 'attached';
    },

    markTargets: async (_, ids) =>
      setAll(
        ids.map((id) => cluster.node(id)),
        { tainted: true },
      ),
    unmarkTargets: async () => setAll(cluster.nodes, { tainted: false }),
    shieldReplacements: async (_, spares) =>
      setAll(
        spares.map(({ instanceId }) => cluster.node(instanceId)),
        { shielded: true },
      ),
    unshieldReplacements: async () => setAll(cluster.nodes, { shielded: false }),
  };
}

const asJson = (value) => JSON.parse(JSON.stringify(value));
