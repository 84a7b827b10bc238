import type { Group } from '../../model/clients/aws';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected, Selection } from '../../model/cycle/selection';
import type { Finding } from '../../model/plan/plan';
import { sickFirst } from '../../model/rollback/order';
import { explainPin, isInForce, launchesRejected } from '../../model/rollback/pin';
import type { Rollback } from '../../model/rollback/rollback';
import { count } from '../../model/runtime/text';
import type { Task } from '../runtime/task';
import { launchesOf } from '../schedule/launches';
import { findPins } from './feasibility';
import { readChange } from './origins';
import { readPins } from './pins';
import { rejectedIn } from './rejected';

/** Narrows a rollback's selection. Any other is held against the groups' pins, and the rollback that it may need. */
export async function reviewForRollback(
  task: Task,
  request: CycleRequest,
  groups: Group[],
  selection: Selection,
): Promise<Partial<Selection>> {
  if (request.rollback) return selectRejected(task, request.rollback, groups, selection);
  const review = async (group: Group) => [
    ...(await findingsOfPins(task, group)),
    ...(request.onGateFailure === 'Rollback' ? await forecastRollback(task, request, group, selection.targets) : []),
  ];
  return { findings: [...selection.findings, ...(await Promise.all(groups.map(review))).flat()] };
}

/** An instance that never joined is a target too: to wait for it would be to wait for the rejected version to work. */
async function selectRejected(
  task: Task,
  { pins }: Rollback,
  groups: Group[],
  { targets, unjoined }: Selection,
): Promise<Partial<Selection>> {
  const rejected = (await Promise.all(groups.map((group) => rejectedIn(task, group, pins)))).flat();
  const ids = new Set(rejected.map(({ instanceId }) => instanceId));
  const nameless = rejected
    .filter(({ instanceId }) => unjoined.includes(instanceId))
    .map(({ instanceId, group, zone }): Selected => ({ instanceId, name: instanceId, group, zone, unhealthy: true }));
  const pods = await task.cluster.pods.view();
  return {
    targets: sickFirst([...nameless, ...targets.filter(({ instanceId }) => ids.has(instanceId))], (name) =>
      pods.at(name),
    ),
    unjoined: unjoined.filter((id) => !ids.has(id)),
  };
}

async function findingsOfPins(task: Task, group: Group): Promise<Finding[]> {
  return (await readPins(task, group)).filter(isInForce).map((pin) => ({
    ...(launchesRejected(pin)
      ? { severity: 'blocker', kind: 'rejected-version' }
      : { severity: 'warning', kind: 'pinned' }),
    message: explainPin(pin),
  }));
}

/** Whoever asks for a rollback counts on it, so a cycle that could have none does not start. */
async function forecastRollback(task: Task, request: CycleRequest, group: Group, all: Selected[]): Promise<Finding[]> {
  const targets = all.filter((target) => target.group === group.name);
  if (targets.length === 0) return [];
  const { launches, problem } = await launchesOf(task, group);
  const { change } = await readChange(task, group, targets, launches);
  const choice = problem
    ? ({ is: 'impossible', problem } as const)
    : await findPins(task, group, change, request.rollbackTo);
  const warning = (message: string): Finding => ({ severity: 'warning', kind: 'no-rollback', message });
  if (choice.is === 'pins') return choice.warnings.map(warning);
  if (choice.is === 'unchanged') {
    return [
      warning(
        `The nodes of ${group.name} run what it launches, so there is no version to roll back to. A gate that fails would only stop the cycle`,
      ),
    ];
  }
  const name =
    'needsVersion' in choice && choice.needsVersion
      ? '. Name the version to go back to with rollbackTo (--rollback-to VERSION)'
      : '';
  const message = `A rollback could not work. ${choice.problem}${name}. Or set onGateFailure to Pause${name && ', and decide later with noderoll rollback --to VERSION'}`;
  return [{ severity: 'blocker', kind: 'no-rollback', message }];
}

/**
 * Why a schedule must leave these groups alone, and those that come after them. It never rolls a rejected version out, nor
 * finishes a rollback that failed or was aborted. Only a pinned group's other stale nodes are replaced as usual.
 */
export async function whyHalted(task: Task, groups: Group[], staleCount: number): Promise<string | undefined> {
  for (const group of groups) {
    const pins = (await readPins(task, group)).filter(isInForce);
    const pin = pins.find(launchesRejected) ?? pins[0];
    if (!pin) continue;
    const { length } = launchesRejected(pin) ? [] : await rejectedIn(task, group, pins);
    if (length > 0) {
      return `${group.name} still has ${count(length, 'node')} of a rejected version. Unless its rollback is running: noderoll rollback ${pin.cycle}`;
    }
    if (staleCount === 0 || launchesRejected(pin)) return explainPin(pin);
  }
  return undefined;
}
