import type { Account, Actions } from '../account';
import { AwsError, refuse } from '../errors';
import { arn } from '../names';
import { page } from '../paging';

// Alarms have no metrics here, and a composite alarm's rule is not evaluated. Only `SetAlarmState` changes a state.

const STATES = ['OK', 'ALARM', 'INSUFFICIENT_DATA'];

export interface Alarm {
  type: 'MetricAlarm' | 'CompositeAlarm';
  state: string;
  reason: string;
}

export interface DescribeAlarmsRequest {
  AlarmNames?: string[];
  AlarmTypes?: string[];
  MaxRecords?: number;
  NextToken?: string;
}

const invalid = (message: string) => new AwsError('ValidationError', message);

/** An update leaves the state as it is. */
function put(account: Account, name: string | undefined, type: Alarm['type']): undefined {
  if (!name) throw invalid('An alarm needs a name.');
  if (account.alarms.has(name)) return;
  account.alarms.set(name, { type, state: 'INSUFFICIENT_DATA', reason: 'Unchecked: Initial alarm creation' });
}

export const alarmActions = {
  PutMetricAlarm: (account, { AlarmName }: { AlarmName?: string }) => put(account, AlarmName, 'MetricAlarm'),
  PutCompositeAlarm: (account, { AlarmName }: { AlarmName?: string }) => put(account, AlarmName, 'CompositeAlarm'),

  SetAlarmState(account, request: { AlarmName?: string; StateValue?: string; StateReason?: string }): undefined {
    const { AlarmName = '', StateValue = '', StateReason = '' } = request;
    const alarm = account.alarms.get(AlarmName) ?? refuse(new AwsError('ResourceNotFound', 'Unknown alarm', 404));
    if (!STATES.includes(StateValue)) throw invalid(`The state must be one of ${STATES.join(', ')}.`);
    Object.assign(alarm, { state: StateValue, reason: StateReason });
  },

  DeleteAlarms(account, { AlarmNames = [] }: { AlarmNames?: string[] }): undefined {
    for (const name of AlarmNames) account.alarms.delete(name);
  },

  /** A name that is not an alarm's is no error, and composite alarms come only if they are asked for. */
  DescribeAlarms(account, request: DescribeAlarmsRequest) {
    const { AlarmNames, AlarmTypes = ['MetricAlarm'], MaxRecords = 50 } = request;
    if ((AlarmNames?.length ?? 0) > 100 || MaxRecords > 100) throw invalid('At most 100 alarms can be described.');
    const chosen = [...account.alarms].filter(
      ([name, { type }]) => AlarmTypes.includes(type) && (AlarmNames?.includes(name) ?? true),
    );
    const [alarms, NextToken] = page(chosen, MaxRecords, request.NextToken);
    const described = (wanted: Alarm['type']) =>
      alarms
        .filter(([, { type }]) => type === wanted)
        .map(([AlarmName, { state, reason }]) => ({
          AlarmName,
          AlarmArn: arn('cloudwatch', account.region, `alarm:${AlarmName}`),
          StateValue: state,
          StateReason: reason,
        }));
    return { MetricAlarms: described('MetricAlarm'), CompositeAlarms: described('CompositeAlarm'), NextToken };
  },
} satisfies Actions;
