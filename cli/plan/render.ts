import { count, describePin, type Finding, type NodePlan, type Plan, type PlannedGroup } from '../../client/model';
import { renderGates, renderSteps } from '../gates/render';
import { type Layout, Page } from '../output/page';
import { shortName } from '../output/text';
import { renderSurges } from '../pod-surge/render';
import { namesOfGroups, span } from '../status/words';

const NODES_ON_A_TERMINAL = 40;

export const blockersOf = (plan: Pick<Plan, 'findings'>) =>
  plan.findings.filter((finding) => finding.severity === 'blocker');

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
        node.broken ? ['red', node.broken.symptom] : node.ready ? 'Ready' : ['yellow', 'NotReady'],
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
  for (const group of plan.groups) {
    page.add(sizeChanges(group));
    if (group.launches) page.add(launchMethod(group.launches, plan), { indent: 2 });
  }
  page.append(renderSteps(plan.steps ?? [], layout)).append(renderGates(plan.gates ?? [], layout));
  for (const assumption of plan.estimate.assumptions) page.add([['dim', `Assumed: ${assumption}`]]);
  page.blank().append(renderSurges(plan.podSurge, layout)).append(renderFindings(plan.findings, layout));
  const work = plan.rollback ? 'rollback' : plan.migration ? 'migration' : 'cycle';
  return withVerdict(page, blockersOf(plan).length, work);
}

export function renderNodePlan(plan: NodePlan, layout: Layout): Page {
  const { action, node, instanceId, group, cluster, pods } = plan;
  const page = new Page(layout)
    .add([['bold', `${action === 'drain' ? 'Drain' : 'Retire'} ${node} in cluster ${cluster}`]])
    .add([instanceId, group ?? 'in no group', `${count(pods, 'pod')} to move`].join(' · '))
    .blank()
    .append(renderSurges(plan.podSurge, layout))
    .append(renderFindings(plan.findings, layout));
  return withVerdict(page, blockersOf(plan).length, action === 'drain' ? 'drain' : 'retirement');
}

export function withVerdict(page: Page, blockers: number, work: string): Page {
  const verdict =
    blockers > 0
      ? (['red', `${count(blockers, 'blocker')} would stop this ${work}.`] as const)
      : (['green', `Nothing would block this ${work}.`] as const);
  return page.add([verdict, ' Nothing was changed.'], { hang: 0 });
}

function summary(plan: Plan, layout: Layout): Page {
  const groups = namesOfGroups(
    plan.groups.map(({ name }) => name),
    plan.migration,
  );
  const extra = plan.peakExtraInstances;
  const figures = [
    plan.strategy,
    ...(plan.migration ? [`${count(plan.migration.ratio, 'instance')} for each node`] : []),
    `${plan.concurrency} at a time`,
    count(plan.waves, 'wave'),
    extra > 0 ? `up to ${count(extra, 'extra instance')}` : 'no extra instances',
    `about ${span(plan.estimate.ms)}`,
  ];
  const page = new Page(layout);
  if (plan.rollback) page.add([['bold', `Roll back ${plan.rollback.of}`]]);
  if (plan.rollback?.pins.length === 0) return page;
  for (const pin of plan.rollback?.pins ?? []) page.add(`Pin ${describePin(pin)}`);
  return page
    .add([['bold', `${count(plan.nodes.length, 'node')}${groups && ` of ${groups}`} in cluster ${plan.cluster}`]])
    .add(figures.join(' · '));
}

export function renderFindings(findings: readonly Finding[], layout: Layout): Page {
  const page = new Page(layout);
  for (const { severity, message } of findings.toSorted((a, b) => a.severity.localeCompare(b.severity))) {
    page.add([severity === 'blocker' ? ['red', 'Blocker: '] : ['yellow', 'Warning: '], message]);
  }
  return page;
}

function sizeChanges({ name, desired, peakDesired, max, peakMax, min = 0, after }: PlannedGroup): string {
  if (after) {
    const move = (from: number, to: number) => (from === to ? `stays ${from}` : `${from} → ${to}`);
    return `Group ${name}: desired capacity ${move(desired, after.desired)}, minimum ${move(min, after.min)}, maximum stays ${max}`;
  }
  const change = (from: number, peak: number) => (from === peak ? `stays ${from}` : `${from} → ${peak} → ${from}`);
  return `Group ${name}: desired capacity ${change(desired, peakDesired)}, maximum ${change(max, peakMax)}`;
}

function launchMethod({ by, whyNot, further }: NonNullable<PlannedGroup['launches']>, plan: Plan): string {
  const more =
    further > 0
      ? ` Some pods cannot leave their zones, and reaching those may take ${count(further, 'instance')} more.`
      : '';
  if (by === 'LaunchInstances' && plan.migration)
    return `Each instance is launched with LaunchInstances, in its node's zone as far as the zones stay even.${more}`;
  if (by === 'LaunchInstances') return "Each replacement is launched in its node's zone, with LaunchInstances.";
  return `The group launches the replacements itself, since ${whyNot ?? ''}.${more}`;
}
