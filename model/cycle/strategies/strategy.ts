/** What a cycle can do to its groups on a strategy's behalf. Healing undoes each of these, whoever asked for it. */
export interface Capacity {
  /** Raises each group's desired capacity, until there is an extra instance for each node that is next. */
  addSurplus(): Promise<void>;
  /** Detaches the nodes that are next, so that their groups replace them. */
  detachNext(): Promise<void>;
  /** Grows the request's destination, until it has what takes the place of each node that is next. */
  growDestination(): Promise<void>;
}

/** Where a waiting node stands. */
export interface Membership {
  /** Its group counts it. */
  inGroup: boolean;
  /** The cycle has detached it. */
  detached: boolean;
}

/** How a cycle gets replacements, and how the old instances leave. */
export interface ReplacementStrategy {
  /** A node is cordoned only once its replacement is ready. Otherwise its slot waits for one after it has gone. */
  replacesFirst: boolean;
  /** Replacements come on top of desired capacity, and terminations with a decrement give that surplus back. */
  usesSurplus: boolean;
  /** Replacements come in another group, which keeps them, and every termination has a decrement. */
  changesGroup?: boolean;
  /** Gets replacements under way. It is called on every turn of the cycle, and must do nothing twice. */
  provideReplacements(capacity: Capacity): Promise<void>;
  /** Whether a waiting node may be given a slot. */
  canStart(node: Membership): boolean;
}
