import { setHandler } from '@temporalio/workflow';
import { groupChanges } from '../../model/repair/repair';
import type { Cycle } from './cycle';
import { changesOf } from './state';

/** Temporal answers queries of a terminated workflow too, so `repair` can ask this when the group's tags have gone. */
export function answerForGroups({ state }: Cycle): void {
  setHandler(groupChanges, (name) => {
    const group = state.groups.find(({ ledger }) => ledger.group === name);
    return group && changesOf(group);
  });
}
