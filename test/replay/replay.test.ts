import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import * as workflows from '../../workflows';
import { readHistories } from '../support/histories';

const workflowBundle = { codePath: join(__dirname, '..', '..', 'dist', 'workflow-bundle.js') };
const histories = readHistories();

beforeAll(() => void Runtime.install({ logger: new DefaultLogger('ERROR', () => undefined) }));

async function failuresOf(all) {
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle }, all)) errors.push(error);
  return all.flatMap(({ name }, at) => (errors[at] ? `${name}: ${errors[at].message}` : []));
}

test('every workflow type has a history, and no other type has', () => {
  const recorded = histories.map(
    ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
  );
  expect(Object.keys(workflows)).toContain('retireNode');
  expect(new Set(recorded)).toEqual(new Set(Object.keys(workflows)));
});

test('every recorded history replays', async () => {
  expect(await failuresOf(histories)).toEqual([]);
});

test('a history from a workflow that did something else does not', async () => {
  const altered = JSON.stringify(histories.find(({ name }) => name.includes('retireNode'))).replaceAll(
    '"isolateNode"',
    '"other"',
  );
  expect(await failuresOf([JSON.parse(altered)])).toEqual([expect.stringMatching(/nondeterminism/i)]);
});

test('a history on which the code throws does not', async () => {
  const altered = structuredClone(histories.find(({ name }) => name.includes('retireNode')));
  altered.history.events[0].workflowExecutionStartedEventAttributes.workflowType.name = 'removed';
  expect(await failuresOf([altered])).toHaveLength(1);
});
