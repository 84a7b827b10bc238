import type { Node } from './cluster';
import type { Finding } from './plan';
import { some } from './text';

/** What other tools put on a Node while they take it out. */
const MARKS = [
  { tool: 'Cyclops', label: 'cyclops.atlassian.com/terminate', annotation: 'cyclops.atlassian.com/nodegroup' },
  { tool: 'lifecycle-manager', annotation: 'lifecycle-manager.keikoproj.io/in-progress' },
];

/** Two tools that work on one node would each undo, or count on, what the other has done. */
export function findOtherTools(nodes: Node[]): Finding[] {
  return MARKS.flatMap(({ tool, label, annotation }): Finding[] => {
    const taken = nodes.filter((node) => node.annotations[annotation] || (label && node.labels[label]));
    if (taken.length === 0) return [];
    const marks = `the annotation ${annotation}${label ? ` and the label ${label}` : ''}`;
    const problem = `${tool} is already taking out ${some(taken.map(({ name }) => name))}`;
    const message = `${problem}. Let it finish or, if it has stopped, remove ${marks}`;
    return [{ severity: 'blocker', kind: 'another-tool', message }];
  });
}
