import type { SourceRef } from '../../activities/clients/http/sources';
import { probe, type SourceClients } from '../../activities/gates/probes';
import type { Check } from '../../model/doctor/checks';
import { formatDuration } from '../../model/runtime/duration';
import { reasonOf, truncate } from '../../model/runtime/text';

/** Asks each source as a gate would, with a question whose answer is known. */
export function checkGateSources(clients: SourceClients): Promise<Check[]> {
  return Promise.all(clients.sources.all.map((source) => checkSource(clients, source)));
}

async function checkSource(clients: SourceClients, { kind, source }: Required<SourceRef>): Promise<Check> {
  const { gateTimeoutMs } = clients.settings;
  const question =
    kind === 'prometheus'
      ? { kind, source, query: 'vector(1)', min: 1 }
      : { kind, source, match: ['alertname="NoderollDoctorNoSuchAlert"'] };
  const timeout = AbortSignal.timeout(gateTimeoutMs);
  try {
    const { verdict, detail } = await probe(clients, question, timeout);
    if (verdict === 'pass') return { area: 'Gates', result: 'ok', message: `Source ${source} answers as a ${kind}` };
    return { area: 'Gates', result: 'warning', message: `Gates that read ${source} cannot tell: ${detail}` };
  } catch (error) {
    const why = timeout.aborted ? `no answer came in ${formatDuration(gateTimeoutMs)}` : truncate(reasonOf(error), 300);
    const mend = `Check that it is up, and the address and the credentials in the worker's gateSources or --${kind}-url`;
    return { area: 'Gates', result: 'fault', message: `Source ${source} cannot be read: ${why}`, mend };
  }
}
