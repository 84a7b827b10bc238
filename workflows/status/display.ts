import { defineSearchAttributeKey, type SearchAttributeUpdatePair } from '@temporalio/common';
import { proxySinks, setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { ATTRIBUTES } from '../../model/status/search-attributes';
import { renderDetails } from '../../model/status/details';
import type { EventSinks } from '../../model/status/events';
import type { Settings } from '../../model/settings';
import type { Status } from '../../model/status/status';

interface SearchValues {
  phase: string;
  groups: string[];
  node?: string;
  instance?: string;
}

/** Sets the search attributes that have changed. */
export function setSearchAttributes(
  settings: Pick<Settings, 'searchAttributes'> & { cluster?: string },
  { phase, groups, node, instance }: SearchValues,
): void {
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
  const set = workflowInfo().typedSearchAttributes;
  const changed = wanted.filter(({ key, value }) => JSON.stringify(set.get(key)) !== JSON.stringify(value));
  if (changed.length > 0) upsertSearchAttributes(changed);
}

const fitting = (names: string[]) => names.filter((_, at) => JSON.stringify(names.slice(0, at + 1)).length < 1500);

const { events } = proxySinks<EventSinks>();

/** Each run has its own. A replay rebuilds it without calling the sink, so no change is counted twice. */
let current: { phase: Status['phase']; since: number } | undefined;

/** Shows the status in the Temporal UI, and tells the worker of a new phase. It adds nothing to the history. */
export function showDetails(status: Status): void {
  setCurrentDetails(renderDetails(status));
  const { kind, phase, message, startedAt } = status;
  if (phase === current?.phase) return;
  const left = current && { phase: current.phase, afterMs: Date.now() - current.since };
  current = { phase, since: Date.now() };
  events.phase({ kind, phase, message, startedAt, left, node: kind === 'node' ? status.nodes[0] : undefined });
}
