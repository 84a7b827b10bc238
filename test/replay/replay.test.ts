import { readFileSync } from 'node:fs';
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

// A newer type gets its history with the next release.
test('every released workflow type has a history', () => {
  const surface = readFileSync(join(__dirname, '..', 'fixtures', 'released', 'surface.txt'), 'utf8').split('\n');
  const released = Object.keys(workflows).filter((type) => surface.includes(`workflow ${type}`));
  const recorded = histories.map(
    ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
  );
  expect(released).toContain('retireNode');
  expect(released.filter((type) => !recorded.includes(type))).toEqual([]);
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
