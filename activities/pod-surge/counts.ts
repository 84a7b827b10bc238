/** What has become of pods' surges in this process since it started. */
export const surgeCounts = {
  /** Pods that were released from their ReplicaSet. */
  started: 0,
  /** Those that were evicted with their successor available. */
  completed: 0,
  /** Those that left without one, for a deadline or because they had stopped serving. */
  incomplete: 0,
  /** Those that went back to their ReplicaSet. */
  undone: 0,
};
