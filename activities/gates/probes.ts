import { type Alarm, judgeAlarms, judgeAlerts, judgeQuery } from '../../model/gates/answers';
import type { GateProbe } from '../../model/gates/health';
import type { Outcome } from '../../model/gates/readings';
import type { Clients } from '../clients';

type Probe<Kind> = Extract<GateProbe, { kind: Kind }>;
export type SourceClients = Pick<Clients, 'sources' | 'aws' | 'settings'>;

/** Asks a gate's source once. Its placeholders have been filled in. It throws if there is no answer to judge. */
export function probe(
  clients: SourceClients,
  gate: Exclude<GateProbe, { kind: 'built-in' }>,
  signal: AbortSignal,
): Promise<Outcome> {
  switch (gate.kind) {
    case 'prometheus':
      return runQuery(clients, gate, signal);
    case 'alertmanager':
      return findAlerts(clients, gate, signal);
    case 'cloudWatch':
      return describeAlarms(clients, gate, signal);
  }
}

async function runQuery({ sources, settings }: SourceClients, gate: Probe<'prometheus'>, signal: AbortSignal) {
  const params = new URLSearchParams({ query: gate.query, timeout: `${Math.ceil(settings.gateTimeoutMs)}ms` });
  return judgeQuery(await sources.ask(gate, { path: '/api/v1/query', params, asForm: true }, signal), gate);
}

async function findAlerts({ sources, settings }: SourceClients, gate: Probe<'alertmanager'>, signal: AbortSignal) {
  const params = new URLSearchParams({ silenced: 'false', inhibited: 'false' });
  for (const matcher of gate.match) params.append('filter', matcher);
  // In this order, so that a restart between the two cannot pass for an old server with no alerts.
  const alerts = await sources.ask(gate, { path: '/api/v2/alerts', params }, signal);
  const status = await sources.ask(gate, { path: '/api/v2/status' }, signal);
  return judgeAlerts({ alerts, status }, settings.alertmanagerWarmUpMs, Date.now());
}

async function describeAlarms({ aws }: SourceClients, { alarms }: Probe<'cloudWatch'>, abortSignal: AbortSignal) {
  const found: Alarm[] = [];
  let NextToken: string | undefined;
  do {
    // Composite alarms are left out unless they are asked for.
    const page = await aws.cloudWatch.describeAlarms(
      { AlarmNames: [...new Set(alarms)], AlarmTypes: ['MetricAlarm', 'CompositeAlarm'], MaxRecords: 100, NextToken },
      { abortSignal },
    );
    for (const alarm of [...(page.MetricAlarms ?? []), ...(page.CompositeAlarms ?? [])]) {
      found.push({ name: alarm.AlarmName ?? '', state: alarm.StateValue, reason: alarm.StateReason });
    }
    NextToken = page.NextToken;
  } while (NextToken);
  return judgeAlarms(alarms, found);
}
