import { ApplicationFailure, sleep } from '@temporalio/workflow';
import type { EtcdCandidate } from '../../activities/etcd/gate';
import { DEFAULT_TIMEOUTS } from '../../model/cycle/request';
import type { Orders } from '../../model/retirement/orders';
import { formatDuration } from '../../model/runtime/duration';
import { unique } from '../../model/runtime/lists';
import { releaseLocks } from '../coordinator/locks';
import type { Gate } from '../gates/gate';
import type { Retirement } from '../retirement/retirement';
import type { EtcdVisit } from '../retirement/state';
import { observe } from '../runtime/activities';
import { interruptible, wasCancelled } from '../runtime/cancellation';

/** No node is disturbed that an etcd or the control plane needs for its quorum, and only one member moves at a time. */
export const etcd: Gate = { node: { enter, awaitRecovery, leave } };

const hostsNoMember = ({ hosted }: EtcdVisit = {}) =>
  hosted !== undefined && !hosted.controlPlane && hosted.druids.length === 0;

async function enter(run: Retirement, orders: Orders): Promise<void> {
  if (orders.imposed || orders.goal === 'cordon') return;
  run.record({ etcd: run.done.etcd ?? {} });
  // No member can land on a node that is cordoned.
  if (hostsNoMember(run.done.etcd) && run.done.atCordon) return;

  try {
    const at = (run.timesOutAt ?? orders.deadline) === undefined ? Date.now() + DEFAULT_TIMEOUTS.nodeMs : undefined;
    if (await interruptible(() => takeQuorumLocks(run), { at })) return;
  } catch (error) {
    // At a deadline the node would be terminated as it is. A deadline overrides budgets, but never this gate.
    if (!wasCancelled(error) || Date.now() < (orders.deadline ?? Infinity)) throw error;
  }
  const fate = run.done.atCordon ? 'kept' : 'not touched';
  throw failure(`${run.name} is ${fate}. Its time ran out while it waited for`, run, 'enterEtcdGate');
}

async function takeQuorumLocks(run: Retirement): Promise<void> {
  const earlier = run.done.etcd?.hosted;
  const begun = earlier !== undefined && !hostsNoMember(run.done.etcd) && run.done.atCordon !== undefined;
  for (;;) {
    const found = await observe('Check etcd and the control plane').enterEtcdGate({ ...candidateOf(run), begun });
    if (found) {
      const controlPlane = found.controlPlane || (earlier?.controlPlane ?? false);
      const druids = unique([...found.druids, ...(earlier?.druids ?? [])]);
      run.record({ etcd: { ...run.done.etcd, hosted: { controlPlane, druids } } });
      run.waits.delete('enterEtcdGate');
      return;
    }
    if (!begun) await releaseLocks(run.settings);
    await sleep(run.settings.pollIntervalMs);
  }
}

/** Waits until the node's members are back, and only then lets the next node in. */
async function awaitRecovery(run: Retirement): Promise<void> {
  const visit = run.done.etcd;
  if (visit?.hosted && !hostsNoMember(visit)) {
    const candidate = candidateOf(run);
    const hosted = { ...visit.hosted, controlPlane: visit.hosted.controlPlane && !candidate.shrink };
    const { etcdRejoinTimeoutMs } = run.settings;
    // Until the instance has been sent on its way, the retirement's own timeout applies, and stops for a pause.
    const rejoinBy = visit.rejoinBy ?? (run.departure && Date.now() + etcdRejoinTimeoutMs);
    run.record({ etcd: { ...visit, rejoinBy } });
    const at = rejoinBy ?? (run.timesOutAt === undefined ? Date.now() + etcdRejoinTimeoutMs : undefined);
    const wait = () => observe("Wait for etcd's members to be back").awaitEtcdWhole(candidate, hosted);
    if (!(await interruptible(wait, { at }))) {
      const what = `${run.name} is out, but after ${formatDuration(etcdRejoinTimeoutMs)} it still waited for`;
      throw failure(what, run, 'awaitEtcdWhole');
    }
    run.waits.delete('awaitEtcdWhole');
  }
  await leave(run);
}

async function leave(run: Retirement): Promise<void> {
  const visit = run.done.etcd;
  run.record({ etcd: undefined });
  if (visit && !hostsNoMember(visit)) await releaseLocks(run.settings);
}

function candidateOf({ instance, requests }: Retirement): EtcdCandidate {
  return {
    ...instance,
    consent: requests.some(({ acceptEtcdRisk }) => acceptEtcdRisk),
    ...(requests.some(({ unhealthy }) => unhealthy) && { broken: true }),
    shrink: requests.some(({ shrink }) => shrink),
  };
}

function failure(what: string, run: Retirement, activity: string): ApplicationFailure {
  const waitingFor = run.waits.get(activity)?.waitingFor.join('; ') ?? 'an answer from etcd';
  return ApplicationFailure.nonRetryable(`${what} ${waitingFor}`, 'EtcdGate');
}
