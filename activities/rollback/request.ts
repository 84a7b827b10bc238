import { type Group, isLive } from '../../model/clients/aws';
import type { CycleRequest } from '../../model/cycle/request';
import type { TemplateChange, WantedVersions } from '../../model/rollback/choose';
import { distinct } from '../../model/rollback/origins';
import { isRejected, type Pin, pinsOf, versionsOf } from '../../model/rollback/pin';
import { type CycleRecord, requestForRollback } from '../../model/rollback/rollback';
import { some } from '../../model/runtime/text';
import { describeLaunches } from '../../model/schedule/drift';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';
import { launchesOf } from '../schedule/launches';
import { findPins } from './feasibility';
import { originOfLaunch, originsOf } from './origins';
import { findCycle } from './record';

const NAME_A_VERSION = 'Name the version to go back to: --to VERSION';

/** Works out the request of a rollback from what its cycle knows. It changes nothing, and refuses one that cannot work. */
export async function readRollback(task: Task, given: unknown): Promise<{ request: CycleRequest; groups: string[] }> {
  const { record, name, cycle, to, by, reason } = await findCycle(task, given);
  if (!record.request || record.groups.length === 0)
    throw new Refusal(`${cycle} has changed no group, so there is nothing to roll back.`);

  const groups = await Promise.all(
    record.groups.map(async (known) => ({ known, group: await task.fleet.group(known.name, task) })),
  );
  const templates = groups.flatMap(({ group }) => group.sources.map(({ name }) => name));
  const unknown = typeof to === 'object' ? Object.keys(to).filter((name) => !templates.includes(name)) : [];
  if (unknown.length > 0)
    throw new Refusal(
      `No group of ${cycle} uses a launch template named ${some(unknown)}. They use ${some([...new Set(templates)])}.`,
    );

  const wanted = to ?? record.request.rollbackTo;
  const outcomes = await Promise.all(groups.map(({ known, group }) => pinsFor(task, group, known, wanted)));
  const pins = outcomes.flatMap((each) => each.pins);
  const warnings = outcomes.flatMap((each) => each.warnings);
  if (pins.length === 0) throw new Refusal(`There is nothing to roll back. ${warnings.join('. ')}.`);
  if (typeof to === 'number' && new Set(pins.map(({ template }) => template)).size > 1) {
    throw new Refusal(
      `${cycle} changed the launch templates ${some(pins.map(({ name }) => name))}. Give each its own version: --to TEMPLATE=VERSION.`,
    );
  }
  const pinned = record.groups.filter(({ name }) => pins.some(({ group }) => group === name));
  const request: CycleRequest = {
    ...requestForRollback(record.request, record),
    name,
    groups: pinned.map(({ name }) => name),
    warnings,
    rollback: { of: cycle, startedAt: record.startedAt, pins, by, reason },
    baselines: pinned.map(({ lastingTaints, failingDaemonSets }) => ({ lastingTaints, failingDaemonSets })),
  };
  return { request, groups: request.groups };
}

async function pinsFor(
  task: Task,
  group: Group,
  known: CycleRecord['groups'][number],
  wanted?: WantedVersions,
): Promise<{ pins: Pin[]; warnings: string[] }> {
  const { launches, problem } = await launchesOf(task, group);
  if (problem) throw new Refusal(`${problem}.`);
  const now = launches.map(originOfLaunch);
  const running = [...(await originsOf(task, group.members.filter(isLive))).values()];
  // The template may have changed while the cycle ran, and the cycle then went on with that.
  const later = describeLaunches(launches) === known.launches ? now : [];
  const change: TemplateChange = {
    old: known.change?.old ?? distinct(running),
    launched: distinct([...(known.change?.launched ?? []), ...later]),
  };
  if (change.launched.length === 0) {
    const mend = `Set the group to a good version, and run noderoll cycle ${group.name} --stale`;
    throw new Refusal(
      `The cycle has no record of what it launched in ${group.name}, whose template has changed since. ${mend}.`,
    );
  }
  const choice = await findPins(task, group, change, wanted);
  if (choice.is === 'impossible')
    throw new Refusal(`${choice.problem}.${choice.needsVersion ? ` ${NAME_A_VERSION}.` : ''}`);
  if (choice.is === 'unchanged') {
    return {
      pins: [],
      warnings: [
        `No earlier version is known for ${group.name}, whose old nodes ran what the cycle launched. ${NAME_A_VERSION}`,
      ],
    };
  }

  const pins = choice.pins.map(({ group: name, template, name: title, to, rejected }): Pin => {
    const earlier = pinsOf(group).find((each) => each.template === template)?.rejected ?? [];
    return {
      group: name,
      template,
      name: title,
      to,
      rejected: [...new Set([...earlier, ...rejected])].filter((each) => each !== to),
    };
  });
  // A later cycle may have replaced everything. A pin would then make its good nodes stale.
  if ([...now, ...running].some((origin) => isRejected(pins, origin))) return { pins, warnings: choice.warnings };
  return {
    pins: [],
    warnings: [
      `${group.name} neither launches nor runs ${versionsOf(pins.flatMap(({ rejected }) => rejected))} any more`,
    ],
  };
}
