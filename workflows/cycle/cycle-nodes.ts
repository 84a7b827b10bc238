import { ActivityFailure, ApplicationFailure, condition, continueAsNew } from '@temporalio/workflow';
import { whenClockShows } from '../../model/runtime/clock';
import { earliest } from '../../model/runtime/lists';
import type { CycleStatus } from '../../model/status/status';
import { reasonOf } from '../../model/runtime/text';
import { readSettings } from '../runtime/activities';
import { keepMarks, provideReplacements, reattachKeptNodes } from './capacity';
import { Cycle } from './cycle';
import { discardStale } from './stale-replacements';
import { giveBackSurplus, healingWakesAt, restoreSettings, unmarkTargets } from './healing';
import { answerForGroups } from './group-changes';
import { GroupWatcher } from './group-watcher';
import { prepare } from './prepare';
import { isTerminating, nextPermitAt, permitTerminations } from './termination-permits';
import { applyReports } from './reports';
import { abortCycle, listen } from './signals';
import { pack, unpack } from './carried-state';
import { startRetirements } from './joins';
import { show, Steering } from './steering';
import { gatesDueAt, readGates, cancelReservations, stopGates } from '../gates';
import { closeAccount } from '../migrate/sources';
import { updateWaitTimes } from './timeouts';
import { checkOutcome, failIfGateFails, nextTimeout } from './outcome';
import { fillWindow } from './window';
import { failedGateOf } from '../gates/health';
import { answerForRollback, startRollback } from '../rollback/rollback';
import { conditionBy, uncancellable } from '../runtime/cancellation';
import { isPatched } from '../runtime/patches';
import { historyIsLong } from '../runtime/history';

/**
 * Replaces the nodes that a CycleNodeRequest or NodeGroup manifest selects, a window at a time.
 * `carried` is for the workflow itself, when it continues as new.
 */
export async function cycleNodes(manifest: unknown, carried?: Uint8Array): Promise<CycleStatus> {
  return uncancellable(async (onCancel) => {
    const settings = await readSettings();
    const cycle = carried ? new Cycle(unpack(carried), settings) : Cycle.begin(settings);
    const watcher = new GroupWatcher(cycle);
    const steering = new Steering(cycle);
    listen(cycle);
    answerForGroups(cycle);
    answerForRollback(cycle);
    onCancel(() => abortCycle(cycle, { reason: 'cancelled in Temporal' }));
    void steering.keepSteering();

    const isUnprepared = () => cycle.state.openedAt === undefined && !cycle.state.ending;
    if (!carried || isUnprepared()) await prepare(cycle, manifest).catch((error: unknown) => fail(cycle, error));
    if (isUnprepared()) await continueCycle(cycle, steering, manifest);
    while (!cycle.state.ending) {
      await replaceNodes(cycle, watcher).catch((error: unknown) => fail(cycle, error));
      if (historyIsLong(settings)) await continueCycle(cycle, steering);
    }

    stopGates();
    const failure = failedGateOf(cycle);
    if (failure?.action === 'Rollback' && !cycle.state.rollbackId) await startRollback(cycle, failure);
    if (cycle.state.groups.length > 0 || cycle.state.request?.rollback) await unmarkTargets(cycle);
    while (needsHealing(cycle)) {
      await heal(cycle, watcher).catch((error: unknown) => giveUp(cycle, error));
      if (historyIsLong(settings)) await continueCycle(cycle, steering);
    }
    watcher.stop();
    closeAccount(cycle);
    await restoreSettings(cycle);
    return conclude(cycle);
  });
}

/** One turn of the window. Each step does what is due now, for all nodes at once, and none waits for a node. */
async function replaceNodes(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  await letDrainedNodesGo(cycle, watcher);
  await readGates(cycle);
  if (isPatched('gatesFailFirst')) failIfGateFails(cycle);
  if (!isTerminating(cycle)) {
    if (await discardStale(cycle)) await watcher.look();
    await keepMarks(cycle);
    await fillWindow(cycle);
  }
  await startRetirements(cycle);
  await cancelReservations(cycle);
  if (!isTerminating(cycle)) {
    await reattachKeptNodes(cycle, watcher);
    await provideReplacements(cycle, watcher);
  }
  await keepMarks(cycle);
  updateWaitTimes(cycle);
  checkOutcome(cycle);
  await awaitNews(cycle, watcher, nextTimeout(cycle));
}

/** One turn of healing. The steering has withdrawn the cycle from its nodes, which restore themselves. */
async function heal(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  await letDrainedNodesGo(cycle, watcher);
  if (!isTerminating(cycle)) {
    await reattachKeptNodes(cycle, watcher);
    updateWaitTimes(cycle);
    await giveBackSurplus(cycle, watcher);
  }
  await startRetirements(cycle);
  await keepMarks(cycle);
  if (needsHealing(cycle)) await awaitNews(cycle, watcher, healingWakesAt(cycle));
}

async function letDrainedNodesGo(cycle: Cycle, watcher: GroupWatcher): Promise<void> {
  cycle.woken = false;
  applyReports(cycle);
  await permitTerminations(cycle, watcher);
  applyReports(cycle);
}

async function awaitNews(cycle: Cycle, watcher: GroupWatcher, reading: number | undefined): Promise<void> {
  cycle.progress = undefined;
  cycle.revision += 1;
  const timeout = reading === undefined ? undefined : whenClockShows(cycle.state.clock, reading);
  await watcher.nextChange(earliest([timeout, nextPermitAt(cycle), gatesDueAt(cycle)]));
}

function needsHealing({ state, inFlight }: Cycle): boolean {
  return inFlight.length > 0 || state.targets.some((t) => t.detached) || state.groups.some((g) => g.ledger.surplus > 0);
}

/** Only a `Refusal`, the error that an activity does not retry, gets here. A fault of our own stalls the workflow until it is mended. */
function fail(cycle: Cycle, error: unknown): void {
  if (!(error instanceof ActivityFailure)) throw error;
  cycle.end('Failed', reasonOf(error));
  const invalid = error.cause instanceof ApplicationFailure && error.cause.type === 'InvalidRequest';
  if (invalid && cycle.state.ending) cycle.state.ending.invalid = true;
}

/** Healing was refused something that it needs. It lets the nodes restore themselves, and lists what is left. */
async function giveUp(cycle: Cycle, error: unknown): Promise<void> {
  if (!(error instanceof ActivityFailure)) throw error;
  cycle.note(`Healing could not be completed: ${reasonOf(error)}`);
  for (const { state } of cycle.inFlight) state.skipped ??= 'Healing could not be completed';
  cycle.wake();
  await condition(() => cycle.inFlight.every(({ state }) => state.report?.end), cycle.settings.livenessIntervalMs);
  applyReports(cycle);
  for (const target of cycle.state.targets) {
    if (target.state.is === 'retiring') target.state = { is: 'failed', why: 'Its retirement has not reported back' };
    if (target.detached) cycle.note(`${target.name} is left outside ${target.group}`);
    target.detached = false;
  }
  for (const { ledger } of cycle.state.groups) {
    if (ledger.surplus > 0) cycle.note(`The desired capacity of ${ledger.group} is left ${ledger.surplus} too high`);
    ledger.surplus = 0;
  }
}

/** Retirements are not children, and report to the workflow id, so they carry on undisturbed. */
async function continueCycle(cycle: Cycle, steering: Steering, manifest: unknown = null): Promise<never> {
  await conditionBy(() => steering.idle);
  return continueAsNew<typeof cycleNodes>(manifest, pack(cycle.state));
}

function conclude(cycle: Cycle): CycleStatus {
  const status = show(cycle, true);
  if (status.phase !== 'Failed') return status;
  throw ApplicationFailure.nonRetryable(
    status.message,
    cycle.state.ending?.invalid ? 'InvalidRequest' : 'CycleFailed',
    status,
  );
}
