import type { Strategy } from './request';

/** What a cycle would do, worked out without changing anything. */
export interface Plan {
  cluster: string;
  name: string;
  strategy: Strategy;
  concurrency: number;
  /** In the order in which they would go. */
  nodes: PlannedNode[];
  waves: number;
  peakExtraInstances: number;
  groups: PlannedGroup[];
  estimate: { ms: number; assumptions: string[] };
  findings: Finding[];
}

export interface PlannedNode {
  name: string;
  instanceId: string;
  group: string;
  zone: string;
  ready: boolean;
  /** Pods that would be evicted or awaited. */
  pods: number;
  /** Counted from 1. */
  wave: number;
}

export interface PlannedGroup {
  name: string;
  desired: number;
  peakDesired: number;
  max: number;
  peakMax: number;
}

export interface Finding {
  /** A blocker would stop the cycle; a warning would hurt. */
  severity: 'blocker' | 'warning';
  kind: string;
  /** Names the cause and the mend. */
  message: string;
}
