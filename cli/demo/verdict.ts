import type { Observed } from '../../client';
import type { AuditReport } from '../../sandbox';
import { type Layout, Page, type Span } from '../output/page';

export interface Verdict {
  /** Whether the promises held. */
  ok: boolean;
  problems: string[];
  audit: AuditReport;
}

/** A clean audit is not enough: doing nothing would earn one too. */
export function judge(audit: AuditReport, outcomes: readonly Observed[], nodes: number): Verdict {
  const problems = [
    ...audit.violations.map(({ message }) => message),
    ...outcomes
      .filter(({ phase }) => phase !== 'Successful')
      .map((each) => `${each.id} ${each.phase}: ${each.message}`),
    ...(audit.replaced.length < nodes ? [`only ${audit.replaced.length} of ${nodes} nodes were replaced`] : []),
  ];
  return { ok: problems.length === 0, problems, audit };
}

export function renderVerdict({ ok, problems, audit }: Verdict, nodes: number, layout: Layout): Page {
  const page = new Page(layout);
  const total = (counts: Record<string, number>) => Object.values(counts).reduce((sum, each) => sum + each, 0);
  const found = (check: string) => audit.violations.filter((each) => each.check === check);
  const row = (holds: boolean, text: string) => {
    const mark: Span = holds ? ['green', '✓'] : ['red', '✗'];
    page.add([mark, ` ${text}`], { indent: 2 });
  };
  row(audit.replaced.length >= nodes, `Nodes replaced: ${audit.replaced.length} of ${nodes}`);
  for (const [group, { start, lowest }] of Object.entries(audit.capacity)) {
    row(found('capacity').length === 0, `Nodes in service in ${group}: ${start} at the start, ${lowest} at the lowest`);
  }
  for (const { budget, lowest, required } of audit.budgets) {
    const held = !found('budget').some(({ subject }) => subject === budget);
    row(held, `Budget ${budget}: needs ${required} healthy pods, had ${lowest} at the lowest`);
  }
  const pods = `${total(audit.evictions)} pods evicted, ${total(audit.deletions)} deleted outright`;
  row(found('undrained').length === 0, `Instances terminated undrained: ${found('undrained').length} (${pods})`);
  const leftovers = audit.leftovers.length + found('size').length;
  row(leftovers === 0, `Leftovers (cordons, taints, tags, instances, sizes): ${leftovers || 'none'}`);
  page.blank();
  for (const problem of problems) page.add([['red', 'Broken: '], problem]);
  return page.add([ok ? ['green', 'The promises held.'] : ['red', 'The promises did not hold.']]);
}
