import type { Hosted } from '../../activities/etcd/gate';
import type { Isolated } from '../../activities/retirement/cordon';
import type { Registration } from '../../model/clients/aws';
import type { Cause } from '../../model/retirement/causes';
import type { JoinedCause } from '../../model/retirement/joined-cause';
import type { NodeEnd } from '../../model/retirement/reports';
import type { Stage } from '../../model/retirement/stage';
import type { Intervention, Step } from '../../model/status/status';

/** All of this is carried across continue-as-new, so it is plain JSON. Only the class `Retirement` changes it. */
export interface RetirementState {
  /** The first release carried nothing, so there is no earlier version to upgrade. */
  version: 1;
  startedAt: number;
  stage: Stage;
  causes: readonly JoinedCause[];
  /** How many causes have joined. */
  joins: number;
  /** Each increase starts the steps over. */
  restarts: number;
  /** The serial of the last termination permit that was answered. */
  answered: number;
  done: Readonly<Done>;
  /** The phase that the status shows, and since when. */
  step: Step;
  since: number;
  notes: readonly string[];
  interventions: Intervention[];
}

/** What the steps have done: what they must not repeat, and what a restore has to undo. */
export interface Done {
  /** What the node held when it was first cordoned. */
  atCordon?: Isolated;
  /** When it last was. From then on its labels keep controllers from registering it anywhere. */
  cordonedAt?: number;
  /** A restore leaves a plain cordon. */
  keepCordon: boolean;
  triggersSent: readonly string[];
  checksPassed: readonly string[];
  deregistered: readonly Registration[];
  /** When its load balancers were last known to have stopped sending to it. */
  leftBalancersAt?: number;
  registeredAgainAt: number;
  /** What a restore cannot take back, and so has to mention. */
  irreversible: readonly string[];
  hooksCompleted: readonly string[];
  /** Set when AWS' deadline came before the node was empty. */
  missedDeadline?: string;
  etcd?: Readonly<EtcdVisit>;
  /** For a node that goes because it is broken: how it was when last looked at. */
  broken?: 'sick' | 'dead';
  /** Set once the instance has been detached for inspection: when it is terminated. */
  keptUntil?: string;
}

/** How far a retirement has come with the quorums that its node has members of. */
export interface EtcdVisit {
  /** Set once it has passed. It only grows: a member that has been evicted is no longer found on the node. */
  hosted?: Hosted;
  rejoinBy?: number;
}

/** A cause that has ended, and how. */
export interface EndedCause {
  cause: Cause;
  outcome: NodeEnd['outcome'];
  message: string;
}

export function initialState(startedAt: number): RetirementState {
  const lists = { triggersSent: [], checksPassed: [], deregistered: [], irreversible: [], hooksCompleted: [] };
  return {
    version: 1,
    startedAt,
    // An earlier run may have been terminated outright, and have left something to undo.
    stage: { is: 'emptying' },
    causes: [],
    joins: 0,
    restarts: 0,
    answered: 0,
    done: { ...lists, keepCordon: false, registeredAgainAt: 0 },
    step: 'Cordoning',
    since: Date.now(),
    notes: [],
    interventions: [],
  };
}
