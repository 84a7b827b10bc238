import { type Allowances, BAD_IMAGE } from '../sandbox';
import { PATIENCE, type Site } from './site';

/** A small run on a site of one node, with a budget and a target group. */
export interface Scenario {
  hook?: boolean;
  begin: (site: Site) => Promise<unknown>;
  /** How the cycle must end, if there is one. */
  ends?: string;
  allowances?: (name: string) => Allowances;
}

const oneNodeShort = (name: string) => ({ capacityDip: { [name]: 1 } });

export const SCENARIOS: Record<string, Scenario> = {
  surge: { begin: (site) => site.startCycle({}), ends: 'Successful', hook: true },
  detach: { begin: (site) => site.startCycle({ strategy: 'Detach' }), ends: 'Successful' },
  first: {
    async begin(site) {
      // Its pods have nowhere to go until the only node has been replaced.
      await allowDisruptions(site, 2);
      await site.startCycle({ strategy: 'TerminateFirst' });
    },
    ends: 'Successful',
    allowances: oneNodeShort,
  },
  hook: {
    hook: true,
    begin: (site) => site.bench.sandbox.scaleIn(site.nodes[0]?.instanceId ?? '', { decrement: false }),
    allowances: oneNodeShort,
  },
  abort: { begin: (site) => abortInMidDrain(site, 'Surge'), ends: 'Aborted' },
  reattach: { begin: (site) => abortInMidDrain(site, 'Detach'), ends: 'Aborted' },
  heal: {
    async begin(site) {
      await site.bench.sandbox.publishImage(site.name, BAD_IMAGE);
      await site.startCycle({ scaleUpTimeout: '3s' });
    },
    ends: 'Failed',
  },
};

async function allowDisruptions({ name, bench: { sandbox } }: Site, maxUnavailable: number): Promise<void> {
  await sandbox.kube.patch(`/apis/policy/v1/namespaces/${name}/poddisruptionbudgets/web`, { spec: { maxUnavailable } });
  const allowed = () => sandbox.cluster.budgets.get(`${name}/web`)?.status.disruptionsAllowed;
  await sandbox.until('the budget has changed', () => allowed() === maxUnavailable);
}

async function abortInMidDrain(site: Site, strategy: string): Promise<void> {
  const { sandbox, temporal } = site.bench;
  await allowDisruptions(site, 0);
  await site.startCycle({ strategy });
  // By its history, so that the abort comes at the same place in every run.
  const retirement = temporal.workflow.getHandle(`node/sandbox/${site.nodes[0]?.instanceId ?? ''}`);
  const isOut = async () => {
    const events = (await retirement.fetchHistory()).events ?? [];
    const step = events.find(
      (each) => each.activityTaskScheduledEventAttributes?.activityType?.name === 'deregisterTargets',
    );
    const completed = events.map((each) => Number(each.activityTaskCompletedEventAttributes?.scheduledEventId));
    return step !== undefined && completed.includes(Number(step.eventId));
  };
  await sandbox.until('the node has left its load balancer', isOut, { ...PATIENCE, intervalMs: 500 });
  await site.signal('abort');
}
