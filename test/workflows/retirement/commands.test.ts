import { RefusedError } from '../../../client';
import { DEFAULT_DRAIN } from '../../../model/cycle/request';
import { HOUR } from '../../../model/runtime/duration';
import { useTemporal } from '../harness';

const onStage = useTemporal();

/** The stage's one node, whose pod a budget protects. */
const blockedNode = ({ cluster }) => Object.assign(cluster.nodes[0], { blocked: true });

describe('a second request for the same node', () => {
  async function askTwice(stage, action, first, second) {
    const node = blockedNode(stage);
    const { id } = await stage.noderoll[action](node.name, first);
    const before = await stage.blocked(id);
    await stage.noderoll[action](node.name, second);
    return { id, node, before };
  }

  for (const action of ['drain', 'retire']) {
    test.concurrent(
      `to ${action} it brings its termination grace period`,
      onStage({}, async (stage) => {
        const { id, node } = await askTwice(stage, action, {}, { terminationGracePeriod: '10s' });
        expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
        expect(node.pod.stopped.by).toBe('deletion');
      }),
    );
  }

  test.concurrent(
    'brings its timeout',
    onStage({}, async (stage) => {
      const { id } = await askTwice(stage, 'drain', {}, { timeout: '1s' });
      expect(await stage.ended(id)).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/after 1s/) });
    }),
  );

  test.concurrent(
    'leaves the timeout alone if it names none',
    onStage({}, async (stage) => {
      const { id, before } = await askTwice(stage, 'drain', { timeout: '1h' }, {});
      expect((await stage.noderoll.status(id)).nodes[0].timesOutAt).toBe(before.nodes[0].timesOutAt);
    }),
  );

  test.concurrent(
    'does not lengthen the termination grace period',
    onStage({}, async (stage) => {
      const [shorter, longer] = [{ terminationGracePeriod: '1h' }, { terminationGracePeriod: '2h' }];
      const { id, before } = await askTwice(stage, 'drain', shorter, longer);
      expect((await stage.noderoll.status(id)).nodes[0].deadline).toBe(before.nodes[0].deadline);
    }),
  );
});

describe('a retirement that AWS imposes', () => {
  const spot = () => ({ kind: 'interruption', id: 'spot', goal: 'leave', deadline: Date.now() + HOUR });

  for (const [cause, impose] of Object.entries({
    'a hook': (stage, node) => stage.hook(node),
    'a spot notice': (stage, node) => stage.join(node, spot()),
  })) {
    test.concurrent(
      `by ${cause} refuses pause and abort, and says that it is imposed`,
      onStage({}, async (stage) => {
        const id = await impose(stage, blockedNode(stage));
        const status = await stage.blocked(id);

        await expect(stage.noderoll.pause(id)).rejects.toThrow(RefusedError);
        await expect(stage.noderoll.abort(id)).rejects.toThrow(RefusedError);
        expect(status.imposed).toBe(true);
      }),
    );
  }

  test.concurrent(
    'records a raw pause and abort as ignored, and goes on',
    onStage({}, async (stage) => {
      const node = blockedNode(stage);
      const id = await stage.hook(node);
      await stage.blocked(id);
      await stage.signal(id, 'pause');
      await stage.signal(id, 'abort');
      node.blocked = false;

      const detail = expect.stringMatching(/^ignored/);
      expect(await stage.ended(id)).toMatchObject({
        phase: 'Successful',
        interventions: [
          { action: 'pause', detail },
          { action: 'abort', detail },
        ],
      });
    }),
  );
});

test.concurrent(
  'pause and abort are refused once the instance is terminating',
  onStage({}, async (stage) => {
    stage.calls.hold('waitUntilGone');
    const { id } = await stage.noderoll.retire('node-1');
    await stage.calls.first('waitUntilGone');

    await expect(stage.noderoll.pause(id)).rejects.toThrow(RefusedError);
    await expect(stage.noderoll.abort(id)).rejects.toThrow(RefusedError);
  }),
);

describe('a frozen retirement', () => {
  async function frozenRetirement(stage) {
    const node = blockedNode(stage);
    const { id } = await stage.noderoll.retire(node.name);
    await stage.blocked(id);
    await stage.noderoll.freeze();
    await stage.paused(id);
    return id;
  }

  test.concurrent(
    'is not resumed by a raw signal',
    onStage({}, async (stage) => {
      const id = await frozenRetirement(stage);
      await stage.signal(id, 'resume');
      expect(await stage.noderoll.status(id)).toMatchObject({ paused: true, holds: ['freeze'] });
    }),
  );

  test.concurrent(
    'that a person pauses too goes on when both have let it',
    onStage({}, async (stage) => {
      const id = await frozenRetirement(stage);
      await stage.noderoll.pause(id);
      await stage.noderoll.unfreeze();
      expect(await stage.noderoll.status(id)).toMatchObject({ paused: true, holds: ['person'] });

      await stage.noderoll.resume(id);
      await stage.blocked(id);
    }),
  );
});

describe('a drain for a rebalance recommendation', () => {
  async function blockedDrain(stage) {
    const node = blockedNode(stage);
    const id = await stage.join(node, { kind: 'interruption', id: 'rebalance', goal: 'drain' });
    return { node, id, status: await stage.blocked(id) };
  }

  test.concurrent(
    'times out after three hours, or as it is set to',
    onStage({}, async (stage) => {
      const { node, id, status } = await blockedDrain(stage);
      expect((Date.parse(status.nodes[0].timesOutAt) - Date.now()) / HOUR).toBeCloseTo(3, 1);

      await stage.noderoll.set(id, { timeout: '1s' });
      expect(await stage.ended(id)).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/timed out/) });
      expect(node.cordoned).toBe(false);
    }),
  );

  test.concurrent(
    'can be paused and aborted',
    onStage({}, async (stage) => {
      const { node, id } = await blockedDrain(stage);
      await stage.noderoll.pause(id);
      await stage.paused(id);
      await stage.noderoll.abort(id);

      expect(await stage.ended(id)).toMatchObject({ phase: 'Aborted' });
      expect(node.cordoned).toBe(false);
    }),
  );
});

describe('signals that come before the first workflow task apply in the order sent:', () => {
  const cause = (kind) => ({ kind, id: kind, drain: DEFAULT_DRAIN, checks: [], timeoutMs: HOUR });

  test.concurrent(
    'a pause after a resume holds',
    onStage({ worker: false }, async (stage) => {
      const id = await stage.join(stage.cluster.nodes[0], cause('retire'));
      await stage.signal(id, 'resume');
      await stage.signal(id, 'pause');
      await stage.startWorker();

      const status = await stage.statusWhen(id, 'it is paused, or has ended', (each) => each.paused || each.endedAt);
      expect(status).toMatchObject({ paused: true, interventions: [{ action: 'resume' }, { action: 'pause' }] });
    }),
  );

  test.concurrent(
    'an abort spares a request that came after it',
    onStage({ worker: false }, async (stage) => {
      const [node] = stage.cluster.nodes;
      const id = await stage.join(node, cause('retire'));
      await stage.signal(id, 'abort');
      await stage.join(node, cause('drain'));
      await stage.startWorker();

      expect(await stage.ended(id)).toMatchObject({ phase: 'Successful' });
      expect(node).toMatchObject({ gone: false, cordoned: true });
    }),
  );
});
