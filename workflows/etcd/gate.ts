import { ApplicationFailure, sleep } from '@temporalio/workflow';
import type { Passage } from '../../activities/etcd/gate';
import { isVoluntary, type Orders } from '../../model/causes';
import { formatDuration } from '../../model/duration';
import { unique } from '../../model/lists';
import { DEFAULT_TIMEOUTS } from '../../model/request';
import { observe } from '../activities';
import { handBack, interruptible, wasCancelled } from '../flow';
import type { EtcdVisit, Retirement } from '../retirement/retirement';

const isOrdinary = ({ hosted }: EtcdVisit) =>
  hosted !== undefined && !hosted.controlPlane && hosted.druids.length === 0;

/** Waits until the node can go without costing an etcd or the control plane its quorum, and keeps others out meanwhile. */
export async function passEtcdGate(run: Retirement, orders: Orders): Promise<void> {
  if (orders.imposed || orders.goal === 'cordon') return;
  const visit = (run.etcd ??= {});
  // No member can land on a node that is cordoned.
  if (isOrdinary(visit) && run.stock) return;

  // A notice from AWS that asks only for a drain has no timeout of its own.
  const at = (run.timesOutAt ?? orders.deadline) === undefined ? Date.now() + DEFAULT_TIMEOUTS.nodeMs : undefined;
  try {
    if (await interruptible(() => enter(run, visit), { at })) return;
  } catch (error) {
    // At a deadline the node would be terminated as it is. A deadline overrides budgets, but never this gate.
    if (!wasCancelled(error) || Date.now() < (orders.deadline ?? Infinity)) throw error;
  }
  throw failure(`${run.name} is not touched. Its time ran out while it waited for`, run, 'enterEtcdGate');
}

async function enter(run: Retirement, visit: EtcdVisit): Promise<void> {
  const begun = visit.hosted !== undefined && !isOrdinary(visit) && run.stock !== undefined;
  for (;;) {
    const hosted = await observe('Check etcd and the control plane').enterEtcdGate({ ...passageOf(run), begun });
    if (hosted) {
      visit.hosted = {
        controlPlane: hosted.controlPlane || (visit.hosted?.controlPlane ?? false),
        druids: unique([...hosted.druids, ...(visit.hosted?.druids ?? [])]),
      };
      run.waits.delete('enterEtcdGate');
      return;
    }
    if (!begun) await handBack(run.settings);
    await sleep(run.settings.pollIntervalMs);
  }
}

/** Once the node has gone or is drained: waits until its members are back, and only then lets the next node in. */
export async function awaitEtcdMembers(run: Retirement): Promise<void> {
  const visit = run.etcd;
  if (visit?.hosted && !isOrdinary(visit)) {
    const passage = passageOf(run);
    const hosted = { ...visit.hosted, controlPlane: visit.hosted.controlPlane && !passage.shrink };
    const { etcdRejoinTimeoutMs } = run.settings;
    // Until the instance is taken, the retirement's own timeout applies, and stops for a pause.
    if (run.taken) visit.rejoinBy ??= Date.now() + etcdRejoinTimeoutMs;
    const at = visit.rejoinBy ?? (run.timesOutAt === undefined ? Date.now() + etcdRejoinTimeoutMs : undefined);
    const wait = () => observe("Wait for etcd's members to be back").awaitEtcdWhole(passage, hosted);
    if (!(await interruptible(wait, { at }))) {
      const what = `${run.name} is out, but after ${formatDuration(etcdRejoinTimeoutMs)} it still waited for`;
      throw failure(what, run, 'awaitEtcdWhole');
    }
    run.waits.delete('awaitEtcdWhole');
  }
  await leaveEtcdGate(run);
}

export async function leaveEtcdGate(run: Retirement): Promise<void> {
  const visit = run.etcd;
  run.etcd = undefined;
  if (visit && !isOrdinary(visit)) await handBack(run.settings);
}

function passageOf(run: Retirement): Passage {
  const causes = run.active.filter(isVoluntary).map(({ cause }) => cause);
  return {
    ...run.instance,
    consent: causes.some(({ acceptEtcdRisk }) => acceptEtcdRisk),
    shrink: causes.some(({ shrink }) => shrink),
  };
}

function failure(what: string, run: Retirement, activity: string): ApplicationFailure {
  const waitingFor = run.waits.get(activity)?.waitingFor.join('; ') ?? 'word of etcd';
  return ApplicationFailure.nonRetryable(`${what} ${waitingFor}`, 'EtcdGate');
}
