import { count, describeVerdict, type GateStatus, isHolding, type Plan } from '../../client/model';
import { type Layout, Page, type Tone } from '../output/page';
import { since, span } from '../status/words';

/** With `now`, each line says how old its reading is. */
export function renderGates(gates: readonly GateStatus[], layout: Layout, now?: number): Page {
  const page = new Page(layout);
  for (const gate of gates) {
    const { name, latest } = gate;
    const age = latest && now !== undefined ? ` (${since(latest.at, now)} ago)` : '';
    page.add([
      `Gate ${name} `,
      [toneOf(gate), describeVerdict(gate)],
      `: ${latest?.detail ?? 'not yet'}`,
      ['dim', age],
    ]);
  }
  return page;
}

function toneOf(gate: GateStatus): Tone {
  const verdict = gate.latest?.verdict;
  if (isHolding(gate)) return verdict === 'fail' ? 'red' : 'yellow';
  return verdict === 'pass' ? 'green' : 'dim';
}

export function renderSteps(steps: NonNullable<Plan['steps']>, layout: Layout): Page {
  const page = new Page(layout);
  for (const [at, { nodes, soakMs, approve }] of steps.entries()) {
    const parts = [`${count(nodes, 'node')} in all`, soakMs && `a soak of ${span(soakMs)}`, approve && 'approval'];
    page.add(`Step ${at + 1}: ${parts.filter(Boolean).join(', then ')}`);
  }
  return page;
}
