import { ActivityFailure, ApplicationFailure, condition, continueAsNew } from '@temporalio/workflow';
import { whenClockShows } from '../model/clock';
import { earliest } from '../model/lists';
import type { CycleStatus } from '../model/status';
import { reasonOf } from '../model/text';
import { readSettings } from './activities';
import { keepMarks, provideReplacements, reattachSpared } from './cycle/capacity';
import { Cycle } from './cycle/cycle';
import { discardStale } from './cycle/freshness';
import { giveBackSurplus, healingWakesAt, tidyUp, unmarkTargets } from './cycle/healing';
import { Lookout } from './cycle/lookout';
import { prepare } from './cycle/prepare';
import { isReleasing, nextReleaseAt, releaseDrained } from './cycle/releases';
import { bookReports } from './cycle/reports';
import { abortCycle, listen } from './cycle/signals';
import { pack, unpack } from './cycle/state';
import { show, Steering } from './cycle/steering';
import { consultWindows, giveBackRoom, termsChangeAt } from './cycle/terms';
import { restartStopwatches } from './cycle/timeouts';
import { judge, nextJudgement } from './cycle/verdict';
import { fillWindow, startRetirements } from './cycle/window';
import { conditionBy, historyIsLong, uncancellable } from './flow';

/**
 * Replaces the nodes that a CycleNodeRequest or NodeGroup manifest selects, a window at a time.
 * `carried` is for the workflow itself, when it continues as new.
 */
export async function cycleNodes(manifest: unknown, carried?: Uint8Array): Promise<CycleStatus> {
  return uncancellable(async (onCancel) => {
    const settings = await readSettings();
    const cycle = carried ? new Cycle(unpack(carried), settings) : Cycle.begin(settings);
    const lookout = new Lookout(cycle);
    const steering = new Steering(cycle);
    listen(cycle);
    onCancel(() => abortCycle(cycle, { reason: 'cancelled in Temporal' }));
    void steering.keepSteering();

    if (!carried) await prepare(cycle, manifest).catch((error: unknown) => fail(cycle, error));
    while (!cycle.state.ending) {
      await replaceNodes(cycle, lookout).catch((error: unknown) => fail(cycle, error));
      if (historyIsLong(settings)) await carryOn(cycle, steering);
    }

    if (cycle.state.groups.length > 0) await unmarkTargets(cycle);
    while (needsHealing(cycle)) {
      await heal(cycle, lookout).catch((error: unknown) => giveUp(cycle, error));
      if (historyIsLong(settings)) await carryOn(cycle, steering);
    }
    lookout.stop();
    await tidyUp(cycle);
    return conclude(cycle);
  });
}

/** One turn of the window. Each step does what is due now, for all nodes at once, and none waits for a node. */
async function replaceNodes(cycle: Cycle, lookout: Lookout): Promise<void> {
  await letDrainedNodesGo(cycle, lookout);
  await consultWindows(cycle);
  if (!isReleasing(cycle)) {
    if (await discardStale(cycle)) await lookout.look();
    await keepMarks(cycle);
    await fillWindow(cycle);
  }
  await startRetirements(cycle);
  await giveBackRoom(cycle);
  if (!isReleasing(cycle)) {
    await reattachSpared(cycle, lookout);
    await provideReplacements(cycle, lookout);
  }
  await keepMarks(cycle);
  restartStopwatches(cycle);
  judge(cycle);
  await awaitNews(cycle, lookout, nextJudgement(cycle));
}

/** One turn of healing. The steering has withdrawn the cycle from its nodes, which restore themselves. */
async function heal(cycle: Cycle, lookout: Lookout): Promise<void> {
  await letDrainedNodesGo(cycle, lookout);
  if (!isReleasing(cycle)) {
    await reattachSpared(cycle, lookout);
    restartStopwatches(cycle);
    await giveBackSurplus(cycle, lookout);
  }
  await startRetirements(cycle);
  await keepMarks(cycle);
  if (needsHealing(cycle)) await awaitNews(cycle, lookout, healingWakesAt(cycle));
}

async function letDrainedNodesGo(cycle: Cycle, lookout: Lookout): Promise<void> {
  cycle.stirred = false;
  bookReports(cycle);
  await releaseDrained(cycle, lookout);
  bookReports(cycle);
}

async function awaitNews(cycle: Cycle, lookout: Lookout, reading: number | undefined): Promise<void> {
  cycle.waitingFor = [];
  cycle.revision += 1;
  const timeout = reading === undefined ? undefined : whenClockShows(cycle.state.clock, reading);
  await lookout.nextChange(earliest([timeout, nextReleaseAt(cycle), termsChangeAt(cycle)]));
}

function needsHealing({ state, inFlight }: Cycle): boolean {
  return inFlight.length > 0 || state.targets.some((t) => t.detached) || state.groups.some((g) => g.ledger.surplus > 0);
}

/** Only a refusal gets here: an activity retries anything else. A fault of our own stalls the workflow until it is mended. */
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
  cycle.stir();
  await condition(() => cycle.inFlight.every(({ state }) => state.report?.end), cycle.settings.livenessIntervalMs);
  bookReports(cycle);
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
async function carryOn(cycle: Cycle, steering: Steering): Promise<never> {
  await conditionBy(() => steering.idle);
  return continueAsNew<typeof cycleNodes>(null, pack(cycle.state));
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
