import { ActivityFailure, setHandler } from '@temporalio/workflow';
import type { HeldGroup, MarkedNode, Orphan } from '../../activities/repair/leftovers';
import type { Opened } from '../../activities/repair/groups';
import type { GroupChanges } from '../../model/cycle/ledger-tag';
import type { VoluntaryCause } from '../../model/retirement/causes';
import { groupKey, progress } from '../../model/messages';
import { withRoomFor } from '../../model/cycle/ownership';
import { type Leftover, type RepairOutcome, repairWaits } from '../../model/repair/repair';
import { DEFAULT_DRAIN, DEFAULT_TIMEOUTS } from '../../model/cycle/request';
import { count, reasonOf } from '../../model/runtime/text';
import { act, observe, readSettings } from '../runtime/activities';
import { withOwnError } from '../short-workflows';
import { releaseLocks } from '../coordinator/locks';

const GIVE_BACK: VoluntaryCause = {
  kind: 'retire',
  id: 'repair',
  shrink: true,
  drain: DEFAULT_DRAIN,
  checks: [],
  timeoutMs: DEFAULT_TIMEOUTS.nodeMs,
};

class Log {
  readonly notes: string[] = [];
  complete = true;

  fallShort(...notes: string[]): void {
    this.notes.push(...notes);
    this.complete &&= notes.length === 0;
  }

  /** A step that is refused is reported, and does not stop the others. */
  async attempt(subject: string, step: Promise<unknown>): Promise<void> {
    await step.catch((error: unknown) => {
      if (!(error instanceof ActivityFailure)) throw error;
      this.fallShort(`${subject} is not repaired: ${reasonOf(error)}`);
    });
  }
}

/** Heals for the workflows that could not, from the marks that they left, and in the order in which they would have. */
export async function repairCluster(): Promise<RepairOutcome> {
  let waitingFor: string[] = [];
  setHandler(progress, (latest) => void (waitingFor = latest.waitingFor));
  setHandler(repairWaits, () => waitingFor);
  const settings = await readSettings();
  const log = new Log();

  const found = await findLeftovers();
  const unsettled = await withdrawDeadCycles(found.orphans, log);
  const isSettled = (cycle: string) => !unsettled.includes(cycle);
  const { nodes, groups, cycles } = found.orphans.length > 0 ? await findLeftovers() : found;
  const freeGroups = groups.filter(({ owner }) => isSettled(owner));

  await restoreNodes(nodes, cycles, log);
  await Promise.all(freeGroups.map((group) => log.attempt(group.name, repairGroup(group, log))));
  await allowScaleDown(cycles.filter(isSettled), log);
  await releaseLocks(settings);

  waitingFor = [];
  const remaining = (await findLeftovers()).leftovers;
  return { found: found.leftovers, remaining, notes: log.notes, complete: log.complete && remaining.length === 0 };
}

/** What `repair` would undo. */
export async function listLeftovers(): Promise<Leftover[]> {
  return (await findLeftovers()).leftovers;
}

const findLeftovers = () => withOwnError(observe('Find what was left behind').findLeftovers());

/** Returns the cycles that have a retirement which may yet change the size of a group. */
async function withdrawDeadCycles(orphans: Orphan[], log: Log): Promise<string[]> {
  if (orphans.length === 0) return [];
  const unsettled = await act('Withdraw dead cycles').withdrawOrphans(orphans);
  log.fallShort(...unsettled.map((cycle) => `A node of ${cycle} is still being restored. Repair again once it is`));
  return unsettled;
}

/** Before any surplus is given back, so that its pods can return to the old nodes. */
async function restoreNodes(nodes: MarkedNode[], cycles: string[], log: Log): Promise<void> {
  const restore = async (node: MarkedNode) =>
    log.fallShort(...(await act(`Restore ${node.nodeName}`).repairNode(node)));
  await Promise.all([
    ...nodes.map((node) => log.attempt(node.nodeName, restore(node))),
    ...cycles.map((cycle) => log.attempt(cycle, act('Lift the taint from the old nodes').liftTaints(cycle))),
  ]);
}

async function allowScaleDown(cycles: string[], log: Log): Promise<void> {
  await Promise.all(cycles.map((cycle) => log.attempt(cycle, act('Allow scale-down again').liftShields(cycle))));
}

async function repairGroup({ detached, ...group }: HeldGroup, log: Log): Promise<void> {
  const { name } = group;
  const { conflict } = await act(`Lock ${name}`).takeLocks([groupKey(name)]);
  if (conflict) {
    log.fallShort(`${name} is left alone, for ${conflict.holder} holds it. Repair again later`);
    return;
  }

  const account = await observe(`Read the ledger of ${name}`).openAccount(group);
  if (account.unrecorded) log.fallShort(...account.doubts);
  else log.notes.push(...account.doubts);
  for (const instance of detached) await reattach(group, instance, account);
  if (account.surplus > 0) await giveBack(group, account, log);
  log.notes.push(...(await act(`Restore the settings of ${name}`).releaseFor(group, changesOf(account))));
}

type Held = Omit<HeldGroup, 'detached'>;

function changesOf({ surplus, max, min, suspended, terminateSuspended, size }: Opened): GroupChanges {
  return { surplus, max, min, suspended, terminateSuspended, desired: size.desired, at: Date.now() };
}

/** Attaching raises desired capacity, which makes the instance's replacement surplus. */
async function reattach(group: Held, { instanceId, outside }: HeldGroup['detached'][number], account: Opened) {
  const { size } = account;
  if (outside) account.max = withRoomFor(size.desired + 1, size.max, account.max);
  const outcome = await act(`Attach ${instanceId} again`).reattachFor(group, instanceId, changesOf(account));
  if (!outside || outcome === 'gone') return;
  account.surplus += 1;
  account.size = { desired: size.desired + 1, max: Math.max(size.max, size.desired + 1) };
  await act(`Record a surplus of ${account.surplus} on ${group.name}`).recordFor(group, changesOf(account));
}

/** By retiring named instances. The number itself is lowered only for capacity that never launched. */
async function giveBack(group: Held, account: Opened, log: Log): Promise<void> {
  const { name } = group;
  const { desired, missing, retire } = await observe(`Choose what ${name} gives back`).planReturn(
    group,
    account.surplus,
    account.launchedSince,
  );
  // Capacity that has gone meanwhile is not given back a second time.
  const fall = account.size.desired - desired;
  account.size.desired = desired;
  if (fall > 0) {
    account.surplus = Math.max(0, account.surplus - fall);
    return account.surplus > 0 ? giveBack(group, account, log) : undefined;
  }
  if (missing > 0) {
    const resize = { serial: 0, from: desired, to: desired - missing };
    const lower = act(`Set desired capacity of ${name} from ${desired} to ${resize.to}`);
    if ((await lower.lowerFor(group, resize, changesOf(account))) === 'applied') account.surplus -= missing;
  }
  if (retire.length > 0) {
    await act(`Retire ${count(retire.length, 'extra instance')}`).joinRetirements(retire, GIVE_BACK);
    const failures = await observe('Wait for them to leave').awaitRetired(retire);
    log.fallShort(...failures);
    account.surplus -= retire.length - failures.length;
  }
  if (account.surplus > 0) log.fallShort(`${name} keeps ${count(account.surplus, 'extra instance')}`);
}
