import type { CycleRequest } from '../../model/cycle/request';
import { type GateStatus, healthGatesOf } from '../../model/gates/health';
import { describeVerdict, isHolding, unread, withReading } from '../../model/gates/readings';
import type { Finding } from '../../model/plan/plan';
import { openingAt } from '../../model/schedule/maintenance-windows';
import type { Clients } from '../clients';
import type { Task } from '../runtime/task';
import { readHealthGates } from './health';

/** A gate whose source the worker does not have would hold its cycle for ever. */
export function whyGatesCannotBeRead({ sources }: Clients, { gates = [] }: CycleRequest): string | undefined {
  const problems = gates.flatMap((gate) => {
    const why = gate.kind === 'prometheus' || gate.kind === 'alertmanager' ? sources.whyMissing(gate) : undefined;
    return why ? `Gate ${gate.name} cannot be read: ${why}.` : [];
  });
  return problems[0];
}

/** Reads the gates as a cycle would before its first node, and says what it would make of them. */
export async function reviewGates(
  task: Task,
  request: CycleRequest,
  targets: { instanceId: string }[],
): Promise<{ gates?: GateStatus[]; findings: Finding[] }> {
  const gates = healthGatesOf(request);
  if (gates.length === 0 || targets.length === 0) return { findings: [] };
  const oldNodes = targets.map(({ instanceId }) => instanceId);
  const subject = { gates, startedAt: Date.now(), newNodes: {}, oldNodes, hasMovedPods: false };
  const { readings } = await readHealthGates(task, subject);
  const read = gates.flatMap((gate, at) => (readings[at] ? withReading(unread(gate), readings[at]) : []));

  const { after, maintenanceWindows: windows } = request;
  const beginsNow = after === undefined && (!windows || openingAt(windows, Date.now()).open);
  const severity = beginsNow ? 'blocker' : 'warning';
  const findings = read.flatMap(({ name, latest }): Finding | [] => {
    if (latest?.verdict === 'cannot-tell') {
      const message = `Gate ${name} cannot tell: ${latest.detail}. The cycle would start no node until it can`;
      return { severity, kind: 'gate-cannot-tell', message };
    }
    if (latest?.verdict !== 'fail') return [];
    const outlook = beginsNow
      ? 'The cycle would be refused. Wait until it passes, or take it out of the request'
      : 'The cycle is refused if it still does when its turn comes';
    const message = `Gate ${name} fails: ${latest.detail}. ${outlook}`;
    return { severity, kind: 'gate-fails', message };
  });
  return { gates: read, findings };
}

/** The first of a request's own gates that would not let its cycle begin now, in words. */
export async function findHoldingGate(task: Task, request: CycleRequest, targets: { instanceId: string }[]) {
  const gate = request.gates && (await reviewGates(task, request, targets)).gates?.find(isHolding);
  return gate && `Gate ${gate.name} ${describeVerdict({ ...gate, failAfter: 1 })}: ${gate.latest?.detail ?? ''}`;
}
