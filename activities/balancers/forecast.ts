import { uniqBy } from 'es-toolkit/array/uniqBy';
import { keyOf } from '../../model/balancers/balancer';
import { placesToLeave } from '../../model/balancers/leaving';
import { registrationWarnings } from '../../model/balancers/serving';
import { type BalancerWaits, NO_WAITS, waitsFor } from '../../model/balancers/waits';
import type { Group } from '../../model/clients/aws';
import type { Selected } from '../../model/cycle/selection';
import type { Finding } from '../../model/plan/plan';
import { MINUTE, SECOND } from '../../model/runtime/duration';
import { reasonOf } from '../../model/runtime/text';
import type { Task } from '../runtime/task';
import { unlessAborted } from '../runtime/time';
import { readPortFacts } from './port-facts';

/** A person is waiting for the plan, and an account with hundreds of target groups takes a minute to scan. */
const PATIENCE_MS = 5 * SECOND;

interface Forecast {
  waits: BalancerWaits;
  findings: Finding[];
}

const NOTHING: Forecast = { waits: NO_WAITS, findings: [] };

/** For a plan: how load balancers would hold up the replacement of these nodes. */
export async function forecastBalancers(task: Task, groups: Group[], nodes: Selected[]): Promise<Forecast> {
  if (task.settings.deregister === 'off' || nodes.length === 0) return NOTHING;
  const timeout = AbortSignal.timeout(PATIENCE_MS);
  return unlessAborted(read(task, groups, nodes), timeout).catch((error: unknown) => {
    const why = timeout.aborted ? 'they could not be read in time' : reasonOf(error);
    return { ...NOTHING, waits: { ...NO_WAITS, assumptions: [`load balancers add no time (${why})`] } };
  });
}

async function read(task: Task, groups: Group[], nodes: Selected[]): Promise<Forecast> {
  const { balancers, fleet, settings } = task;
  const instanceIds = nodes.map(({ instanceId }) => instanceId);
  const findVpc = async () => (await fleet.machine(instanceIds[0] ?? ''))?.vpcId;
  const types = settings.deregisterTargetTypes;
  // The targets may be as old as a minute, so that the plan that `cycle` makes shares the scan of one just shown.
  const search = { instanceIds, findVpc, types, notBefore: Date.now() - MINUTE, listedAfter: task.scheduledAt };
  const selected = new Set(instanceIds);
  const readings = (await balancers.scan(search)).filter(({ targets }) =>
    targets.some(({ instanceId }) => selected.has(instanceId)),
  );
  if (readings.length === 0) return NOTHING;

  const facts = await readPortFacts(task, instanceIds, task.scheduledAt);
  const found = instanceIds.flatMap((id) => placesToLeave(readings, id, facts));
  const distinct = uniqBy(found, ({ place, needsOwnPods }) => `${keyOf(place)} ${needsOwnPods}`);
  const places = distinct.map(async (each) => ({ ...each, delayMs: await balancers.delayOf(each.place) }));
  return {
    waits: waitsFor(await Promise.all(places), settings),
    findings: registrationWarnings(readings, nodes, groups, facts.services),
  };
}
