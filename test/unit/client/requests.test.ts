import { InputError, validate, withOverrides } from '../../../client';
import { steerableNode } from '../../../client/control/commands';
import { chooseName } from '../../../client/cycle/requests';
import { cycle, node } from '../cli/fixtures';

test('validate takes text, bytes, a manifest or flat options alike', () => {
  const manifest = { apiVersion: 'noderoll.dev/v1', kind: 'CycleNodeRequest', spec: { nodeGroupName: 'web' } } as const;
  const text = JSON.stringify(manifest);
  for (const input of [text, Buffer.from(text), manifest, { groups: ['web'] }]) {
    expect(validate(input)).toMatchObject([{ request: { groups: ['web'], concurrency: '10%' } }]);
  }
  expect(() => validate({})).toThrow(InputError);
});

test.each([
  ['Web_Workers', /^web-workers-\w{5}$/],
  ['x'.repeat(255), /^x+-\w{5}$/],
])('a name generated from a group is a valid one', (group, pattern) => {
  const [{ manifest }] = validate({ groups: [group] });
  const name = chooseName(manifest);
  expect(name).toMatch(pattern);
  expect(chooseName(withOverrides(manifest, { name }))).toBe(name);
});

describe('a node to skip or force', () => {
  const status = cycle({ nodes: [node(1), node(17), node(2, { phase: 'Terminating' })] });

  test.each(['ip-10-0-3-1.ec2.internal', 'ip-10-0-3-1', 'i-01'])('is found as %s', (name) => {
    expect(steerableNode(status, name).instanceId).toBe('i-01');
  });

  test('must be part of the work, and not past saving', () => {
    expect(() => steerableNode(status, 'ip-10-0-3')).toThrow('has no node');
    expect(() => steerableNode(status, 'i-02')).toThrow('too late');
  });
});
