import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { joinRetirement } from '../../../activities/coordinator/requests';
import { Noderoll } from '../../../client';
import { toManifest } from '../../../client/cycle/requests';
import { HOUR } from '../../../model/runtime/duration';
import { cycleId, retirementId, taskQueueOf } from '../../../model/runtime/ids';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import { hasEnded } from '../../../model/status/status';
import { until } from '../../../sandbox/until';
import { TUNING } from '../../../worker/tuning';
import { activitiesFor } from './activities';
import { Calls, PATIENCE } from './calls';
import { Cluster, GROUP } from './cluster';

/** `WORKFLOW_BUNDLE` names another build's, to see a test fail on it. */
export const BUNDLE = process.env.WORKFLOW_BUNDLE ?? join(__dirname, '..', '..', '..', 'dist', 'workflow-bundle.js');

const SHORT_WAITS = { pollIntervalMs: 50, settleMs: 100, launchWaitMs: 1000, livenessIntervalMs: 5000 };
const ignore = { fn: () => undefined };

/** A pre-termination check, which passes once the node's `checksPass` is set. */
export const CHECK = {
  triggerEndpoint: 'http://{{ .NodeIP }}:8080/stop',
  healthCheck: { endpoint: 'http://{{ .NodeIP }}:8080/stopped', waitPeriod: '1h' },
};

/** One test's cluster, with a worker and a client of its own. */
export class Stage {
  readonly cluster: Cluster;
  readonly calls = new Calls();
  readonly settings;
  noderoll: Noderoll;
  /** For the next worker that is started: those that only a real worker has. */
  moreActivities = {};
  private worker?: { stop(): Promise<void> };

  constructor(
    private readonly server,
    readonly name: string,
    { nodes = 1, settings = {} },
  ) {
    this.cluster = new Cluster(nodes);
    this.settings = { ...DEFAULT_SETTINGS, ...SHORT_WAITS, searchAttributes: false, ...settings, cluster: name };
  }

  get temporal() {
    return this.server.client;
  }

  async open({ worker = true, bundle = BUNDLE }) {
    const { address } = this.server;
    this.noderoll = await Noderoll.connect({ cluster: this.name, address, identity: 'tester', timeoutMs: 30_000 });
    if (worker) await this.startWorker(bundle);
  }

  async close() {
    this.calls.clearRules();
    await Promise.all([this.stopWorker(), this.noderoll?.close()]);
  }

  async startWorker(codePath = BUNDLE) {
    // Each signal with which an activity may start a workflow counts as a call too, under the signal's name.
    const signalWithStart = (input, next) =>
      this.calls.make(input.signalName, [input.options.workflowId, ...input.signalArgs], () => next(input));
    const worker = await Worker.create({
      ...TUNING,
      connection: this.server.native,
      taskQueue: taskQueueOf(this.name),
      workflowBundle: { codePath },
      activities: { ...activitiesFor(this.cluster, this.calls, this.settings), ...this.moreActivities },
      interceptors: { client: { workflow: [{ signalWithStart }] } },
      sinks: { events: { record: ignore, phase: ignore } },
      maxHeartbeatThrottleInterval: '200ms',
    });
    const running = worker.run();
    this.worker = { stop: () => (worker.shutdown(), running) };
  }

  async stopWorker() {
    const { worker } = this;
    this.worker = undefined;
    await worker?.stop();
  }

  /** Starts a cycle without the plan that the client library would make first. Returns its id. */
  async cycle(options = {}, spec = {}) {
    const manifest = toManifest({ name: 'roll', groups: [GROUP], ...options });
    Object.assign(manifest.spec, spec);
    const workflowId = cycleId(this.name, manifest.metadata.name);
    await this.temporal.workflow.start('cycleNodes', {
      workflowId,
      taskQueue: taskQueueOf(this.name),
      args: [manifest],
    });
    return workflowId;
  }

  /** Adds a cause to the node's retirement, as the intake does. Returns the retirement's id. */
  join(node, cause) {
    return joinRetirement(this, node.ref, cause);
  }

  /** The group scales the node in, and a lifecycle hook holds it. */
  hook(node, { withinMs = HOUR, desiredBy = -1 } = {}) {
    this.cluster.move(node, 'Terminating:Wait', desiredBy);
    const hook = { group: GROUP, name: 'drain', instanceId: node.instanceId, token: 'token' };
    const times = { firedAt: Date.now(), deadline: Date.now() + withinMs };
    return this.join(node, { kind: 'hook', id: 'hook/drain', hook, ...times, toWarmPool: false });
  }

  idOf(node) {
    return retirementId(this.name, node.instanceId);
  }

  /** Sends a signal as the Temporal UI would, past the checks of the client library. */
  signal(id, name, ...args) {
    return this.temporal.workflow.getHandle(id).signal(name, ...args);
  }

  /** The history of the workflow's latest run. */
  async eventsOf(id) {
    return (await this.temporal.workflow.getHandle(id).fetchHistory()).events;
  }

  /** Does something, and waits until another workflow has passed it on to this one by that signal. */
  async signalled(id, name, action) {
    const isOne = (event) => event.workflowExecutionSignaledEventAttributes?.signalName === name;
    const received = async () => (await this.eventsOf(id)).filter(isOne).length;
    const before = await received();
    await action();
    await this.until(`${id} gets ${name}`, async () => (await received()) > before);
  }

  until(description, condition) {
    return until(description, condition, { ...PATIENCE, intervalMs: 200 });
  }

  /** Waits for a status that passes the test, and returns it. */
  statusWhen(id, description, test) {
    return this.until(description, async () => {
      const status = await this.noderoll.status(id);
      if (test(status)) return status;
      throw new Error(`the status is ${JSON.stringify(status)}`);
    });
  }

  blocked(id) {
    return this.statusWhen(id, `${id} is blocked`, ({ nodes }) => nodes.some(({ blocked }) => blocked));
  }

  paused(id) {
    return this.statusWhen(id, `${id} is paused`, ({ paused }) => paused);
  }

  ended(id) {
    return this.statusWhen(id, `${id} has ended`, ({ phase }) => hasEnded(phase));
  }
}
