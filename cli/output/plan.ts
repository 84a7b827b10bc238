import { count, type Finding, type Plan, type PlannedGroup } from '../../client/model';
import { type Layout, Page } from './page';
import { shortName } from './text';
import { span } from './words';

const NODES_ON_A_TERMINAL = 40;

export const blockersOf = (plan: Plan) => plan.findings.filter((finding) => finding.severity === 'blocker');

/** What `cycle` prints as it starts. */
export function renderOutline(plan: Plan, layout: Layout): Page {
  const page = summary(plan, layout);
  return plan.findings.length > 0 ? page.append(renderFindings(plan.findings, layout)) : page;
}

export function renderPlan(plan: Plan, layout: Layout): Page {
  const page = summary(plan, layout).blank();
  const shown = plan.nodes.slice(0, layout.width === Infinity ? undefined : NODES_ON_A_TERMINAL);
  if (shown.length > 0) {
    page.table(
      ['WAVE', 'NODE', 'STATE', 'PODS', 'ZONE', 'INSTANCE', 'GROUP'],
      shown.map((node) => [
        String(node.wave),
        shortName(node.name),
        node.ready ? 'Ready' : ['yellow', 'NotReady'],
        String(node.pods),
        node.zone,
        node.instanceId,
        node.group,
      ]),
    );
  }
  const hidden = plan.nodes.length - shown.length;
  if (hidden > 0) page.add([['dim', `… and ${hidden} more; piped output and --json list them all`]]);
  page.blank();
  for (const group of plan.groups) page.add(sizeChanges(group));
  for (const assumption of plan.estimate.assumptions) page.add([['dim', `Assumed: ${assumption}`]]);
  page.blank().append(renderFindings(plan.findings, layout));
  const blockers = blockersOf(plan).length;
  const verdict =
    blockers > 0
      ? (['red', `${count(blockers, 'blocker')} would stop this cycle.`] as const)
      : (['green', 'Nothing would block this cycle.'] as const);
  return page.add([verdict, ' Nothing was changed.'], { hang: 0 });
}

function summary(plan: Plan, layout: Layout): Page {
  const groups = plan.groups.map((group) => group.name).join(', ');
  const extra = plan.peakExtraInstances;
  const figures = [
    plan.strategy,
    `${plan.concurrency} at a time`,
    count(plan.waves, 'wave'),
    extra > 0 ? `up to ${count(extra, 'extra instance')}` : 'no extra instances',
    `about ${span(plan.estimate.ms)}`,
  ];
  return new Page(layout)
    .add([['bold', `${count(plan.nodes.length, 'node')}${groups && ` of ${groups}`} in cluster ${plan.cluster}`]])
    .add(figures.join(' · '));
}

function renderFindings(findings: readonly Finding[], layout: Layout): Page {
  const page = new Page(layout);
  for (const { severity, message } of findings.toSorted((a, b) => a.severity.localeCompare(b.severity))) {
    page.add([severity === 'blocker' ? ['red', 'Blocker: '] : ['yellow', 'Warning: '], message]);
  }
  return page;
}

function sizeChanges({ name, desired, peakDesired, max, peakMax }: PlannedGroup): string {
  const change = (from: number, peak: number) => (from === peak ? `stays ${from}` : `${from} → ${peak} → ${from}`);
  return `Group ${name}: desired capacity ${change(desired, peakDesired)}, maximum ${change(max, peakMax)}`;
}
