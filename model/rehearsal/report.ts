import type { Finding } from '../plan/plan';
import type { WaitReason } from '../status/wait-reasons';
import type { Omission } from './omissions';

/** What `noderoll rehearse --json` prints for each cycle. Workloads are named as in `Deployment shop/web`. */
export interface Rehearsal {
  name: string;
  groups: string[];
  /** `Blocked`: it came to a wait that would never end. `Failed`: it was refused, or failed by itself. */
  outcome: 'Successful' | 'Blocked' | 'Failed';
  message: string;
  /** The nodes that it replaced, and those that it selected. */
  progress: { done: number; total: number };
  blockers: Blocker[];
  /** The workloads that had a Ready pod, and then none. */
  outages: { workload: string; recovered: boolean }[];
  /** The workloads with pods that had no node at the end. `before` is how many had none at the start. */
  pending: { workload: string; pods: number; before: number; why: string }[];
  /** For the whole cycle at real speed, if nothing blocks it. Unset if it was refused. */
  estimate?: { ms: number; assumptions: string[] };
  /** What `plan` says of the copy, and what the rehearsal warns of besides. */
  findings: Finding[];
  notModelled: (Omission & { message: string })[];
  /** The size of the copy, and when its snapshot was taken. */
  copy: { nodes: number; pods: number; takenAt?: string };
}

export interface Blocker {
  kind: WaitReason['kind'];
  /** The nodes that it holds up. Empty if it holds up the cycle as a whole. */
  nodes: string[];
  message: string;
  /** The pods behind it, in the scheduler's or the kubelet's words. */
  details: string[];
  mend?: string;
  /** How long the real cycle would wait before it fails. Unset if it would wait for a person. */
  timeoutMs?: number;
  reason: WaitReason;
}
