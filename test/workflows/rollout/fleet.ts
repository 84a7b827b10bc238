import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { ROLLOUT_QUEUE } from '../../../model/rollout/rollout';
import { DEFAULT_SETTINGS } from '../../../model/settings';
import { sharedWorkerOptions } from '../../../worker/rollout';
import { recordHistories } from '../../support/histories';
import { invoke } from '../../unit/cli/fixtures';
import { useTemporal } from '../harness';
import { GROUP } from '../harness/cluster';

const DIST = join(__dirname, '..', '..', '..', 'dist');
export const GATE = { name: 'errors', prometheus: { query: 'errors', max: 1 } };

/**
 * Like `useTemporal`, with a worker on the shared queue, and several clusters for each test. The history limit is so low
 * that most rollouts continue as new on their way.
 */
export function useFleet() {
  let stop: () => Promise<void>;
  // Jest runs these in the order of their definition, and Temporal has to outlast the worker.
  afterAll(async () => {
    await stop?.();
    await recordHistories(onStage.server.client, "WorkflowType = 'rollOut'");
  });
  const onStage = useTemporal();
  beforeAll(async () => {
    const settings = {
      ...DEFAULT_SETTINGS,
      cluster: '',
      pollIntervalMs: 50,
      searchAttributes: false,
      historyLimit: 120,
    };
    const worker = await Worker.create({ ...sharedWorkerOptions(settings, DIST), connection: onStage.server.native });
    const running = worker.run();
    stop = () => (worker.shutdown(), running);
  });

  return (size: number, body: (fleet: Fleet, ...stages) => Promise<unknown>) => {
    const gather = (stages) =>
      stages.length === size
        ? body(new Fleet(stages), ...stages)
        : onStage({ worker: false, settings: { pollIntervalMs: 150 } }, async (stage) => {
            await equip(stage);
            await gather([...stages, stage]);
          })();
    return () => gather([]);
  };
}

/** Gives a cluster a launch configuration that follows `cluster.template`, a gate that passes, and a channel. */
async function equip(stage) {
  const { cluster } = stage;
  const describe = cluster.describeGroup.bind(cluster);
  const source = () => ({ kind: 'configuration', id: cluster.template, name: cluster.template });
  cluster.describeGroup = () => ({ ...describe(), sources: [source()] });
  cluster.metrics.errors = 0;
  stage.notices = [];
  stage.moreActivities = { tellOfRollout: async (notices) => stage.notices.push(...notices) > 0 };
  await stage.startWorker();
}

class Fleet {
  readonly name: string;
  readonly id: string;

  constructor(private readonly stages) {
    this.name = `image-${stages[0].name}`;
    this.id = `rollout/${this.name}`;
  }

  get rollouts() {
    return this.stages[0].noderoll.rollouts;
  }

  get temporal() {
    return this.stages[0].temporal;
  }

  /** As the Temporal UI would start it: with the manifest alone. Each stage's `clusters` are the tests' stages. */
  async start(stages, cycleSettings = {}) {
    const manifest = {
      apiVersion: 'noderoll.dev/v1',
      kind: 'Rollout',
      metadata: { name: this.name },
      spec: {
        request: { nodeGroupName: GROUP, cycleSettings: { gates: [GATE], gateInterval: '1s', ...cycleSettings } },
        stages: stages.map((stage, at) => ({
          name: `stage-${at + 1}`,
          ...stage,
          clusters: stage.clusters.map(({ name }) => name),
        })),
      },
    };
    await this.temporal.workflow.start('rollOut', { workflowId: this.id, taskQueue: ROLLOUT_QUEUE, args: [manifest] });
  }

  /** Waits for a status that passes the test, and returns it. */
  when(description, test) {
    return this.stages[0].until(description, async () => {
      const status = await this.rollouts.status(this.id);
      if (test(status)) return status;
      throw new Error(`the status is ${JSON.stringify(status)}`);
    });
  }

  /** Waits until it waits for this, and returns that wait. */
  async waitsFor(kind, test: (wait) => unknown = () => true) {
    const isIt = (wait) => wait.kind === kind && test(wait);
    return (await this.when(`it waits for ${kind}`, ({ waits }) => waits.some(isIt))).waits.find(isIt);
  }

  phasesAre(...phases) {
    return this.when(`its clusters are ${phases}`, (status) => phasesOf(status).join() === phases.join());
  }

  async ended() {
    await this.when('it has ended', ({ endedAt }) => endedAt);
    return this.rollouts.result(this.id, { intervalMs: 100 });
  }

  run(...args) {
    const env = { TEMPORAL_ADDRESS: this.temporal.connection.options.address, NODEROLL_CLUSTER: this.stages[0].name };
    return invoke(args, { env });
  }
}

export const clustersOf = ({ stages }) => stages.flatMap(({ clusters }) => clusters);
export const phasesOf = (status) => clustersOf(status).map(({ phase }) => phase);
export const hasBegun = (stage) => stage.calls.of('survey').length > 0;
