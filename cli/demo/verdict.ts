import { count } from '../../client/model';
import type { AuditReport } from '../../sandbox';
import { type Layout, Page, type Span } from '../output/page';
import type { Claim } from './demo';

export interface Verdict {
  /** Whether the promises held. */
  ok: boolean;
  problems: string[];
  claims: Claim[];
  audit: AuditReport;
}

export function judge(audit: AuditReport, claims: Claim[]): Verdict {
  const problems = [
    ...audit.violations.map(({ message }) => message),
    ...claims.flatMap(({ holds, text }) => (holds ? [] : text)),
  ];
  return { ok: problems.length === 0, problems, claims, audit };
}

export function renderVerdict({ ok, problems, claims, audit }: Verdict, layout: Layout): Page {
  const page = new Page(layout);
  const total = (counts: Record<string, number>) => Object.values(counts).reduce((sum, each) => sum + each, 0);
  const found = (check: string) => audit.violations.filter((each) => each.check === check);
  const row = (holds: boolean, text: string) => {
    const mark: Span = holds ? ['green', '✓'] : ['red', '✗'];
    page.add([mark, ` ${text}`], { indent: 2 });
  };
  for (const { holds, text } of claims) row(holds, text);
  for (const [group, { start, lowest }] of Object.entries(audit.capacity)) {
    row(found('capacity').length === 0, `Nodes in service in ${group}: ${start} at the start, ${lowest} at the lowest`);
  }
  for (const { budget, lowest, required } of audit.budgets) {
    const held = !found('budget').some(({ subject }) => subject === budget);
    const excuse = held && lowest < required ? ', through crashes and by no eviction' : '';
    row(held, `Budget ${budget}: needs ${count(required, 'healthy pod')}, had ${lowest} at the lowest${excuse}`);
  }
  for (const [service, { lowest, downMs }] of Object.entries(audit.endpoints)) {
    const held = !found('endpoints').some(({ subject }) => subject === service);
    row(held, `Service ${service}: ${lowest > 0 ? 'never' : `${downMs} ms`} without a ready endpoint`);
  }
  const pods = `${total(audit.evictions)} pods evicted, ${total(audit.deletions)} deleted outright`;
  row(found('undrained').length === 0, `Instances terminated undrained: ${found('undrained').length} (${pods})`);
  const leftovers = audit.leftovers.length + found('size').length;
  row(leftovers === 0, `Leftovers (cordons, taints, tags, instances, sizes): ${leftovers || 'none'}`);
  page.blank();
  for (const problem of problems) page.add([['red', 'Broken: '], problem]);
  return page.add([ok ? ['green', 'The promises held.'] : ['red', 'The promises did not hold.']]);
}
