export interface AuditScope {
  /** Default: every group that exists when the audit starts. */
  groups?: string[];
  /** Where budgets, Services and evictions are followed. Default: everywhere. */
  namespaces?: string[];
  /** Workloads move between these groups, so `ratio` nodes of `to` count as one more of `from`'s capacity. */
  migration?: { from: string; to: string; ratio?: number };
}

/** What a test expects to be otherwise. Wherever a node is named, its instance id will do as well. */
export interface Allowances {
  /** By group: the sizes that it must end with, in place of those that it started with. */
  desired?: Record<string, number>;
  min?: Record<string, number>;
  max?: Record<string, number>;
  /** By group: how many live instances it must end with. Default: its desired capacity. */
  live?: Record<string, number>;
  /** By group: how far its Ready, uncordoned nodes may fall below the starting count, or below `desired` if lower. */
  capacityDip?: Record<string, number>;
  /** Budgets, as `name` or `namespace/name`. */
  budgetsBroken?: string[];
  /** Pods may take a budget below what it requires, or a Service down, by crashing. An eviction or a termination still may not. */
  podsCrash?: boolean;
  /** Services, as `name` or `namespace/name`, that may be without a ready endpoint. */
  servicesDown?: string[];
  /** Nodes that may go down with pods or volumes on them. */
  undrained?: string[];
  /** Nodes with no kubelet: they may go down undrained, but their pods and volumes may move only once they are off. */
  dead?: string[];
  /** Nodes that may go down with load balancer targets serving or draining, or get requests that they cannot serve. */
  stillServing?: string[];
  /** Nodes whose hooks may time out. */
  hooksExpired?: string[];
  /** Nodes that may be left cordoned. */
  cordoned?: string[];
  /** By node, group or `namespace/pod`: the taints, labels, annotations, tags and suspended processes that may differ. */
  changed?: Record<string, string[]>;
  /** Nodes that may be left out of their load balancers. */
  deregistered?: string[];
  /** Nodes that may be left running outside their group. */
  detached?: string[];
  /** Nodes that may outlast their instance, as when nothing was asked to retire them. */
  orphaned?: string[];
  /** How long to wait for launches and terminations that are under way. Default 10,000. */
  settleMs?: number;
}

export interface Violation {
  check:
    | 'budget'
    | 'endpoints'
    | 'undrained'
    | 'still-serving'
    | 'traffic'
    | 'hook-expired'
    | 'capacity'
    | 'size'
    | 'two-places'
    | 'leftover';
  /** A node, an instance that has none, a group, a budget, a Service or a pod. */
  subject: string;
  message: string;
}

export interface BudgetReport {
  /** `namespace/name`. */
  budget: string;
  /** The fewest healthy pods that it had, at the start or after losing one. */
  lowest: number;
  /** How many it required at that moment. */
  required: number;
}

export interface EndpointReport {
  /** The fewest ready endpoints that it had. */
  lowest: number;
  /** For how long it had none. */
  downMs: number;
}

export interface AuditReport {
  /** The nodes that were there at the start, and whose machines have gone down since. */
  replaced: string[];
  /** The nodes that have joined since the start, and are still running. */
  added: string[];
  budgets: BudgetReport[];
  /** By `namespace/name`: the Services that had a ready endpoint at the start. */
  endpoints: Record<string, EndpointReport>;
  /** By group: its Ready, uncordoned nodes. */
  capacity: Record<string, { start: number; lowest: number }>;
  /** By `namespace/pod`: how many pods of that name went through the Eviction API. */
  evictions: Record<string, number>;
  /** By `namespace/pod`: how many were deleted outright, DaemonSet and mirror pods aside. */
  deletions: Record<string, number>;
  /** By node: the requests that it was sent and could not serve, at twenty a second from each load balancer. */
  droppedRequests: Record<string, number>;
  /** The messages of the violations whose check is `leftover`. */
  leftovers: string[];
  /** Empty when the promises held. */
  violations: Violation[];
}
