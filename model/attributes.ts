/** The search attributes that every workflow carries, by which the Temporal UI and `noderoll list` find it. */
export const ATTRIBUTES = {
  cluster: { name: 'NoderollCluster', type: 'KEYWORD' },
  group: { name: 'NoderollGroup', type: 'KEYWORD_LIST' },
  node: { name: 'NoderollNode', type: 'KEYWORD' },
  instance: { name: 'NoderollInstance', type: 'KEYWORD' },
  phase: { name: 'NoderollPhase', type: 'KEYWORD' },
} as const;
