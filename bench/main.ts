import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { reasonOf } from '../model/text';
import { cycle, recovery } from './cycle';
import { drain } from './drain';
import { emptyHook, flood } from './flood';
import type { Benchmark, Figure } from './harness';
import { balancerCalls, hookLatency } from './hooks';
import { largest } from './largest';
import { scale } from './scale';
import { surge } from './surge';

const BENCHMARKS: Record<string, Benchmark> = {
  drain,
  cycle,
  recovery,
  surge,
  'empty-hook': emptyHook,
  'hook-latency': hookLatency,
  balancers: balancerCalls,
  flood,
  scale,
  largest,
};

const isMet = ({ value, target }: Figure) => ('atMost' in target ? value <= target.atMost : value >= target.atLeast);

function describe(figure: Figure): string {
  const { name, value, unit, target, detail } = figure;
  const wanted = 'atMost' in target ? `at most ${target.atMost}` : `at least ${target.atLeast}`;
  return `${isMet(figure) ? 'met   ' : 'MISSED'} ${name}: ${value} ${unit} (${wanted})\n         ${detail}`;
}

/** `npm run bench -- [--json] [NAME...]`. It exits 1 if a target is missed. */
async function main(): Promise<number> {
  const { values, positionals } = parseArgs({ options: { json: { type: 'boolean' } }, allowPositionals: true });
  const unknown = positionals.filter((name) => !Object.hasOwn(BENCHMARKS, name));
  if (unknown.length > 0) {
    console.error(`No benchmark is named ${unknown.join(', ')}. Choose from: ${Object.keys(BENCHMARKS).join(', ')}`);
    return 2;
  }
  const machine = `${cpus().length} cores (${cpus()[0]?.model ?? 'unknown'}), ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.versions.node}`;
  if (!values.json) console.log(machine);
  const figures: Figure[] = [];
  for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    console.error(`Running ${name}...`);
    const results = await benchmark();
    figures.push(...results);
    if (!values.json) console.log(results.map(describe).join('\n'));
  }
  if (values.json)
    console.log(JSON.stringify({ machine, figures: figures.map((each) => ({ ...each, met: isMet(each) })) }, null, 2));
  return figures.every(isMet) ? 0 : 1;
}

main().then(
  (code) => (process.exitCode = code),
  (error: unknown) => {
    console.error(reasonOf(error));
    process.exitCode = 1;
  },
);
