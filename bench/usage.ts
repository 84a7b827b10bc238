import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { sum } from '../model/runtime/lists';
import { type Bench, type Figure, limitsOf } from './harness';

// What a cycle of the group `workers` has cost in Temporal, and what a worker has, as Linux's /proc tells.

/** Events are counted for every run. Payloads are read from the cycle's runs, the only ones that grow with the fleet. */
export async function readHistories({ temporal }: Bench, cycleId: string) {
  const lengths: number[] = [];
  let [bytes, largestHistory, largestPayload] = [0, 0, 0];
  for await (const run of temporal.workflow.list({ query: "NoderollGroup = 'workers'" })) {
    lengths.push(run.historyLength);
    bytes += run.historySize ?? 0;
    largestHistory = Math.max(largestHistory, run.historySize ?? 0);
    if (run.workflowId !== cycleId) continue;
    JSON.stringify(await temporal.workflow.getHandle(cycleId, run.runId).fetchHistory(), (key, value: unknown) => {
      if (key === 'data' && typeof value === 'string')
        largestPayload = Math.max(largestPayload, (value.length * 3) / 4);
      return value;
    });
  }
  return { events: sum(lengths), bytes, largestHistory, longest: Math.max(...lengths), largestPayload };
}

export function againstTemporalLimits(histories: Awaited<ReturnType<typeof readHistories>>, detail: string): Figure[] {
  const limit = limitsOf(detail);
  return [
    limit('The largest payload of the largest cycle', histories.largestPayload / 1024, 'KB', 2048),
    limit('The longest history of the largest cycle', histories.longest, 'events', 51_200),
    limit('The largest history of the largest cycle', histories.largestHistory / 2 ** 20, 'MB', 50),
  ];
}

export function peakMegabytes(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / Number(execFileSync('getconf', ['CLK_TCK']));
}
