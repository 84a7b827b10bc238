import { Readable } from 'node:stream';
import type { CycleStatus, NodeStatus, Plan } from '../../../client';
import { Terminal } from '../../../cli/output/terminal';
import { run } from '../../../cli/run';

export const NOW = Date.parse('2026-03-01T12:00:00Z');
export const at = (seconds: number) => new Date(NOW + seconds * 1000).toISOString();

export function node(number: number, fields: Partial<NodeStatus> = {}): NodeStatus {
  const name = `ip-10-0-3-${number}.ec2.internal`;
  return { name, instanceId: `i-0${number}`, phase: 'Pending', waitingFor: [], blocked: false, ...fields };
}

export const BUDGET = 'shop/checkout-7d9f-x2k and 2 more: budget shop/checkout needs 5 healthy pods and has 5';

export const blockedNode = (number: number) =>
  node(number, { phase: 'Draining', since: at(-252), timesOutAt: at(1548), waitingFor: [BUDGET], blocked: true });

export function cycle(fields: Partial<CycleStatus> = {}): CycleStatus {
  return {
    kind: 'cycle',
    id: 'cycle/prod/roll',
    cluster: 'prod',
    phase: 'WaitingTermination',
    paused: false,
    message: 'Draining 1 node',
    groups: ['workers'],
    strategy: 'Surge',
    concurrency: 2,
    progress: { done: 3, total: 9 },
    startedAt: at(-600),
    nodes: [],
    replacements: [],
    notes: [],
    interventions: [],
    ...fields,
  };
}

export function plan(fields: Partial<Plan> = {}): Plan {
  const place = { instanceId: 'i-01', group: 'workers', zone: 'us-east-1a' };
  return {
    cluster: 'prod',
    name: 'roll',
    strategy: 'Surge',
    concurrency: 1,
    nodes: [{ name: 'ip-10-0-3-1.ec2.internal', ...place, ready: true, pods: 4, wave: 1 }],
    waves: 1,
    peakExtraInstances: 1,
    groups: [{ name: 'workers', desired: 1, peakDesired: 2, max: 3, peakMax: 3 }],
    estimate: { ms: 300_000, assumptions: ['an instance boots in 3m'] },
    findings: [],
    ...fields,
  };
}

export function screen(size?: { columns: number; rows: number }) {
  const writes: string[] = [];
  const stream = { isTTY: size !== undefined, ...size, write: (text: string) => writes.push(text) };
  return { terminal: new Terminal(stream, { NO_COLOR: '1' }), writes, text: () => writes.join('') };
}

/** Runs a command line in this process. With `answer`, a person is there to be asked. */
export async function invoke(args: string[], { stdin = '', env = {}, answer = undefined as boolean | undefined } = {}) {
  const [out, err] = [screen(), screen()];
  const questions: string[] = [];
  const ask = answer === undefined ? undefined : async (question: string) => questions.push(question) > 0 && answer;
  const io = { out: out.terminal, err: err.terminal, env, stdin: Readable.from([Buffer.from(stdin)]), ask };
  const code = await run(args, io);
  return { code, stdout: out.text(), stderr: err.text(), questions };
}
