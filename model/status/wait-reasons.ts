import type { Brake } from '../broken/brakes';
import type { Attribution, CycleStatus } from './status';

// These values travel in signals and are printed by `status --json`, so a variant's fields keep their spelling.
// Times are ISO 8601 strings, and Kubernetes objects are named `namespace/name`.

/** The first by name of some pods that wait for the same thing, and how many others there are. */
export interface SomePods {
  pod: string;
  more: number;
}

/** A pod that its budget or its workload does not count as healthy. */
export interface UnhealthyPod {
  pod: string;
  /** `Pending`, `not Ready` or `shutting down`. */
  state: string;
  /** In the words of the scheduler or the kubelet. */
  why?: string;
  /** The scheduler has found no node for it. */
  unschedulable?: true;
}

/** What a pod that is being surged waits for. */
export type SurgeWait =
  | {
      kind: 'surge-starting';
      deployment: string;
      /** The successors that are not Ready. */
      unhealthy?: UnhealthyPod[];
      /** One of those crashes, or finds no node. */
      stuck?: true;
      /** Why the ReplicaSet can make none, as under a full quota. */
      notCreated?: string;
      /** Set while a successor is Ready, but not yet for long enough. */
      minReadyMs?: number;
    }
  /** `elsewhere` is a pod that is ahead of it, if none on its own node is. */
  | { kind: 'surge-queued'; deployment: string; maxSurge: number; elsewhere?: string }
  | { kind: 'surge-undoing' }
  /** The worker may not read what a surge needs, or the change to the pod has failed. */
  | { kind: 'surge-denied' | 'surge-refused'; message: string };

/** Why pods are still on a node that is being drained. */
export type PodReason = SomePods &
  (
    | { kind: 'pods-stopping' | 'pods-stuck' | 'pods-awaited' | 'pods-protected' }
    | { kind: 'pods-pinned' | 'pods-returning' | 'pods-last-ready' }
    | { kind: 'local-volume'; volumes: string[] }
    /** They would stop with the machine: they have `returned` despite the cordon, or belong to the node. */
    | { kind: 'pods-staying'; budget: string; needed: number; elsewhere: number; returned: boolean }
    | { kind: 'budget-not-computed'; budget: string; why: string }
    | {
        kind: 'budget';
        budget: string;
        needed: number;
        healthy: number;
        expected?: number;
        /** Set if the pods to be evicted are themselves not Ready. */
        unready?: { why?: string };
        /** Other pods under the budget. */
        unhealthy?: UnhealthyPod[];
        /** The custom resource that owns the budget. */
        operator?: string;
        /** The budget says `maxUnavailable: 0`. */
        forbidsAll?: true;
      }
    | { kind: 'budgets-overlap'; budgets: string[] }
    | { kind: 'eviction-refused'; message: string }
    | SurgeWait
  );

/** What else a retirement waits for. */
type NodeReason =
  | { kind: 'node-protected'; annotation: string }
  /** A person has paused this one node of a cycle. */
  | { kind: 'node-paused'; retirement: string }
  | { kind: 'node-registration' }
  | { kind: 'uncordoned'; times: number }
  | { kind: 'drain-slot'; slots: number }
  | { kind: 'check'; message: string }
  | { kind: 'load-balancers'; balancers: string[] }
  | { kind: 'nlb-lag'; balancers: string[]; until: string }
  | { kind: 'volumes'; volumes: string[] }
  | { kind: 'power-off'; instanceId: string; state: string }
  | { kind: 'instance-leaving'; instanceId: string; state: string }
  /** AWS or Kubernetes said no to a step that cannot be given up, so it is tried again. */
  | { kind: 'refusal'; message: string }
  /** An activity keeps failing, and Temporal keeps retrying it. */
  | { kind: 'retry'; message: string };

/** What a gate holds work back for. */
type GateReason =
  /** A quorum could not spare the node. `problem` is a whole phrase. */
  | { kind: 'etcd'; problem: string }
  /** The node has gone, and a quorum is not whole yet. */
  | { kind: 'etcd-recovery'; problem: string }
  | { kind: 'etcd-snapshot'; etcd: string; failure?: string }
  | ({ kind: 'freeze' } & Attribution)
  | { kind: 'brake'; brake: Brake }
  | { kind: 'pace'; until: string }
  | { kind: 'suspect-replacement'; node: string }
  | { kind: 'earlier-cycle'; cycle: string }
  | { kind: 'maintenance-window'; opensAt: string }
  | { kind: 'cluster-budget'; limit: number; out: number; since: string }
  /** `step` is unset for a canary. */
  | { kind: 'canary-soak'; leftMs: number; step?: CycleStatus['step'] }
  | { kind: 'canary-approval'; step?: CycleStatus['step'] }
  | { kind: 'gate-cannot-tell'; gate: string; detail: string; since: string }
  /** It has a bad reading, and has not been acted on yet. */
  | { kind: 'gate-failing'; gate: string; detail: string; badInARow: number; failAfter: number }
  /** It has paused the cycle. `recovered` means that `resume` will do. */
  | { kind: 'gate-failed'; gate: string; detail: string; recovered: boolean }
  | {
      kind: 'workload';
      workload: string;
      needed: number;
      ready: number;
      troubles?: string[];
      unhealthy?: UnhealthyPod[];
    }
  | { kind: 'lock'; holder: string; key: string };

/** What a group's instances are awaited for. */
type GroupReason =
  | { kind: 'replacement' }
  | { kind: 'launch'; group: string; instances: number }
  | { kind: 'join'; instances: string[] }
  | { kind: 'node-starting'; problem: string }
  | { kind: 'target-health'; balancer: string; state: 'unregistered' | 'initial' | 'unhealthy'; why?: string }
  | { kind: 'stale-replacement' }
  | { kind: 'detach'; instanceId: string }
  | { kind: 'warm-pool'; instances: number }
  | { kind: 'retirement'; node: string; until: 'gone' | 'restored'; behind?: WaitReason };

/** Something that work waits for. `wait-words.ts` says what each variant reads as, and what a person can do about it. */
export type WaitReason =
  | PodReason
  | NodeReason
  | GateReason
  | GroupReason
  /** A line from a worker of the first release, which sent no values, or one whose value is too large to send. */
  | { kind: 'text'; text: string };
