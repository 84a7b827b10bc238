import { defineSearchAttributeKey, type SearchAttributeUpdatePair } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { ATTRIBUTES } from '../model/attributes';
import { renderDetails } from '../model/details';
import type { Settings } from '../model/settings';
import type { Status } from '../model/status';

interface Facets {
  phase: string;
  groups: string[];
  node?: string;
  instance?: string;
}

/** Sets the search attributes that have changed. */
export function setFacets(settings: Settings, { phase, groups, node, instance }: Facets): void {
  if (!settings.searchAttributes) return;
  const keyword = (of: 'cluster' | 'phase' | 'node' | 'instance', value: string | undefined) =>
    value === undefined ? [] : [{ key: defineSearchAttributeKey(ATTRIBUTES[of].name, 'KEYWORD'), value }];
  const wanted: SearchAttributeUpdatePair[] = [
    ...keyword('cluster', settings.cluster),
    ...keyword('phase', phase),
    ...keyword('node', node),
    ...keyword('instance', instance),
    // An attribute holds 2 KB at most.
    ...(groups.length > 0
      ? [{ key: defineSearchAttributeKey(ATTRIBUTES.group.name, 'KEYWORD_LIST'), value: fitting(groups) }]
      : []),
  ];
  const current = workflowInfo().typedSearchAttributes;
  const changed = wanted.filter(({ key, value }) => JSON.stringify(current.get(key)) !== JSON.stringify(value));
  if (changed.length > 0) upsertSearchAttributes(changed);
}

const fitting = (names: string[]) => names.filter((_, at) => JSON.stringify(names.slice(0, at + 1)).length < 1500);

/** Shows the status in the Temporal UI. It adds nothing to the history. */
export function showDetails(status: Status): void {
  setCurrentDetails(renderDetails(status));
}
