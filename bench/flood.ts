import { type Figure, median, round, warmUp, withBench } from './harness';
import { addHookedGroup } from './hooks';

const ROUNDS = 9;
const HOOKS = 300;
const PATIENCE = { timeoutMs: 900_000, intervalMs: 100 };

/** From the notice to the completion of the hook, on a node with no pods. */
export function emptyHook(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox } = bench;
    await warmUp(bench);
    const completions = () => sandbox.aws.calls.filter(({ action }) => action === 'CompleteLifecycleAction');
    const times: number[] = [];
    for (const node of await addHookedGroup(sandbox, 'empty', ROUNDS)) {
      const firedAt = Date.now();
      await sandbox.scaleIn(node.instanceId);
      const { time } = await sandbox.until('the hook is completed', () => completions()[times.length]);
      times.push((Date.parse(time) - firedAt) / 1000);
      await sandbox.until('the Node is deleted', () => !sandbox.cluster.nodes.get(node.name));
    }
    const detail = `${ROUNDS} hooks, from ${round(Math.min(...times))} to ${round(Math.max(...times))} s`;
    return [
      {
        name: 'Hook on an empty node',
        value: round(median(times)),
        unit: 's at the median',
        target: { atMost: 1 },
        detail,
      },
    ];
  });
}

/** Hundreds of hooks at once, with a spot notice behind them all on the same queue. */
export function flood(): Promise<Figure[]> {
  return withBench({}, {}, async (bench) => {
    const { sandbox } = bench;
    await warmUp(bench);
    const nodes = await addHookedGroup(sandbox, 'flood', HOOKS);
    const [spot] = await sandbox.addGroup({ name: 'spot', nodes: 1 });
    if (!spot) throw new Error('The spot group has no node');
    let expired = 0;
    sandbox.aws.events.on('hook-expired', () => (expired += 1));

    const firedAt = Date.now();
    await Promise.all(nodes.map((node) => sandbox.scaleIn(node.instanceId)));
    await sandbox.until('the hooks have fired', () => sandbox.aws.waitingHooks().length > HOOKS / 2);
    const warnedAt = Date.now();
    sandbox.aws.spotInterruption(spot.instanceId, {
      queue: sandbox.env.NODEROLL_QUEUE_URL,
      noticeMs: PATIENCE.timeoutMs,
    });
    await sandbox.until('it is cordoned', () => sandbox.cluster.nodes.get(spot.name)?.spec.unschedulable, PATIENCE);
    const cordonedIn = (Date.now() - warnedAt) / 1000;
    await sandbox.until(
      'the Nodes are deleted',
      () => nodes.every(({ name }) => !sandbox.cluster.nodes.get(name)),
      PATIENCE,
    );

    const detail = `all ${HOOKS} were done in ${round((Date.now() - firedAt) / 1000, 0)} s, with a heartbeat timeout of 60 s`;
    return [
      { name: `Hooks expired, of ${HOOKS} at once`, value: expired, unit: 'hooks', target: { atMost: 0 }, detail },
      {
        name: 'A spot notice among them is cordoned',
        value: round(cordonedIn, 1),
        unit: 's',
        target: { atMost: 5 },
        detail,
      },
    ];
  });
}
