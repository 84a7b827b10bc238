import { DEFAULT_POLICY } from '../../../model/broken/policy';
import { diagnose } from '../../../model/broken/symptoms';
import { node } from '../fixtures';

export const MINUTE = 60_000;
export const NOW = 10_000 * MINUTE;
export const ago = (minutes) => NOW - minutes * MINUTE;

/** `conditions` are such as `{ Ready: ['Unknown', 11] }`: the status, and for how many minutes. */
export function host(name, conditions = {}, { annotations = {}, ...fields } = {}) {
  const all = Object.entries({ Ready: ['True', 5000], ...conditions });
  return {
    ...{ name, instanceId: `i-${name}`, group: 'web', zone: 'a', startedAt: 0 },
    node: node({
      ...{ name, annotations, ready: all[0][1][0] === 'True' },
      conditions: all.map(([type, [status, minutes]]) => ({ type, status, since: ago(minutes) })),
    }),
    ...fields,
  };
}

export const DEAD = { Ready: ['Unknown', 11] };
export const diagnosed = (hosts, policy = DEFAULT_POLICY) => hosts.map((each) => diagnose(each, policy, NOW));
