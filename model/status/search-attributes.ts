/** The search attributes that every workflow carries, by which the Temporal UI and `noderoll list` find it. */
export const ATTRIBUTES = {
  cluster: { name: 'NoderollCluster', type: 'KEYWORD' },
  group: { name: 'NoderollGroup', type: 'KEYWORD_LIST' },
  node: { name: 'NoderollNode', type: 'KEYWORD' },
  instance: { name: 'NoderollInstance', type: 'KEYWORD' },
  phase: { name: 'NoderollPhase', type: 'KEYWORD' },
} as const;

/** Temporal refuses this query unless all of them are registered. To ask it needs no operator's rights. */
export const PROBING_QUERY = Object.values(ATTRIBUTES)
  .map(({ name }) => `${name} = 'none'`)
  .join(' AND ');

export function registrationCommand(namespace: string): string {
  const types = { KEYWORD: 'Keyword', KEYWORD_LIST: 'KeywordList' };
  const flags = Object.values(ATTRIBUTES).map(({ name, type }) => `--name ${name} --type ${types[type]}`);
  return `temporal operator search-attribute create --namespace ${namespace} ${flags.join(' ')}`;
}
