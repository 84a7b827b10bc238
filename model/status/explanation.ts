import type { UnhealthyPod } from './wait-reasons';

/** What a person can do about a wait. The command line spells each as a command. */
export type Remedy =
  | { action: 'leave-node' | 'force' | 'wait-longer' | 'approve' | 'unfreeze' }
  | { action: 'override'; gate: string }
  | { action: 'kubectl'; purpose: string; words: string[] };

export interface Explanation {
  /** One line that names what is awaited. */
  line: string;
  /** What lies behind it, a line each. */
  details?: string[];
  /** It may not pass without a person. */
  blocks?: boolean;
  remedies?: Remedy[];
}

export const LEAVE: Remedy = { action: 'leave-node' };
export const FORCE: Remedy = { action: 'force' };
export const LONGER: Remedy = { action: 'wait-longer' };

export const passing = (line: string): Explanation => ({ line });
export const blocking = (line: string, ...remedies: Remedy[]): Explanation => ({ line, blocks: true, remedies });

export function kubectl(purpose: string, verb: string, kind: string, object: string, ...more: string[]): Remedy {
  const [namespace = '', name = ''] = object.split('/');
  return { action: 'kubectl', purpose, words: [verb, kind, name, '--namespace', namespace, ...more] };
}

export const inspect = (pods: { pod: string }[]) =>
  pods.slice(0, 1).map(({ pod }) => kubectl('Look at the pod:', 'describe', 'pod', pod));

export const describeUnhealthy = ({ pod, state, why }: UnhealthyPod) => `${pod} is ${state}${why ? `: ${why}` : ''}`;

export const NO_ROOM =
  'The cluster has no room for the pods that have left. Add a node that fits them, or free some room';
