import type { Node } from '../clients/kubernetes';
import { retirementMarkOf } from '../retirement/marks';
import { some } from '../runtime/text';
import type { Finding } from './plan';

/** Its value is the name of a request. */
export const CYCLOPS_LABEL = 'cyclops.atlassian.com/terminate';
const CYCLOPS_FINALIZER = 'cyclops.atlassian.com/finalizer';
const CYCLOPS_GROUP_ANNOTATION = 'cyclops.atlassian.com/nodegroup';
const LIFECYCLE_MANAGER_ANNOTATION = 'lifecycle-manager.keikoproj.io/in-progress';

/**
 * Two tools that work on one node would each undo, or count on, what the other has done. `unfinished` has the names of
 * Cyclops' requests that have not ended, where those can be read.
 */
export function otherToolsOn(nodes: Node[], unfinished: string[] | undefined): Finding[] {
  const tools = [
    {
      tool: 'Cyclops',
      taken: nodes.filter((node) => isWithCyclops(node, unfinished)),
      marks: `the finalizer ${CYCLOPS_FINALIZER} and the label ${CYCLOPS_LABEL}`,
    },
    {
      tool: 'lifecycle-manager',
      taken: nodes.filter(({ annotations }) => annotations[LIFECYCLE_MANAGER_ANNOTATION]),
      marks: `the annotation ${LIFECYCLE_MANAGER_ANNOTATION}`,
    },
  ];
  return tools.flatMap(({ tool, taken, marks }): Finding[] => {
    if (taken.length === 0) return [];
    const problem = `${tool} is already taking out ${some(taken.map(({ name }) => name))}`;
    const message = `${problem}. Let it finish or, if it has stopped, remove ${marks}`;
    return [{ severity: 'blocker', kind: 'another-tool', message }];
  });
}

/** Cyclops detaches a node first, so one that it has in progress is no member of its group, and is never selected. */
export const isDetachedByCyclops = ({ annotations }: Node, groups: string[]) =>
  groups.includes(annotations[CYCLOPS_GROUP_ANNOTATION] ?? '');

/** When a request fails, Cyclops lifts its finalizer and its cordon, but leaves its label and its annotation for good. */
function isWithCyclops({ finalizers, labels, annotations, unschedulable }: Node, unfinished: string[] | undefined) {
  if (finalizers.includes(CYCLOPS_FINALIZER)) return true;
  const request = labels[CYCLOPS_LABEL];
  if (request === undefined) return false;
  return unfinished ? unfinished.includes(request) : unschedulable && !retirementMarkOf(annotations);
}
