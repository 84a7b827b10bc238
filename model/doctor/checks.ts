import { formatDuration, MINUTE } from '../runtime/duration';
import type { Hook } from '../intake/hooks';
import { some } from '../runtime/text';

/** One thing that `doctor` has looked at. `unknown`: it cannot be checked without doing it. */
export interface Check {
  area: 'Temporal' | 'Workers' | 'Kubernetes' | 'AWS' | 'Queue' | 'Groups' | 'Gates';
  result: 'ok' | 'unknown' | 'warning' | 'fault';
  message: string;
  mend?: string;
}

/** The worker provides it, since it looks at the worker's own configuration. */
export interface DoctorActivities {
  examineAccess(): Promise<Check[]>;
}

/** A rolling update or a node's loss leaves no worker for about this long. */
const SHORTEST_HEARTBEAT_MS = MINUTE;

/** What is amiss with a group's lifecycle hooks. */
export function checkHooks(group: string, ours: Hook[], others: Hook[]): Check[] {
  const warn = (message: string, mend: string): Check => ({ area: 'Groups', result: 'warning', message, mend });
  const terminating = ({ transition }: Hook) => transition === 'terminate';
  const checks = ours
    .filter(({ heartbeatMs }) => heartbeatMs < SHORTEST_HEARTBEAT_MS)
    .map(({ name, heartbeatMs }) =>
      warn(
        `Hook ${name} of ${group} expires after ${formatDuration(heartbeatMs)} without a worker`,
        'Raise its heartbeat timeout to 5m',
      ),
    );
  if (!ours.some(terminating)) {
    const foreign = others.filter(terminating).map(({ name }) => name);
    const adopt = foreign.length > 0 ? `, or serve ${some(foreign)} by adding it to --hook-names` : '';
    const problem = `${group} has no terminate hook of ours, so noderoll does not drain the nodes of a scale-in`;
    checks.push(warn(problem, `Run noderoll enroll ${group}${adopt}`));
  }
  if (checks.length > 0) return checks;
  return [
    { area: 'Groups', result: 'ok', message: `${group} is served by hook ${some(ours.map(({ name }) => name))}` },
  ];
}
