import { InputError, type Problem } from '../../../model/input';

export function problemsOf(action: () => unknown): Problem[] {
  try {
    action();
  } catch (error) {
    if (error instanceof InputError) return error.problems;
    throw error;
  }
  return [];
}

export const manifest = (spec = {}, top = {}) => ({
  apiVersion: 'noderoll.dev/v1',
  kind: 'CycleNodeRequest',
  metadata: { name: 'roll' },
  spec: { nodeGroupName: 'web', ...spec },
  ...top,
});

export const CYCLOPS = { apiVersion: 'atlassian.com/v1' };
export const GROUP = { kind: 'NodeGroup' };
