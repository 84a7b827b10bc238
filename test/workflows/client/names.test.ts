import { defineSearchAttributeKey } from '@temporalio/common';
import { NotFoundError, taskQueueOf } from '../../../client';
import { ATTRIBUTES } from '../../../model/status/search-attributes';
import { invoke } from '../../unit/cli/fixtures';
import { useTemporal } from '../harness';

const onStage = useTemporal();
let registered: Promise<unknown>;

/** Like `onStage`, with the search attributes that a worker would have registered. */
const onIndexedStage = (options, body) =>
  onStage({ ...options, settings: { searchAttributes: true } }, async (stage) => {
    const types = Object.values(ATTRIBUTES).map(({ name, type }) => [name, type === 'KEYWORD' ? 2 : 7]);
    const request = { namespace: 'default', searchAttributes: Object.fromEntries(types) };
    await (registered ??= stage.temporal.connection.operatorService.addSearchAttributes(request));
    await body(stage);
  });

const noderoll = (stage, ...args) =>
  invoke(args, { env: { TEMPORAL_ADDRESS: stage.temporal.connection.options.address, NODEROLL_CLUSTER: stage.name } });

const listed = (stage, id, test: (status) => unknown = () => true) =>
  stage.until(`${id} is listed`, async () =>
    (await stage.noderoll.list()).some((each) => each.id === id && test(each)),
  );

describe("a node's name as it is printed, without its domain", () => {
  const rename = (node, name) => Object.assign(node, { name, blocked: true });

  test.concurrent(
    'starts a retirement, and finds it again',
    onIndexedStage({ nodes: 2 }, async (stage) => {
      const [longer, node] = stage.cluster.nodes;
      rename(longer, 'ip-10-0-3-17.ec2.internal');
      rename(node, 'ip-10-0-3-1.ec2.internal');
      const started = await stage.noderoll.drain('ip-10-0-3-1');
      expect(started).toEqual({ id: stage.idOf(node), node: node.name });
      const other = await stage.noderoll.retire('ip-10-0-3-17');

      for (const { id } of [started, other]) await listed(stage, id, (each) => each.node);
      expect((await stage.noderoll.status('ip-10-0-3-1')).id).toBe(started.id);
      expect(await stage.noderoll.list({ node: 'ip-10-0-3-1' })).toMatchObject([{ id: started.id }]);
    }),
  );

  test.concurrent(
    'is refused if two nodes have it',
    onIndexedStage({ nodes: 2 }, async (stage) => {
      const nodes = stage.cluster.nodes.map((node, at) => rename(node, `ip-10-0-3-1.vpc-${at}.internal`));
      const both = /could be ip-10-0-3-1.vpc-0.internal or ip-10-0-3-1.vpc-1.internal/;
      await expect(stage.noderoll.retire('ip-10-0-3-1')).rejects.toThrow(both);

      for (const { name } of nodes) await listed(stage, (await stage.noderoll.drain(name)).id, (each) => each.node);
      await expect(stage.noderoll.abort('ip-10-0-3-1')).rejects.toThrow(both);
    }),
  );
});

describe('status NAME', () => {
  async function endedCycle(stage, name) {
    const id = await stage.cycle({ name });
    await listed(stage, id, (each) => each.endedAt);
    return id;
  }

  async function runningCycle(stage, name) {
    stage.cluster.live[0].blocked = true;
    const id = await stage.cycle({ name });
    await stage.blocked(id);
    await listed(stage, id, (each) => each.groups.length > 0);
    return id;
  }

  test.concurrent(
    'takes the running cycle of a group, says so, and names the others',
    onIndexedStage({}, async (stage) => {
      const old = await endedCycle(stage, 'workers-x7k2p');
      const id = await runningCycle(stage, 'new-image');

      const { stdout, stderr } = await noderoll(stage, 'status', 'workers', '--json');
      expect(JSON.parse(stdout).id).toBe(id);
      expect(stderr).toContain(`Showing ${id}`);
      expect(stderr).toContain(old);
    }),
  );

  test.concurrent(
    'takes a later cycle whose name was made from that of an ended one',
    onIndexedStage({}, async (stage) => {
      const old = await endedCycle(stage, 'roll');
      const id = await runningCycle(stage, 'roll-0a1b2c3d');

      expect(JSON.parse((await noderoll(stage, 'status', 'roll', '--json')).stdout).id).toBe(id);
      expect(JSON.parse((await noderoll(stage, 'report', 'roll', '--json')).stdout).id).toBe(id);
      expect(await noderoll(stage, 'status', old)).toMatchObject({ stdout: expect.stringContaining(old), stderr: '' });
    }),
  );

  test.concurrent(
    'is only suggested to a command that changes something',
    onIndexedStage({}, async (stage) => {
      const id = await runningCycle(stage, 'workers-x7k2p');
      const refusal = await stage.noderoll.abort('workers').catch((error) => error);
      expect(refusal).toBeInstanceOf(NotFoundError);
      expect(refusal.message).toContain(`Did you mean ${id}?`);
    }),
  );
});

test.concurrent(
  "a group's name stays text in a search",
  onIndexedStage({}, async (stage) => {
    const names = ['say "hi', "it's", 'back\\', 'a" OR "web', 'web', 'Web', 'web*', 'two words'];
    const key = defineSearchAttributeKey(ATTRIBUTES.group.name, 'KEYWORD_LIST');
    const idOf = (at) => `cycle/${stage.name}/${at}`;
    for (const [at, name] of names.entries()) {
      const typedSearchAttributes = [{ key, value: [name] }];
      const options = { workflowId: idOf(at), taskQueue: taskQueueOf(stage.name), typedSearchAttributes };
      await stage.temporal.workflow.start('cycleNodes', { ...options, startDelay: '1h' });
    }
    const count = () => stage.temporal.workflow.count(`TaskQueue = '${taskQueueOf(stage.name)}'`);
    await stage.until('all are listed', async () => (await count()).count === names.length);

    const found = await Promise.all(names.map((group) => stage.noderoll.list({ group })));
    expect(found.map((summaries) => summaries.map(({ id }) => id))).toEqual(names.map((_, at) => [idOf(at)]));
  }),
);
