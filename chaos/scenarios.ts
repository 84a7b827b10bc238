import { type Allowances, BAD_IMAGE } from '../sandbox';
import { ROLLBACK_SCENARIOS } from './rollbacks';
import { POD_SURGE_SCENARIOS } from './pod-surge';
import { LONG_WAIT, type TestGroup } from './test-group';
import { BROKEN_SCENARIOS } from './broken-nodes';

/** A small run on a group of one node, with a budget and a target group. */
export interface Scenario {
  hook?: boolean;
  /** Default: one. A group of several gets its replacements from LaunchInstances. */
  zones?: string[];
  /** Default: 1. */
  nodes?: number;
  /** What comes before the part that has crash points. */
  setUp?: (group: TestGroup) => Promise<void>;
  /** Adds to the group before the audit starts. */
  prepare?: (group: TestGroup) => Promise<unknown>;
  /** Its cycle is a migration, to an empty group, from one that is at its minimum. */
  migrates?: boolean;
  begin: (group: TestGroup) => Promise<unknown>;
  /** The titles of the calls that are crash points, where other scenarios cover the rest. Default: all. */
  points?: RegExp;
  /** How the cycle must end, if there is one. */
  ends?: string;
  /** The only notes that it may end with. Default: none. */
  notes?: RegExp;
  allowances?: (name: string) => Allowances;
  /** Further checks of the end. It returns further allowances. */
  verify?: (group: TestGroup) => Promise<Allowances>;
}

const oneNodeShort = (name: string) => ({ capacityDip: { [name]: 1 } });

const zones = ['us-east-1a', 'us-east-1b'];

export const SCENARIOS: Record<string, Scenario> = {
  surge: { begin: (group) => group.startCycle({}), ends: 'Successful', hook: true },
  launch: { begin: (group) => group.startCycle({}), ends: 'Successful', zones },
  detach: { begin: (group) => group.startCycle({ strategy: 'Detach' }), ends: 'Successful' },
  first: {
    async begin(group) {
      // Its pods have nowhere to go until the only node has been replaced.
      await allowDisruptions(group, 2);
      await group.startCycle({ strategy: 'TerminateFirst' });
    },
    ends: 'Successful',
    allowances: oneNodeShort,
  },
  hook: {
    hook: true,
    begin: (group) => group.bench.sandbox.scaleIn(group.nodes[0]?.instanceId ?? '', { decrement: false }),
    allowances: oneNodeShort,
  },
  abort: { begin: (group) => abortInMidDrain(group, 'Surge'), ends: 'Aborted' },
  'launch-abort': { begin: (group) => abortInMidDrain(group, 'Surge'), ends: 'Aborted', zones },
  reattach: { begin: (group) => abortInMidDrain(group, 'Detach'), ends: 'Aborted' },
  migrate: {
    migrates: true,
    zones,
    begin: (group) => group.startCycle({}),
    ends: 'Successful',
    notes: /^The minimum of \S+ is now 0/,
    allowances: (name) => ({ desired: { [name]: 0, [`${name}-to`]: 1 }, min: { [name]: 0 } }),
  },
  'migrate-abort': { migrates: true, begin: (group) => abortInMidDrain(group, 'Migrate'), ends: 'Aborted' },
  ...BROKEN_SCENARIOS,
  heal: {
    async begin(group) {
      await group.bench.sandbox.publishImage(group.name, BAD_IMAGE);
      await group.startCycle({ scaleUpTimeout: '3s' });
    },
    ends: 'Failed',
  },
  ...ROLLBACK_SCENARIOS,
  ...POD_SURGE_SCENARIOS,
};

async function allowDisruptions({ name, bench: { sandbox } }: TestGroup, maxUnavailable: number): Promise<void> {
  await sandbox.kube.patch(`/apis/policy/v1/namespaces/${name}/poddisruptionbudgets/web`, { spec: { maxUnavailable } });
  const allowed = () => sandbox.cluster.budgets.get(`${name}/web`)?.status.disruptionsAllowed;
  await sandbox.until('the budget has changed', () => allowed() === maxUnavailable);
}

async function abortInMidDrain(group: TestGroup, strategy: string): Promise<void> {
  const { sandbox, temporal } = group.bench;
  await allowDisruptions(group, 0);
  await group.startCycle({ strategy });
  // By its history, so that the abort comes at the same place in every run.
  const retirement = temporal.workflow.getHandle(`node/sandbox/${group.nodes[0]?.instanceId ?? ''}`);
  const isOut = async () => {
    const events = (await retirement.fetchHistory()).events ?? [];
    const step = events.find(
      (each) => each.activityTaskScheduledEventAttributes?.activityType?.name === 'deregisterTargets',
    );
    const completed = events.map((each) => Number(each.activityTaskCompletedEventAttributes?.scheduledEventId));
    return step !== undefined && completed.includes(Number(step.eventId));
  };
  await sandbox.until('the node has left its load balancer', isOut, { ...LONG_WAIT, intervalMs: 500 });
  await group.signal('abort');
}
