import type { Labels } from '../kubernetes/types';
import { readMilliseconds } from './user-data';

const STATES = ['ready', 'unready', 'crashing', 'pending', 'completed', 'failed'] as const;

export type PodState = (typeof STATES)[number];

/** How a pod's imaginary containers behave. Any time may be Infinity. */
export interface PodBehaviour {
  /** What it becomes once started. Default `ready`. It can change later, until it is `completed` or `failed`. */
  state?: PodState;
  /** From being bound until it has started. Default: the sandbox's `podStartMs`. */
  startMs?: number;
  /** From becoming `ready` until it is `crashing`. Default: never. */
  crashMs?: number;
  /** How often its containers say that they have restarted. One that is `crashing` adds 5. Default 0. */
  restarts?: number;
  /** From being deleted until it has gone, cut short by its grace period. Default: the sandbox's `podStopMs`. */
  stopMs?: number;
  /** From having gone until its volumes are detached. Default 200. */
  detachMs?: number;
}

export const POD_ANNOTATIONS = {
  state: 'sandbox.test/state',
  startMs: 'sandbox.test/start-ms',
  crashMs: 'sandbox.test/crash-ms',
  restarts: 'sandbox.test/restarts',
  stopMs: 'sandbox.test/stop-ms',
  detachMs: 'sandbox.test/detach-ms',
} as const;

export function annotationsFor(behaviour: PodBehaviour): Labels {
  const annotations: Labels = {};
  for (const [field, key] of Object.entries(POD_ANNOTATIONS)) {
    const value = behaviour[field as keyof PodBehaviour];
    if (value !== undefined) annotations[key] = value === Infinity ? 'never' : String(value);
  }
  return annotations;
}

export function behaviourIn(annotations: Labels = {}): PodBehaviour {
  return {
    state: STATES.find((state) => state === annotations[POD_ANNOTATIONS.state]),
    startMs: readMilliseconds(annotations[POD_ANNOTATIONS.startMs]),
    crashMs: readMilliseconds(annotations[POD_ANNOTATIONS.crashMs]),
    restarts: Number(annotations[POD_ANNOTATIONS.restarts]) || undefined,
    stopMs: readMilliseconds(annotations[POD_ANNOTATIONS.stopMs]),
    detachMs: readMilliseconds(annotations[POD_ANNOTATIONS.detachMs]),
  };
}

export function override(base: Required<PodBehaviour>, change: PodBehaviour): Required<PodBehaviour> {
  return {
    state: change.state ?? base.state,
    startMs: change.startMs ?? base.startMs,
    crashMs: change.crashMs ?? base.crashMs,
    restarts: change.restarts ?? base.restarts,
    stopMs: change.stopMs ?? base.stopMs,
    detachMs: change.detachMs ?? base.detachMs,
  };
}
