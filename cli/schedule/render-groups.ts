import { count, explainPin, type GroupReport, HOUR, type InstanceReport, type Inventory } from '../../client/model';
import { type Layout, Page, type Span } from '../output/page';
import { shortName } from '../output/text';
import { span, until } from '../status/words';

export function renderGroups(inventory: Inventory, layout: Layout, now: number): Page {
  const page = new Page(layout);
  for (const group of inventory.groups) page.append(renderGroup(group, layout, now)).blank();
  if (inventory.groups.length === 0) {
    const { cluster, region } = inventory;
    page.add(`No group in ${region} is tagged as cluster ${cluster}'s. Tag them kubernetes.io/cluster/${cluster}.`);
  }
  page.append(renderRemarks(inventory, layout)).blank();
  const instances = inventory.groups.flatMap((group) => group.instances);
  const stale = instances.filter(({ needsUpdate }) => needsUpdate).length;
  const totals = `${count(inventory.groups.length, 'group')}, ${count(instances.length, 'instance')}`;
  const broken = instances.filter(({ unhealthy }) => unhealthy?.broken).length;
  return page.add([
    `${totals}: `,
    stale > 0 ? ['yellow', `${stale} to update`] : ['green', 'none to update'],
    ...(broken > 0 ? [', ', ['red', `${broken} broken`] as const] : []),
  ]);
}

/** What belongs to no group, and so has no place in the JSON. */
export function renderRemarks({ otherNodes, warnings }: Inventory, layout: Layout): Page {
  const page = new Page(layout);
  for (const { name, reason } of otherNodes) page.add([['yellow', 'In none of these groups: '], `${name}: ${reason}`]);
  for (const warning of warnings) page.add([['yellow', 'Warning: '], warning]);
  return page;
}

function renderGroup(group: GroupReport, layout: Layout, now: number): Page {
  const { name, role, desired, min, max, zones, launches, images, instances } = group;
  const page = new Page(layout).add([
    ['bold', name],
    ` · ${role} · desired ${desired} (${min} to ${max}) · ${zones.join(', ')}`,
  ]);
  if (launches) page.add([['dim', `Launches ${launches}`]], { indent: 2 });
  for (const pin of group.pins ?? []) page.add([['yellow', 'Rolled back: '], explainPin(pin)], { indent: 2 });
  const imageOf = ({ image }: InstanceReport) => {
    const found = images.find(({ id }) => id === image);
    return (found?.name ?? image ?? '-') + (found?.createdAt ? ` (${ageOf(found.createdAt, now)} old)` : '');
  };
  const rows = instances.map((instance): Span[] => [
    instance.id,
    instance.needsUpdate ? ['yellow', 'stale'] : ['green', 'current'],
    instance.node === null ? ['yellow', 'no Node'] : shortName(instance.node),
    stateOf(instance),
    instance.launchedAt ? ageOf(instance.launchedAt, now) : '-',
    instance.zone,
    instance.type ?? '-',
    imageOf(instance),
  ]);
  const head = ['INSTANCE', 'DRIFT', 'NODE', 'STATE', 'AGE', 'ZONE', 'TYPE', 'IMAGE'];
  if (rows.length > 0) page.table(head, rows, { indent: 2, keep: 3 });
  for (const reason of new Set(instances.flatMap(({ reasons }) => reasons))) {
    const ids = instances.filter(({ reasons }) => reasons.includes(reason)).map(({ id }) => id);
    const who = ids.length > 2 ? `Each of ${ids.length}` : ids.join(' and ');
    page.add([['yellow', `${who}: `], reason], { indent: 2 });
  }
  for (const { id, unhealthy } of instances) {
    if (!unhealthy) continue;
    const { broken, symptom, brokenAt, optOut } = unhealthy;
    const outlook = broken ? '' : `; it counts as broken in ${until(brokenAt, now)}`;
    const line = `${symptom}${outlook}${optOut ? `. It is not replaced for that, since ${optOut}` : ''}`;
    page.add([broken ? ['red', `${id} is broken: `] : ['yellow', `${id} looks broken: `], line], { indent: 2 });
  }
  for (const kept of group.kept ?? []) {
    page.add([['cyan', `${kept.id} is kept for inspection: `], `${kept.state}, until ${kept.until}`], { indent: 2 });
  }
  for (const warning of group.warnings) page.add([['yellow', 'Warning: '], warning], { indent: 2 });
  return page;
}

function stateOf({ state, unhealthy }: InstanceReport): Span {
  return unhealthy?.broken ? ['red', 'broken'] : state;
}

function ageOf(time: string, now: number): string {
  const ms = now - Date.parse(time);
  return ms >= 48 * HOUR ? `${Math.floor(ms / (24 * HOUR))}d` : span(ms);
}
